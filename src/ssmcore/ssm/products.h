/* The two skinny products of an iteration, tiled to stay in registers. For kernel files. */
#ifndef SSM_PRODUCTS_H
#define SSM_PRODUCTS_H

#include <stddef.h>

#include "base/simd.h"
#include "ssm/panels.h"

enum {
    ROW = SSM_PANEL / LANES,    /* vectors in a panel's row */
    STRIP = LANES == 8 ? 4 : 2, /* how many of them combine_tile takes */
    COMBINE_WIDTH = 6,          /* the widest tiles that fit the registers */
    CROSS_WIDTH = LANES == 8 ? 6 : 3,
};

#define EACH_VECTOR(v) for (int v = 0; v < ROW; v++)

/* Calls tile(width, ...) with a constant width. */
#define WITH_WIDTH(width, tile, ...)                                                               \
    (width == 1   ? tile(1, __VA_ARGS__)                                                           \
     : width == 2 ? tile(2, __VA_ARGS__)                                                           \
     : width == 3 ? tile(3, __VA_ARGS__)                                                           \
     : width == 4 ? tile(4, __VA_ARGS__)                                                           \
     : width == 5 ? tile(5, __VA_ARGS__)                                                           \
                  : tile(6, __VA_ARGS__))

/* The next tile's width, when the columns left are cut into even tiles. */
static inline int tile_width(int columns, int widest)
{
    const int tiles = (columns + widest - 1) / widest;
    return columns <= widest ? columns : (columns + tiles - 1) / tiles;
}

SPECIALISED void combine_tile(int width, int rows, const vec *in, const double *weights, int k,
                              vec *out)
{
    for (int v = 0; v < ROW; v += STRIP) {
        vec sum[COMBINE_WIDTH][STRIP];
        for (int j = 0; j < width; j++) {
            for (int s = 0; s < STRIP; s++) {
                sum[j][s] = in[v + s] * weights[j];
            }
        }
        for (ptrdiff_t n = 1; n < rows; n++) {
            for (int j = 0; j < width; j++) {
                for (int s = 0; s < STRIP; s++) {
                    sum[j][s] += in[n * ROW + v + s] * weights[n * k + j];
                }
            }
        }
        for (int j = 0; j < width; j++) {
            for (int s = 0; s < STRIP; s++) {
                out[j * ROW + v + s] = sum[j][s];
            }
        }
    }
}

/* For one panel, out[j] = sum over n of weights[n][j] in[n], with weights rows x k. */
static inline void combine_rows(int rows, const vec *in, const double *weights, int k, vec *out)
{
    for (int j = 0, width; j < k; j += width) {
        width = tile_width(k - j, COMBINE_WIDTH);
        WITH_WIDTH(width, combine_tile, rows, in, weights + j, k, out + j * ROW);
    }
}

/* Consecutive panels. */
typedef struct {
    const vec *first;
    ptrdiff_t stride; /* in vectors */
} panel_run;

SPECIALISED void cross_tile(int width, int panels, panel_run a, panel_run b, int out_stride,
                            double *out)
{
    vec sum[COMBINE_WIDTH][4];
    for (int j = 0; j < width; j++) {
        for (int n = 0; n < 4; n++) {
            sum[j][n] = vec_all(0);
        }
    }
    for (int p = 0; p < panels; p++, a.first += a.stride, b.first += b.stride) {
#pragma GCC unroll 1
        for (int v = 0; v < ROW; v++) {
            for (int j = 0; j < width; j++) {
                for (int n = 0; n < 4; n++) {
                    sum[j][n] += a.first[n * ROW + v] * b.first[j * ROW + v];
                }
            }
        }
    }
    for (int j = 0; j < width; j++) {
        vec_add_four_sums(sum[j], out + j * out_stride);
    }
}

/* out[j][n] += the sum over genes of b[j] a[n], for k rows of b and a multiple of 4 rows of a. */
static inline void cross_rows(int panels, int rows, panel_run a, int k, panel_run b, double *out)
{
    for (int n = 0; n < rows; n += 4) {
        for (int j = 0, width; j < k; j += width) {
            const panel_run a_tile = {a.first + n * ROW, a.stride};
            const panel_run b_tile = {b.first + j * ROW, b.stride};
            width = tile_width(k - j, CROSS_WIDTH);
            WITH_WIDTH(width, cross_tile, panels, a_tile, b_tile, rows, out + j * rows + n);
        }
    }
}

#endif
