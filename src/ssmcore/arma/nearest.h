/* The centre nearest to each point. */
#ifndef SSM_ARMA_NEAREST_H
#define SSM_ARMA_NEAREST_H

#include "base/cpu.h"

enum { SSM_ARMA_BLOCK = 32 };

typedef struct {
    int dimensions;
    int stride; /* the number of points, rounded up to whole blocks */
    /* Aligned, and in blocks: [block][dimension][point of the block]. */
    const double *coordinates;
} ssm_arma_cloud;

/* `centres` is count x dimensions. The outputs, a centre's number and its squared distance, are
 * aligned and have `stride` entries. */
typedef void ssm_arma_nearest_fn(const ssm_arma_cloud *cloud, int count, const double *centres,
                                 double *nearest, double *squares);
SSM_DECLARE_VARIANTS(ssm_arma_nearest_fn, ssm_arma_nearest);

#endif
