#include "tfa/profiles.h"

#include "base/simd.h"
#include "base/status.h"

enum { FACTORS_A_LOG = 8 };

/* One time of LANES genes: their cells, the predicted and the filtered moments of z, and the
 * innovation. */
typedef struct {
    vec weight, mean, weight2, offset2;
    vec a, P, f, U, error, inverse_F;
} step;

/* Turns the rows of LANES genes into one member of their steps. */
static inline void spread_rows(const ssm_tfa_cells *cells, const double *table, size_t first,
                               vec *member)
{
    const int vectors = cells->stride / LANES, members = sizeof(step) / sizeof(vec);
    const vec *rows = (const vec *)table + first * vectors;
    for (int i = 0; i < LANES * vectors; i++) { /* the next genes' rows, which follow these */
        __builtin_prefetch(rows + LANES * vectors + i);
    }
    for (int v = 0; v < vectors; v++) {
        vec_transpose(rows + v, vectors, member + v * LANES * members, members);
    }
}

static void smooth_lanes(const ssm_tfa_profiles *p, int first, int count, step *steps)
{
    const ssm_tfa_cells *cells = p->cells;
    const int times = cells->data->times;
    const bool known = cells->data->variances != NULL;
    const double precision = 1 / cells->noise;
    spread_rows(cells, cells->weight, first, &steps->weight);
    spread_rows(cells, cells->mean, first, &steps->mean);
    if (known) {
        spread_rows(cells, cells->weight2, first, &steps->weight2);
        spread_rows(cells, cells->offset2, first, &steps->offset2);
    }
    vec level, v;
    for (int i = 0; i < LANES; i++) {
        const ssm_tfa_gene *gene = &p->genes[first + (i < count ? i : 0)];
        level[i] = gene->level;
        v[i] = gene->variance;
    }

    vec f = {0}, U = {0}, cost = {0}, growths = vec_all(1);
    for (int t = 0; t < times; t++) {
        step *s = &steps[t];
        const double rho = p->rho[t];
        s->a = rho * f;
        s->P = rho * rho * U + (1 - rho * rho) * v;
        const vec weight = precision * s->weight, growth = 1 + weight * s->P, shrink = 1 / growth;
        s->inverse_F = weight * shrink;
        s->error = s->mean - level - s->a;
        s->f = f = s->a + s->P * s->inverse_F * s->error;
        s->U = U = s->P * shrink;
        cost += s->inverse_F * s->error * s->error;
        growths *= growth;
        if ((times - 1 - t) % FACTORS_A_LOG == 0) {
            cost += vec_log(growths);
            growths = vec_all(1);
        }
    }

    /* Durbin and Koopman's r and N: the log-likelihood has slope r in a and (r^2 - N) / 2 in P.
     * Nothing here divides by v, which may be near 0. */
    vec r = {0}, N = {0}, by_level = {0}, by_variance = {0}, by_rate = {0}, misfit2 = {0};
    for (int t = times - 1; t >= 0; t--) {
        const step *s = &steps[t];
        const double rho = p->rho[t], next_rho = t + 1 < times ? p->rho[t + 1] : 0;
        const vec L = next_rho * (1 - s->P * s->inverse_F);
        const vec z = s->f + s->U * next_rho * r, V = s->U - s->U * s->U * next_rho * next_rho * N;
        r = s->inverse_F * s->error + L * r;
        N = s->inverse_F + L * L * N;
        const vec by_P = N - r * r, residual = s->error + s->a - z;
        by_level -= 2 * (1 - rho) * r;
        by_variance += (1 - rho * rho) * by_P;
        if (t > 0) {
            by_rate += 2 * rho * cells->data->gaps[t] * (r * s[-1].f - by_P * rho * (s[-1].U - v));
        }
        const vec square = residual * residual + V;
        misfit2 += known ? s->weight2 * square + 2 * s->offset2 * residual : s->weight * square;
        for (int i = 0; p->mean != NULL && i < count; i++) {
            const size_t cell = (size_t)(first + i) * times + t;
            p->mean[cell] = z[i];
            p->variance[cell] = V[i];
            p->gain[cell] = t + 1 < times ? next_rho * s->U[i] / s[1].P[i] : 0;
        }
    }
    for (int i = 0; i < count; i++) {
        p->genes[first + i] = (ssm_tfa_gene){level[i],       v[i],       cost[i],   by_level[i],
                                             by_variance[i], by_rate[i], misfit2[i]};
    }
}

int SSM_VARIANT(ssm_tfa_smooth)(const void *batch, int64_t job, ssm_worker *worker)
{
    const ssm_tfa_profiles *p = batch;
    if (!worker->state && !(worker->state = SSM_NEW(&worker->arena, step, p->cells->stride))) {
        return SSM_ERR_NO_MEMORY;
    }
    const int start = job * SSM_TFA_PROFILES_A_JOB, genes = p->cells->data->links.genes;
    for (int n = start; n < start + SSM_TFA_PROFILES_A_JOB && n < genes; n += LANES) {
        smooth_lanes(p, n, genes - n < LANES ? genes - n : LANES, worker->state);
    }
    return SSM_OK;
}
