/* Where to descend from: the lowest local minima of the cost on a grid. */
#ifndef SSM_ARMA_STARTS_H
#define SSM_ARMA_STARTS_H

#include "arma/newton.h"

enum { SSM_ARMA_STARTS = 16, SSM_ARMA_GRID = 6561 /* the largest */ };

/* Sets up to SSM_ARMA_STARTS starts, and returns how many. `costs` is scratch for SSM_ARMA_GRID. */
int ssm_arma_starts(const ssm_arma_series *series, ssm_arma_points *points, double *costs,
                    ssm_arma_minimum *starts);

#endif
