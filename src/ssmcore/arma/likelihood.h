/* The exact likelihood of one gene's ARIMA model, at many parameter values at once.
 *
 *   w_t - mean = sum_i ar_i (w_{t-i} - mean) + e_t + sum_j ma_j e_{t-j}
 *
 * w is the series, or with d = 1 its differences, whose mean is zero. The mean and the variance of
 * e are profiled out, which leaves p + q coordinates: atanh of the AR part's partial
 * autocorrelations, then the MA part's as they are. */
#ifndef SSM_ARMA_LIKELIHOOD_H
#define SSM_ARMA_LIKELIHOOD_H

#include "base/cpu.h"

enum {
    SSM_ARMA_MOST = 8,    /* of p + q */
    SSM_ARMA_POINTS = 80, /* whole vectors, and room for the finite differences of any order */
};

typedef struct {
    int p, d, q;
} ssm_arma_order;

/* A gene's observed values, one replicate after another. */
typedef struct {
    ssm_arma_order order;
    int count;
    double *values;
    int *gaps; /* steps since the value before; 0 starts a replicate */
} ssm_arma_series;

/* A column for each point. */
typedef struct {
    _Alignas(64) double at[SSM_ARMA_MOST][SSM_ARMA_POINTS]; /* the input */
    double coefficients[SSM_ARMA_MOST][SSM_ARMA_POINTS];    /* ar, then ma */
    double cost[SSM_ARMA_POINTS]; /* -loglik; infinite where rounding error would swamp it */
    double mean[SSM_ARMA_POINTS];
    double variance[SSM_ARMA_POINTS];      /* of e */
    double mean_variance[SSM_ARMA_POINTS]; /* of the estimated mean, given the coefficients */
} ssm_arma_points;

/* Fills in the first `count` columns. */
typedef void ssm_arma_evaluate_fn(const ssm_arma_series *series, int count,
                                  ssm_arma_points *points);
SSM_DECLARE_VARIANTS(ssm_arma_evaluate_fn, ssm_arma_evaluate);

#endif
