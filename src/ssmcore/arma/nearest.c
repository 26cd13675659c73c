#include "arma/nearest.h"

#include <math.h>
#include <stddef.h>

#include "base/simd.h"

enum { WIDTH = SSM_ARMA_BLOCK / LANES };

void SSM_VARIANT(ssm_arma_nearest)(const ssm_arma_cloud *cloud, int count, const double *centres,
                                   double *nearest, double *squares)
{
    const int dimensions = cloud->dimensions;
    for (size_t first = 0; first < (size_t)cloud->stride; first += SSM_ARMA_BLOCK) {
        const vec *block = (const vec *)(cloud->coordinates + first * dimensions);
        vec *best = (vec *)(nearest + first), *least = (vec *)(squares + first);
        for (int i = 0; i < WIDTH; i++) {
            least[i] = vec_all(INFINITY);
        }
        for (int centre = 0; centre < count; centre++) {
            vec sum[WIDTH] = {0};
            for (int j = 0; j < dimensions; j++) {
                for (int i = 0; i < WIDTH; i++) {
                    const vec difference = block[j * WIDTH + i] - centres[centre * dimensions + j];
                    sum[i] += difference * difference;
                }
            }
            for (int i = 0; i < WIDTH; i++) {
                best[i] = VEC_WHERE(sum[i] < least[i], vec_all(centre), best[i]);
                least[i] = VEC_WHERE(sum[i] < least[i], sum[i], least[i]);
            }
        }
    }
}
