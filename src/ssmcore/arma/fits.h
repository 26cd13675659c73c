/* The batch of ARIMA fits: a job is one order for one gene. */
#ifndef SSM_ARMA_FITS_H
#define SSM_ARMA_FITS_H

#include "arma/newton.h"
#include "base/jobs.h"

typedef struct {
    int gene;
    ssm_arma_order order;
} ssm_arma_job;

typedef struct {
    int samples;
    const double *values; /* genes x samples, NaN where missing; best near 0, and of size 1 */
    const int *series_of; /* of each sample; ascending */
    const int *step_of;   /* strictly ascending within a series */
    int64_t count;
    const ssm_arma_job *jobs;
    ssm_arma_fit *results;
} ssm_arma_fits;

int ssm_arma_fits_run(const ssm_arma_fits *fits, int threads, ssm_monitor *monitor);

#endif
