/* The replicates of each gene and time, reduced to what the likelihood needs.
 *
 * A sample y has variance noise + known, and so the weight w = noise / (noise + known). About any
 * fitted value f, sum w (y - f)^2 = scatter + weight (mean - f)^2. */
#ifndef SSM_TFA_CELLS_H
#define SSM_TFA_CELLS_H

#include <stdbool.h>

#include "base/arena.h"
#include "tfa/data.h"

typedef struct {
    const ssm_tfa_data *data;
    const bool *left_out; /* genes that get no weight; or NULL */
    int stride;
    double noise;
    /* padded genes x stride: sum w, the weighted mean, sum w^2 and sum w^2 (y - mean) */
    double *weight, *mean, *weight2, *offset2;
    /* over all samples: 1, w, log w, w (y - mean)^2 and w^2 (y - mean)^2 */
    double count, total_weight, log_weight, scatter, scatter2;
} ssm_tfa_cells;

/* Check the arena afterwards. */
ssm_tfa_cells ssm_tfa_cells_new(ssm_arena *arena, const ssm_tfa_data *data, const bool *left_out);

/* Must be called before any use. Only known variances make later calls do any work. */
void ssm_tfa_set_noise(ssm_tfa_cells *cells, double noise);

/* -2 log density of the samples, where misfit = sum weight (mean - f)^2. */
double ssm_tfa_cells_cost(const ssm_tfa_cells *cells, double misfit);

/* Above 1 where more noise would lower the cost, whose slope is total_weight (1 - this) / noise.
 * misfit2 = sum weight2 (mean - f)^2 + 2 offset2 (mean - f). */
double ssm_tfa_excess_noise(const ssm_tfa_cells *cells, double misfit2);

#endif
