#include "ssm/pairs.h"
#include "ssm/products.h"

static void multiply(const ssm_factors *factors, size_t targets, size_t sources, double *out)
{
    const size_t size = (size_t)factors->rank * SSM_PANEL;
    combine_rows(factors->rank, (const vec *)(factors->sources + sources * size),
                 factors->targets + targets * size, SSM_PANEL, (vec *)out);
}

bool SSM_VARIANT(ssm_fill_tile)(const ssm_pairs *pairs, int targets, int sources, int least_size,
                                ssm_tile *tile)
{
    multiply(&pairs->weight, targets, sources, tile->weight);
    int largest = 0;
    for (int i = 0; i < SSM_TILE; i++) {
        tile->size[i] = ssm_level(tile->weight[i] * tile->weight[i]);
        largest = tile->size[i] > largest ? tile->size[i] : largest;
    }
    if (largest < least_size) {
        return false;
    }
    multiply(&pairs->estimate, targets, sources, tile->estimate);
    multiply(&pairs->variance, targets, sources, tile->variance);
    const vec *weight = (vec *)tile->weight, *variance = (vec *)tile->variance;
    vec *estimate = (vec *)tile->estimate;
    for (int i = 0; i < SSM_TILE / LANES; i++) {
        const vec_bits tested = (vec_bits)((weight[i] * estimate[i] > 0) & (variance[i] > 0));
        estimate[i] = VEC_WHERE(tested, estimate[i] * estimate[i] / variance[i], vec_all(0));
    }
    for (int i = 0; i < SSM_TILE; i++) {
        tile->evidence[i] = ssm_level(tile->estimate[i]);
    }
    return true;
}
