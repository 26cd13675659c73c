/* A ridge regression of column 0 on the columns in some slots, kept by the sweep operator so that
 * every column can be scored for a slot in one pass. For kernel files.
 *
 * With G the Gram matrix, A the columns in use and M = G_AA + diag(precision_A): */
#ifndef SSM_REGRESSION_H
#define SSM_REGRESSION_H

#include <math.h>
#include <string.h>

#include "base/simd.h"

enum { EMPTY = -1 };

typedef struct {
    int slots, vectors;
    int *column;     /* slots: what each holds, or EMPTY */
    double *inverse; /* slots x slots: M^-1; zero for empty slots */
    vec *solved;     /* slots x vectors: M^-1 G_A. */
    vec *pivot;      /* vectors: precision + diag(G - G_.A M^-1 G_A.) */
    vec *residual;   /* vectors: G_.0 - G_.A M^-1 G_A0 */
} regression;

/* The chances of each column to fill one slot, given the other slots. */
typedef struct {
    vec *chance, *beta; /* vectors */
    double total, of_none;
} choice;

static inline double *entries(vec *row)
{
    return (double *)row;
}

static inline vec *solved_row(const regression *r, int slot)
{
    return r->solved + (size_t)slot * r->vectors;
}

static inline double coefficient(const regression *r, int slot)
{
    return entries(solved_row(r, slot))[0];
}

static inline void subtract(int vectors, double factor, const vec *row, vec *from)
{
    for (int v = 0; v < vectors; v++) {
        from[v] -= factor * row[v];
    }
}

/* Takes `factor` times the slot's outer product from the pivots and residuals. */
static inline void downdate(regression *r, int slot, double factor)
{
    const vec *row = solved_row(r, slot);
    subtract(r->vectors, factor * coefficient(r, slot), row, r->residual);
    for (int v = 0; v < r->vectors; v++) {
        r->pivot[v] -= factor * row[v] * row[v];
    }
}

/* `gram` is the column's row of G. */
static inline void regression_add(regression *r, int slot, int column, vec *gram)
{
    const int n = r->slots;
    const double pivot = entries(r->pivot)[column];
    vec *row = solved_row(r, slot);
    double *link = r->inverse + slot * n;
    memcpy(row, gram, sizeof(vec) * r->vectors);
    for (int a = 0; a < n; a++) {
        if (r->column[a] != EMPTY) {
            subtract(r->vectors, entries(gram)[r->column[a]], solved_row(r, a), row);
            link[a] = -entries(solved_row(r, a))[column] / pivot;
        }
    }
    for (int v = 0; v < r->vectors; v++) {
        row[v] *= 1 / pivot;
    }
    link[slot] = 1 / pivot;
    for (int a = 0; a < n; a++) {
        if (r->column[a] != EMPTY) {
            subtract(r->vectors, -link[a] * pivot, row, solved_row(r, a));
            for (int b = 0; b < n; b++) {
                r->inverse[a * n + b] += link[a] * pivot * link[b];
            }
        }
    }
    downdate(r, slot, pivot);
    r->column[slot] = column;
}

static inline void regression_remove(regression *r, int slot)
{
    const int n = r->slots;
    double *link = r->inverse + slot * n;
    r->column[slot] = EMPTY;
    downdate(r, slot, -1 / link[slot]);
    for (int a = 0; a < n; a++) {
        if (r->column[a] != EMPTY) {
            const double factor = link[a] / link[slot];
            subtract(r->vectors, factor, solved_row(r, slot), solved_row(r, a));
            for (int b = 0; b < n; b++) {
                r->inverse[a * n + b] -= factor * link[b];
            }
            r->inverse[a * n + slot] = 0;
        }
    }
    memset(link, 0, sizeof(double) * n);
}

static inline vec vec_root(vec x)
{
    for (int i = 0; i < LANES; i++) {
        x[i] = sqrt(x[i]);
    }
    return x;
}

static inline vec vec_power(vec x, int exponent)
{
    vec result = vec_all(1);
    for (; exponent > 1; exponent /= 2, x *= x) {
        result = exponent % 2 ? result * x : result;
    }
    return result * x;
}

/* A column's chance is prior pivot^(-1/2) (squares after / squares before)^(-freedom / 2), where
 * `prior` holds its odds times the root of its precision. That of none is `vacancies`. */
static inline void regression_choose(const regression *r, int slot, const vec *prior, int freedom,
                                     int vacancies, vec *scratch, choice *out)
{
    const bool held = r->column[slot] != EMPTY;
    const double undo = held ? 1 / r->inverse[slot * r->slots + slot] : 0;
    const double beta = held ? coefficient(r, slot) : 0;
    const double squares = entries(r->residual)[0] + undo * beta * beta;
    const vec *row = held ? solved_row(r, slot) : r->pivot;
    vec least = vec_all(squares);
    for (int v = 0; v < r->vectors; v++) {
        const vec residual = r->residual[v] + undo * beta * row[v];
        const vec inverse = 1 / vec_at_least(r->pivot[v] + undo * row[v] * row[v], 1e-9);
        out->chance[v] = inverse;
        out->beta[v] = residual * inverse;
        const vec after = vec_at_least(squares - residual * out->beta[v], 1e-9 * squares);
        scratch[v] = VEC_WHERE(prior[v] > 0, after, vec_all(squares));
        least = VEC_WHERE(scratch[v] < least, scratch[v], least);
    }
    double best = squares;
    for (int i = 0; i < LANES; i++) {
        best = least[i] < best ? least[i] : best;
    }
    const double negligible = exp(-400.0 / freedom); /* keeps the powers clear of underflow */
    vec total = {0};
    for (int v = 0; v < r->vectors; v++) {
        const vec ratio = vec_at_least(best / scratch[v], negligible);
        out->chance[v] = prior[v] * vec_root(out->chance[v] * vec_power(ratio, freedom));
        total += out->chance[v];
    }
    out->of_none = vacancies * pow(best / squares, freedom / 2.0);
    out->total = out->of_none + vec_sum(total);
}

/* The column, or EMPTY, on which a uniform number falls. */
static inline int choice_draw(const choice *c, int vectors, double uniform)
{
    double rest = uniform * c->total - c->of_none;
    for (int v = 0; v < vectors && rest > 0; v++) {
        const double sum = vec_sum(c->chance[v]);
        for (int i = 0; rest <= sum && i < LANES; i++) {
            if ((rest -= c->chance[v][i]) <= 0) {
                return v * LANES + i;
            }
        }
        rest -= sum;
    }
    return EMPTY;
}

#endif
