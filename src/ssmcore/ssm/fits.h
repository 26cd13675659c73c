/* The batch of fits to one data set: restarts and folds, for any k and g. */
#ifndef SSM_FITS_H
#define SSM_FITS_H

#include "ssm/folds.h"

typedef struct {
    double g; /* NaN where F is free */
    int k;
    int fold;    /* the fold to hide, or -1 */
    int restart; /* 0 starts from the principal components */
} ssm_fit_job;

typedef struct {
    ssm_summary summary;
    ssm_held_out error; /* NaN without a fold */
} ssm_fit_result;

/* What a batch of one job can keep besides its result. */
typedef struct {
    ssm_parameters parameters;
    double *scatter; /* k x k: the sum of E[x x'] over the samples */
    double *history; /* max_iter */
} ssm_fit_detail;

typedef struct {
    ssm_data data;
    ssm_options options;
    uint64_t seed;
    int64_t count;
    const ssm_fit_job *jobs; /* neighbours with one k and fold share their preparation */
    ssm_fit_result *results;
    const ssm_fit_detail *detail; /* may be NULL */
    const ssm_parameters *start;  /* if not NULL, every job starts here */
} ssm_fits;

int ssm_fits_run(const ssm_fits *fits, int threads, ssm_monitor *monitor);

#endif
