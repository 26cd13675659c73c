/* The concentration model's refinement, with the covariances between factors. */
#include <string.h>

#include "base/dense.h"
#include "base/status.h"
#include "tfa/cells.h"
#include "tfa/chain.h"
#include "tfa/concentration.h"

typedef struct {
    const ssm_tfa_data *data;
    const ssm_tfa_estimate *estimate;
    ssm_tfa_cells cells;
    const ssm_tfa_chain **chain_of;
    ssm_tfa_curve *curves;
    double *mean;        /* times x factors */
    double *covariance;  /* times x factors x factors */
    double *one, *other; /* room for a matrix each */
    double *scratch;     /* and for a vector */
    double cost;         /* -2 bound, as far as it has been summed */
} joint;

/* Inverts a precision, read from its lower triangle, and adds its log determinant to the cost. */
static void invert(joint *f, int n, double *precision)
{
    double log_det;
    ssm_mirror(n, precision);
    f->cost += ssm_invert_symmetric(n, precision, f->scratch, &log_det) > 0 ? log_det : NAN;
}

/* Adds time t's evidence and prior to the precision A of its concentrations, and to h = A mean. */
static void gather_time(const joint *f, int t, double *A, double *h)
{
    const ssm_tfa_links *x = &f->data->links;
    const double *b = f->estimate->strength;
    const int q = x->factors;
    for (int j = 0; j < q; j++) {
        A[j * q + j] += f->chain_of[j]->diagonal[t];
    }
    for (int n = 0; n < x->genes; n++) {
        const size_t cell = (size_t)n * f->cells.stride + t;
        const double precision = f->cells.weight[cell] / f->cells.noise;
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            const int j = x->factor_of[l];
            const double scale = precision * x->weight[l];
            h[j] += scale * b[l] * (f->cells.mean[cell] - f->estimate->level[n]);
            A[j * q + j] += scale * x->weight[l] * f->estimate->strength_variance[l];
            for (int k = x->first[n]; k < x->first[n + 1]; k++) {
                A[j * q + x->factor_of[k]] += scale * b[l] * x->weight[k] * b[k];
            }
        }
    }
}

/* The precision is block tridiagonal, with diagonal blocks B beside the A. This eliminates
 * forward: S_t = (A_t - B S_t-1 B)^-1. */
static void filter_time(joint *f, int t)
{
    const size_t q = f->data->links.factors;
    double *S = f->covariance + t * q * q, *mean = f->mean + t * q;
    double *h = memset(f->one, 0, sizeof(double) * q), *B = f->other;
    gather_time(f, t, S, h);
    for (size_t j = 0; t > 0 && j < q; j++) {
        B[j] = f->chain_of[j]->below[t];
        h[j] -= B[j] * (mean - q)[j];
        for (size_t k = 0; k <= j; k++) {
            S[j * q + k] -= B[j] * (S - q * q)[j * q + k] * B[k];
        }
    }
    invert(f, q, S);
    ssm_product(1, q, q, h, S, mean);
}

/* With G = -S_t B: mean_t += G mean_t+1, and V_t = S_t + G V_t+1 G'. */
static void smooth_time(joint *f, int t)
{
    const size_t q = f->data->links.factors;
    double *V = f->covariance + t * q * q, *mean = f->mean + t * q, *G = f->one, *lag = f->other;
    const bool last = t + 1 == f->data->times;
    if (!last) {
        for (size_t j = 0; j < q; j++) {
            for (size_t k = 0; k < q; k++) {
                G[j * q + k] = -V[j * q + k] * f->chain_of[k]->below[t + 1];
                mean[j] += G[j * q + k] * mean[q + k];
            }
        }
        ssm_product(q, q, q, G, V + q * q, lag);
        ssm_add_outer(q, q, q, 1, lag, G, V);
    }
    for (size_t j = 0; j < q; j++) {
        f->curves[j].mean[t] = mean[j];
        f->curves[j].variance[t] = V[j * q + j];
        if (!last) {
            f->curves[j].lag[t + 1] = lag[j * q + j];
        }
    }
}

/* Updates gene n's strengths, and adds all of its part to the cost. With M and h their precision
 * and pull, the terms in the strengths sum to -h' M^-1 h + log det (spread M). */
static void update_gene(joint *f, int n, bool has_level)
{
    const ssm_tfa_links *x = &f->data->links;
    const ssm_tfa_estimate *e = f->estimate;
    const size_t q = x->factors, row = (size_t)n * f->cells.stride;
    const int first = x->first[n], count = x->first[n + 1] - first, *factor = x->factor_of + first;
    const double *weight = x->weight + first, spread = e->summary->spread;
    double *M = memset(f->one, 0, sizeof(double) * count * count);
    double *h = memset(f->other, 0, sizeof(double) * count), total = 0;
    for (int t = 0; t < f->data->times; t++) {
        const double precision = f->cells.weight[row + t] / f->cells.noise;
        const double y = f->cells.mean[row + t] - e->level[n], *c = f->mean + t * q;
        total += precision;
        f->cost += precision * y * y;
        for (int i = 0; i < count; i++) {
            const double *V = f->covariance + (t * q + factor[i]) * q, ci = c[factor[i]];
            const double scale = precision * weight[i];
            h[i] += scale * ci * y;
            for (int k = 0; k <= i; k++) {
                M[i * count + k] += scale * weight[k] * (ci * c[factor[k]] + V[factor[k]]);
            }
        }
    }
    for (int i = 0; i < count; i++) {
        M[i * count + i] += 1 / spread;
    }
    f->cost += count * log(spread);
    invert(f, count, M);
    for (int i = 0; i < count; i++) {
        e->strength[first + i] = ssm_inner_product(count, M + i * count, h);
        e->strength_variance[first + i] = M[i * count + i];
        f->cost -= h[i] * e->strength[first + i];
    }
    if (has_level) {
        const double variance = 1 / (1 + total);
        f->cost += total * variance + ssm_tfa_level_cost(e->level[n], variance);
    }
}

static int refine(joint *f, bool has_levels, double *curve_variance, ssm_monitor *monitor)
{
    const ssm_tfa_links *x = &f->data->links;
    const int times = f->data->times;
    ssm_tfa_set_noise(&f->cells, f->estimate->summary->noise);
    f->cost = ssm_tfa_cells_cost(&f->cells, 0);
    for (int t = 0; t < times && !ssm_cancelled(monitor); t++) {
        filter_time(f, t);
    }
    for (int t = times - 1; t >= 0 && !ssm_cancelled(monitor); t--) {
        smooth_time(f, t);
    }
    if (ssm_cancelled(monitor)) {
        return SSM_ERR_CANCELLED;
    }
    for (int j = 0; j < x->factors; j++) {
        const ssm_tfa_curve *c = &f->curves[j];
        f->cost += ssm_tfa_roughness(f->chain_of[j], c) + f->chain_of[j]->log_det - times;
        memcpy(f->estimate->curve + (size_t)j * times, c->mean, sizeof(double) * times);
        memcpy(curve_variance + (size_t)j * times, c->variance, sizeof(double) * times);
    }
    for (int n = 0; n < x->genes; n++) {
        update_gene(f, n, has_levels);
    }
    f->estimate->summary->bound = -f->cost / 2;
    return isfinite(f->cost) ? SSM_OK : SSM_ERR_NUMERICAL;
}

int ssm_tfa_refine(const ssm_tfa_data *data, bool has_levels, const ssm_tfa_estimate *estimate,
                   double *curve_variance, ssm_monitor *monitor)
{
    const size_t q = data->links.factors;
    ssm_arena arena = {0};
    joint f = {.data = data, .estimate = estimate};
    const ssm_tfa_chain *chains = ssm_tfa_chains(&arena, data);
    f.cells = ssm_tfa_cells_new(&arena, data, NULL);
    f.chain_of = SSM_NEW(&arena, const ssm_tfa_chain *, q);
    f.curves = ssm_tfa_curves(&arena, data);
    f.mean = SSM_NEW(&arena, double, data->times *q);
    f.covariance = SSM_NEW(&arena, double, data->times * q * q);
    f.one = SSM_NEW(&arena, double, q *q);
    f.other = SSM_NEW(&arena, double, q *q);
    f.scratch = SSM_NEW(&arena, double, q);
    int status = SSM_ERR_NO_MEMORY;
    if (!arena.failed) {
        for (size_t j = 0; j < q; j++) {
            f.chain_of[j] = &chains[lround(estimate->gamma[j] * SSM_TFA_CHAINS)];
        }
        status = refine(&f, has_levels, curve_variance, monitor);
    }
    ssm_arena_free(&arena);
    return status;
}
