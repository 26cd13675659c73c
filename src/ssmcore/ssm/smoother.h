/* The collapsed smoother. Given each sample's b = H' R^-1 y and A = H' R^-1 H, a series' states
 * have a block-tridiagonal joint precision: eliminate forwards, then substitute back. Unlike the
 * covariance form, this stays accurate across long gaps when F is explosive. */
#ifndef SSM_SMOOTHER_H
#define SSM_SMOOTHER_H

#include "base/cpu.h"
#include "ssm/panels.h"

typedef struct {
    const double *F, *mu;
    const double *initial_precision; /* k x k, of x_1 */
    double shrinkage;                /* eps, added to the diagonal of each sample's A */
    const double *sums;              /* of a sweep */
} ssm_smoother_input;

/* Sums run over each series' steps up to its last sample. */
typedef struct {
    double *states;       /* samples x k: E[x] */
    double *scatter;      /* samples x packed: E[x x'], where the data has gaps */
    double *sampled;      /* k x k: the sum of E[x x'] over the samples, */
    double *all;          /* over the steps, */
    double *earlier;      /* and over the steps that have a successor */
    double *lagged;       /* k x k: the sum of E[x_t x_{t-1}'] */
    double *first;        /* k: the sum of E[x_1] */
    double series, steps; /* how many the sums hold */
} ssm_moments;

typedef struct ssm_smoother ssm_smoother;

/* NULL if the arena fails. `data` must outlive the smoother; its values are not read. */
typedef ssm_smoother *ssm_smoother_maker(ssm_arena *arena, const ssm_data *data,
                                         const ssm_panels *panels, int k);
SSM_DECLARE_VARIANTS(ssm_smoother_maker, ssm_smoother_new);

/* Returns the states' part of the log-likelihood, less the initial covariance's determinant, or
 * NaN on a numerical failure. `paths` may be NULL. */
typedef double ssm_smoother_kernel(ssm_smoother *smoother, const ssm_smoother_input *input,
                                   ssm_moments *moments, const ssm_paths *paths);
SSM_DECLARE_VARIANTS(ssm_smoother_kernel, ssm_smooth);

#endif
