#include "tfa/profiles.h"

#include "base/simd.h"
#include "base/status.h"

/* One time of LANES genes: the predicted and the filtered moments of z, and the innovation. */
typedef struct {
    vec a, P, f, U, error, inverse_F;
} step;

static inline vec column(const double *table, const size_t rows[LANES], int t)
{
    vec x;
    for (int i = 0; i < LANES; i++) {
        x[i] = table[rows[i] + t];
    }
    return x;
}

static void smooth_lanes(const ssm_tfa_profiles *p, int first, int count, step *steps)
{
    const ssm_tfa_cells *cells = p->cells;
    const int times = cells->data->times;
    const double precision = 1 / cells->noise;
    size_t rows[LANES];
    vec level, v;
    for (int i = 0; i < LANES; i++) {
        const size_t gene = first + (i < count ? i : 0);
        rows[i] = gene * cells->stride;
        level[i] = p->genes[gene].level;
        v[i] = p->genes[gene].variance;
    }

    vec f = {0}, U = {0}, cost = {0};
    for (int t = 0; t < times; t++) {
        const double rho = p->rho[t];
        const vec a = rho * f, P = rho * rho * U + (1 - rho * rho) * v;
        const vec weight = precision * column(cells->weight, rows, t);
        const vec growth = 1 + weight * P, shrink = 1 / growth, inverse_F = weight * shrink;
        const vec error = column(cells->mean, rows, t) - level - a;
        f = a + P * inverse_F * error;
        U = P * shrink;
        cost += vec_log(growth) + inverse_F * error * error;
        steps[t] = (step){a, P, f, U, error, inverse_F};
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
        misfit2 += column(cells->weight2, rows, t) * (residual * residual + V) +
                   2 * column(cells->offset2, rows, t) * residual;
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
    const ssm_tfa_data *data = p->cells->data;
    if (worker->state == NULL && !(worker->state = SSM_NEW(&worker->arena, step, data->times))) {
        return SSM_ERR_NO_MEMORY;
    }
    const int start = job * SSM_TFA_PROFILES_A_JOB, genes = data->links.genes;
    for (int n = start; n < start + SSM_TFA_PROFILES_A_JOB && n < genes; n += LANES) {
        smooth_lanes(p, n, genes - n < LANES ? genes - n : LANES, worker->state);
    }
    return SSM_OK;
}
