/* The state space model's data and parameters, as callers hold them. Matrices are row-major,
 * and the caller owns every array.
 *
 *   x_1 ~ N(mu, I),  x_t = F x_{t-1} + v_t,  v ~ N(0, I)
 *   y_t = mean + H x_t + w_t,                w ~ N(0, diag r) */
#ifndef SSM_MODEL_H
#define SSM_MODEL_H

#include <math.h>
#include <stddef.h>

/* Several samples may sit on one step of one series. */
typedef struct {
    int genes, samples, series, steps;
    const double *values; /* genes x samples, NaN where missing */
    const int *series_of; /* a sample's series, from 0 */
    const int *step_of;   /* a sample's step on the grid, from 0 */
} ssm_data;

static inline size_t ssm_count_gaps(const ssm_data *data)
{
    size_t gaps = 0;
    for (size_t cell = 0; cell < (size_t)data->genes * data->samples; cell++) {
        gaps += isnan(data->values[cell]) != 0;
    }
    return gaps;
}

typedef struct {
    double *mean; /* genes */
    double *H;    /* genes x k */
    double *r;    /* genes */
    double *F;    /* k x k */
    double *mu;   /* k */
} ssm_parameters;

/* The states of every series, series x steps x k (x k), up to each series' last sample.
 * The partial moments are those of x_t given the samples up to t and x_{t+1} = 0; the filtered
 * ones follow from them. */
typedef struct {
    double *mean, *covariance;
    double *partial_mean, *partial_covariance;
} ssm_paths;

#endif
