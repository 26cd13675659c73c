/* The parametric bootstrap as a batch of jobs: each draws data from a model, and refits from it. */
#ifndef SSM_BOOTSTRAP_H
#define SSM_BOOTSTRAP_H

#include "ssm/em.h"

/* The samples to draw. Of the values, only the gaps matter. */
typedef struct {
    ssm_data data;
    int batches; /* if not 0, each batch is centred */
    const int *batch_of;
} ssm_design;

typedef struct {
    int k;
    ssm_parameters model; /* its mean is taken to be 0 */
    /* k x k: a step's innovations are own z + shared z', where all the series have one z'. */
    const double *own, *shared;
    double g;           /* of the refits; NaN where F is free */
    double prior_scale; /* of r, as a share of a gene's variance */
    ssm_options options;
    ssm_design fitted;
    uint64_t seed;
    int64_t count;
    const int64_t *jobs;
} ssm_bootstrap;

/* A job's row is three k x k matrices, NaN if its refit failed. With W the model's loadings and V
 * the refit's, both over the model's noise sd, they are W'V, the refit's H'R^-1 H and its F. */
int ssm_bootstrap_dynamics(const ssm_bootstrap *bootstrap, double *rows, int threads,
                           ssm_monitor *monitor);

/* A job also draws `other`, and predicts each of its samples from the earlier ones by the refit.
 * Its row is each gene's sum of squared standardised errors, NaN if the refit failed. */
int ssm_bootstrap_predictions(const ssm_bootstrap *bootstrap, const ssm_design *other, float *rows,
                              int threads, ssm_monitor *monitor);

#endif
