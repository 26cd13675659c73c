#include "tfa/cells.h"

#include <math.h>

#define TWO_PI 6.283185307179586

ssm_tfa_cells ssm_tfa_cells_new(ssm_arena *arena, const ssm_tfa_data *data, const bool *left_out)
{
    ssm_tfa_cells cells = {.data = data, .left_out = left_out};
    cells.stride = ssm_tfa_padded(data->times);
    const size_t size = (size_t)ssm_tfa_padded(data->links.genes) * cells.stride;
    cells.weight = SSM_NEW(arena, double, size);
    cells.mean = SSM_NEW(arena, double, size);
    cells.weight2 = SSM_NEW(arena, double, size);
    cells.offset2 = SSM_NEW(arena, double, size);
    return cells;
}

static void add_gene(ssm_tfa_cells *cells, size_t gene)
{
    const ssm_tfa_data *data = cells->data;
    const double *y = data->values + gene * data->samples, noise = cells->noise;
    const double *known = data->variances ? data->variances + gene * data->samples : NULL;
    const size_t row = gene * cells->stride;
    double *weight = cells->weight + row, *mean = cells->mean + row;
    double *weight2 = cells->weight2 + row, *offset2 = cells->offset2 + row;
    double product = 1; /* of weights whose logarithm is not yet taken */
    for (int t = 0; t < data->times; t++) {
        weight[t] = mean[t] = weight2[t] = offset2[t] = 0;
    }
    for (int s = 0; s < data->samples; s++) {
        if (!isnan(y[s])) {
            const int t = data->time_of[s];
            const double w = known ? noise / (noise + known[s]) : 1;
            weight[t] += w;
            weight2[t] += w * w;
            mean[t] += (y[s] - mean[t]) * w / weight[t];
            cells->count += 1;
            cells->total_weight += w;
            if ((product *= w) < 1e-200) {
                cells->log_weight += log(product);
                product = 1;
            }
        }
    }
    cells->log_weight += log(product);
    for (int s = 0; s < data->samples; s++) {
        if (!isnan(y[s])) {
            const int t = data->time_of[s];
            const double w = known ? noise / (noise + known[s]) : 1, gap = y[s] - mean[t];
            offset2[t] += w * w * gap;
            cells->scatter += w * gap * gap;
            cells->scatter2 += w * w * gap * gap;
        }
    }
}

void ssm_tfa_set_noise(ssm_tfa_cells *cells, double noise)
{
    cells->noise = noise;
    if (cells->count > 0 && cells->data->variances == NULL) {
        return;
    }
    cells->count = cells->total_weight = cells->log_weight = cells->scatter = cells->scatter2 = 0;
    for (int n = 0; n < cells->data->links.genes; n++) {
        if (cells->left_out == NULL || !cells->left_out[n]) {
            add_gene(cells, n);
        }
    }
}

double ssm_tfa_cells_cost(const ssm_tfa_cells *cells, double misfit)
{
    return cells->count * log(TWO_PI * cells->noise) - cells->log_weight +
           (cells->scatter + misfit) / cells->noise;
}

double ssm_tfa_excess_noise(const ssm_tfa_cells *cells, double misfit2)
{
    return (cells->scatter2 + misfit2) / (cells->noise * cells->total_weight);
}
