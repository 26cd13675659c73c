/* Principal components of the standardised genes, with gaps filled from the components. They
 * give the genes' means, the scale of the prior on r, and the first start. */
#ifndef SSM_COMPONENTS_H
#define SSM_COMPONENTS_H

#include "base/arena.h"
#include "base/jobs.h"
#include "ssm/model.h"

typedef struct {
    double *mean;   /* genes: once the gaps are filled */
    double *sd;     /* genes: of the observed values */
    double *scores; /* genes x k, of the standardised genes on orthonormal axes */
    double noise;   /* the median residual variance of a standardised gene, at least 1e-6 */
} ssm_components;

/* Every gene must vary, and k must be under both genes and samples. */
int ssm_components_init(ssm_components *components, ssm_arena *arena, const ssm_data *data, int k,
                        ssm_monitor *monitor);

#endif
