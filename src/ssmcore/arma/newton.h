/* Descends to a local minimum of the cost, and measures its curvature.
 *
 * All the finite differences of one step are evaluated together, as are the lengths of a line
 * search. For up to two coefficients either is one pass of the filter. */
#ifndef SSM_ARMA_NEWTON_H
#define SSM_ARMA_NEWTON_H

#include <stdbool.h>

#include "arma/likelihood.h"

typedef struct {
    double at[SSM_ARMA_MOST];
    double cost;
    bool converged;
} ssm_arma_minimum;

typedef struct {
    double loglik, variance;
    double converged, boundary; /* 0 or 1 */
    /* The coefficients and then the mean. Errors are infinite where the curvature gives none. */
    double estimates[SSM_ARMA_MOST + 1], errors[SSM_ARMA_MOST + 1];
} ssm_arma_fit;

/* Moves minima[index] downhill from its `at`, but gives up on coming near one of those before it.
 * `points` is scratch, here and below. */
void ssm_arma_descend(const ssm_arma_series *series, ssm_arma_points *points,
                      ssm_arma_minimum *minima, int index);

void ssm_arma_describe(const ssm_arma_series *series, ssm_arma_points *points,
                       const ssm_arma_minimum *minimum, ssm_arma_fit *fit);

#endif
