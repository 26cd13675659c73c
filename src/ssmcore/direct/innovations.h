/* A target's Kalman filter, applied to many columns at once. Regressing the target's innovations
 * on those of its inputs integrates out its hidden level. For kernel files. */
#ifndef SSM_INNOVATIONS_H
#define SSM_INNOVATIONS_H

#include <math.h>
#include <string.h>

#include "base/simd.h"
#include "direct/targets.h"

enum { TILE = 32, TILE_VECTORS = TILE / LANES };

/* A column's innovation e, and the error p in its predicted disturbance, follow
 *
 *   p_t = linger_t (p_{t-1} - pull_{t-1} e_{t-1})
 *   e_t = keep_t left_{t-1} e_{t-1} + spread_t p_t + gain_t input_t */
typedef struct {
    const double *keep, *gain, *spread, *linger;
    double *left, *pull; /* 1 - the level's Kalman gain, and the disturbance's gain */
    double *weight;      /* 1 / the innovation's variance; 0 where the sample does not count */
    double log_determinant;
} filter;

/* Samples begin to end - 1. */
typedef struct {
    int begin, end;
} span;

/* TILE columns, which are zero outside samples begin to end - 1. */
typedef struct {
    int begin, end;
    vec *input, *innovation; /* (end - begin) x TILE */
} tile;

typedef struct {
    int tiles;
    tile *tile;
} columns;

/* Each series is conditioned on its first value. */
static inline void filter_set(filter *f, const ssm_targets *batch, const double *y,
                              const int setting[SSM_SETTINGS])
{
    const int n = batch->samples;
    const double share = batch->share[setting[SSM_SHARE]];
    f->keep = batch->step + (size_t)3 * setting[SSM_DECAY] * n;
    f->gain = f->keep + n;
    f->spread = f->gain + n;
    f->linger = batch->linger + (size_t)setting[SSM_LINGER] * n;
    f->log_determinant = 0;
    double xx = 0, xd = 0, dd = 0, product = 1; /* the errors' covariance */
    bool started = false;
    for (int t = 0; t < n; t++) {
        started &= !batch->starts[t];
        f->left[t] = started;
        f->pull[t] = f->weight[t] = 0;
        if (!started) {
            xx = share, xd = 0, dd = 1 - share;
            started = !isnan(y[t]);
            continue;
        }
        const double keep = f->keep[t], spread = f->spread[t], linger = f->linger[t];
        const double carried = keep * linger * xd;
        dd = linger * linger * dd + (1 - linger * linger) * (1 - share);
        xd = carried + spread * dd;
        xx = keep * keep * xx + spread * (carried + xd);
        if (isnan(y[t])) {
            continue;
        }
        f->weight[t] = 1 / (xx + share);
        f->left[t] = share * f->weight[t];
        f->pull[t] = xd * f->weight[t];
        product *= xx + share;
        dd -= f->pull[t] * xd;
        xd *= f->left[t];
        xx *= f->left[t];
        if (product < 1e-100 || product > 1e100) {
            f->log_determinant += log(product);
            product = 1;
        }
    }
    f->log_determinant += log(product);
}

/* `reach` has one for each of the tile's columns. */
static inline void tile_init(tile *own, ssm_arena *arena, const span *reach, int count)
{
    int begin = reach->begin, end = reach->end;
    for (int c = 1; c < count; c++) {
        begin = reach[c].begin < begin ? reach[c].begin : begin;
        end = reach[c].end > end ? reach[c].end : end;
    }
    const size_t size = (size_t)(end - begin) * TILE_VECTORS;
    *own = (tile){begin, end, SSM_NEW(arena, vec, size), SSM_NEW(arena, vec, size)};
}

/* A column's cell at one of its tile's samples. */
static inline double *cell(const tile *own, vec *cells, int column, int t)
{
    return (double *)cells + (size_t)(t - own->begin) * TILE + column % TILE;
}

static inline void set_input(columns *all, int column, const double *input)
{
    const tile *own = &all->tile[column / TILE];
    for (int t = own->begin; t < own->end; t++) {
        *cell(own, own->input, column, t) = input[t];
    }
}

/* Gives a column the input that would make the level follow `path`. */
static inline void set_path(columns *all, int column, const filter *f, const double *path)
{
    const tile *own = &all->tile[column / TILE];
    for (int t = 1; t < own->end; t++) {
        *cell(own, own->input, column, t) = (path[t] - f->keep[t] * path[t - 1]) / f->gain[t];
    }
}

/* Fills the innovations and, unless it is NULL, each column's weighted sum of `squares`. */
static inline void innovate(columns *all, const filter *f, vec *squares)
{
    for (int i = 0; i < all->tiles; i++) {
        const tile *own = &all->tile[i];
        const vec *input = own->input;
        vec *out = own->innovation;
        vec e[TILE_VECTORS] = {0}, p[TILE_VECTORS] = {0}, sum[TILE_VECTORS] = {0};
        for (int t = own->begin; t < own->end; t++, input += TILE_VECTORS, out += TILE_VECTORS) {
            const int before = t - (t > 0);
            const double linger = f->linger[t], pull = linger * f->pull[before];
            const double keep = f->keep[t] * f->left[before], spread = f->spread[t];
            const double gain = f->gain[t], weight = f->weight[t];
            for (int v = 0; v < TILE_VECTORS; v++) {
                p[v] = linger * p[v] - pull * e[v];
                out[v] = e[v] = gain * input[v] + keep * e[v] + spread * p[v];
                sum[v] += weight * e[v] * e[v];
            }
        }
        if (squares != NULL) {
            memcpy(squares + i * TILE_VECTORS, sum, sizeof sum);
        }
    }
}

/* The weighted products of one column's innovations, which count only within `reach`, with every
 * column's. */
static inline void cross(const columns *all, const filter *f, int column, span reach,
                         double *scratch, vec *out)
{
    const tile *source = &all->tile[column / TILE];
    for (int t = reach.begin; t < reach.end; t++) {
        scratch[t] = f->weight[t] * *cell(source, source->innovation, column, t);
    }
    for (int i = 0; i < all->tiles; i++) {
        const tile *own = &all->tile[i];
        const int begin = own->begin > reach.begin ? own->begin : reach.begin;
        const int end = own->end < reach.end ? own->end : reach.end;
        vec sum[TILE_VECTORS] = {0};
        for (int t = begin; t < end; t++) {
            const vec *e = own->innovation + (size_t)(t - own->begin) * TILE_VECTORS;
            for (int v = 0; v < TILE_VECTORS; v++) {
                sum[v] += scratch[t] * e[v];
            }
        }
        memcpy(out + i * TILE_VECTORS, sum, sizeof sum);
    }
}

#endif
