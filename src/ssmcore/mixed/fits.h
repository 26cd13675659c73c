/* Whole fits: a batch of responses and structures on one design, or one fit in full. */
#ifndef SSM_MIXED_FITS_H
#define SSM_MIXED_FITS_H

#include "mixed/inference.h"
#include "mixed/search.h"

typedef enum { SSM_REML, SSM_ML, SSM_MIVQUE0 } ssm_estimation;

typedef struct {
    ssm_mixed_design design;
    int method;    /* an ssm_estimation */
    int df_method; /* an ssm_df_method */
    int max_iter;
} ssm_mixed_problem;

typedef struct {
    double outcome, iterations;
    double f;               /* NaN unless the outcome is (NOT_)CONVERGED */
    double free, estimable; /* numbers of covariance parameters */
} ssm_mixed_summary;

typedef struct {
    ssm_mixed_problem problem;
    const double *responses; /* responses x rows; NaN where missing */
    int structures;
    const ssm_structure *structure;
    ssm_hypotheses hypotheses;
    int64_t count;
    const int64_t *jobs;          /* each is response * structures + structure */
    ssm_mixed_summary *summaries; /* count */
    ssm_test *tests;              /* count x hypotheses; NaN where there is no fit */
} ssm_mixed_fits;

int ssm_mixed_fits_run(const ssm_mixed_fits *fits, int threads, ssm_monitor *monitor);

/* One fit, in the response's own unit. The caller owns the arrays. */
typedef struct {
    ssm_mixed_summary summary;
    double *point; /* q: the search's own, to be handed back */
    int *state;    /* q */
    double *theta, *beta, *C;
} ssm_mixed_fit;

int ssm_mixed_fit_one(const ssm_mixed_problem *problem, const ssm_structure *s, const double *y,
                      ssm_mixed_fit *fit, ssm_monitor *monitor);

/* The costlier parts of ssm_estimates, from a fit's `point` and `state`. */
int ssm_mixed_uncertainty(const ssm_mixed_problem *problem, const ssm_structure *s, const double *y,
                          const double *point, const int *state, double *W, double *P,
                          double *adjusted);

#endif
