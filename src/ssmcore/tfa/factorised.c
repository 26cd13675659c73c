/* The concentration model's search: one factor at a time, against the others' residuals. */
#include <string.h>

#include "base/random.h"
#include "base/simd.h"
#include "base/status.h"
#include "tfa/cells.h"
#include "tfa/chain.h"
#include "tfa/concentration.h"

enum { POWER_STEPS = 12, FIRST_SWEEPS = 3, AHEAD = 6 };

/* The curves of a fold only serve tests, which hold for any curves. */
#define FOLD_SLACK 30

typedef struct {
    int gene, link;
    double x, b, variance;
} target;

typedef struct {
    const ssm_tfa_data *data;
    const ssm_tfa_estimate *out;
    bool has_levels, *left_out;
    ssm_tfa_cells cells;
    int vectors; /* in a row of times */
    int *first;  /* factor j has targets first[j] to first[j + 1] - 1 */
    target *targets;
    const ssm_tfa_chain *chains;
    int *chain_of;
    ssm_tfa_curve *curves;
    double spread;
    vec *residual, *doubt; /* genes x times: the mean and the variance of mean - fitted value */
    vec *precision, *pull; /* what its targets say of the curve at hand */
} fit;

static inline const vec *row_of(const fit *f, const double *table, size_t gene)
{
    return (const vec *)table + gene * f->vectors;
}

/* A factor's targets are scattered over tables that may not fit the cache. */
static inline void fetch_ahead(const fit *f, const void *table, const target *k)
{
    for (int t = 0; t < f->cells.stride; t += 8) {
        __builtin_prefetch((const double *)row_of(f, table, k[AHEAD].gene) + t);
    }
}

static void list_targets(fit *f)
{
    const ssm_tfa_links *x = &f->data->links;
    for (int n = 0; n < x->genes; n++) {
        for (int l = x->first[n]; !f->left_out[n] && l < x->first[n + 1]; l++) {
            f->first[x->factor_of[l]]++;
        }
    }
    for (int j = 0; j < x->factors; j++) {
        f->first[j + 1] += f->first[j];
    }
    for (int n = x->genes - 1; n >= 0; n--) {
        for (int l = x->first[n]; !f->left_out[n] && l < x->first[n + 1]; l++) {
            f->targets[--f->first[x->factor_of[l]]] = (target){n, l, x->weight[l], 0, 0};
        }
    }
}

static bool prepare(fit *f, const ssm_tfa_fits *fits, const ssm_tfa_fit_job *job, ssm_arena *arena)
{
    const ssm_tfa_data *data = &fits->data;
    const ssm_tfa_links *x = &data->links;
    *f = (fit){.data = data, .out = &job->estimate, .has_levels = fits->has_levels, .spread = 1};
    f->left_out = SSM_NEW(arena, bool, x->genes);
    f->cells = ssm_tfa_cells_new(arena, data, f->left_out);
    f->vectors = f->cells.stride / LANES;
    f->first = SSM_NEW(arena, int, x->factors + 1);
    f->targets = SSM_NEW(arena, target, x->first[x->genes] + AHEAD);
    f->chains = ssm_tfa_chains(arena, data);
    f->chain_of = SSM_NEW(arena, int, x->factors);
    f->curves = ssm_tfa_curves(arena, data);
    const size_t size = (size_t)x->genes * f->vectors;
    f->residual = SSM_NEW(arena, vec, size);
    f->doubt = SSM_NEW(arena, vec, size);
    f->precision = SSM_NEW(arena, vec, f->vectors);
    f->pull = SSM_NEW(arena, vec, f->vectors);
    if (arena->failed) {
        return false;
    }
    for (int n = 0; n < x->genes; n++) {
        f->left_out[n] = fits->fold_of[n] == job->fold;
        f->out->level[n] = 0;
    }
    list_targets(f);
    ssm_tfa_set_noise(&f->cells, 0.5);
    memcpy(f->residual, f->cells.mean, sizeof(vec) * size);
    return true;
}

/* A curve starts as the leading singular vector of its targets, in which a gene counts less the
 * more factors bind it. Later restarts also weight the targets at random. */
static void start_curve(fit *f, int j, int restart, ssm_random *stream)
{
    const int *first_link = f->data->links.first;
    vec *c = (vec *)f->curves[j].mean;
    for (int t = 0; t < f->data->times; t++) {
        f->curves[j].mean[t] = ssm_random_normal(stream);
    }
    for (target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
        const double share = 1.0 / (first_link[k->gene + 1] - first_link[k->gene]);
        k->variance = share * share * (restart > 0 ? exp(ssm_random_normal(stream)) : 1);
    }
    for (int step = 0; step < POWER_STEPS; step++) {
        memset(f->pull, 0, sizeof(vec) * f->vectors);
        for (target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
            const vec *y = row_of(f, f->cells.mean, k->gene);
            const vec *W = row_of(f, f->cells.weight, k->gene);
            vec along = {0};
            for (int v = 0; v < f->vectors; v++) {
                along += W[v] * y[v] * c[v];
            }
            const double scale = k->variance * vec_sum(along);
            for (int v = 0; v < f->vectors; v++) {
                f->pull[v] += scale * y[v] * VEC_WHERE(W[v] < 1, W[v], vec_all(1));
            }
        }
        vec squares = {0};
        for (int v = 0; v < f->vectors; v++) {
            squares += f->pull[v] * f->pull[v];
        }
        const double size = sqrt(vec_sum(squares) / f->data->times);
        for (int v = 0; v < f->vectors; v++) {
            c[v] = size > 0 ? f->pull[v] / size : (vec){0};
        }
    }
    f->chain_of[j] = SSM_TFA_CHAINS / 2;
}

/* Updates factor j's strengths and sums their evidence on its curve. The factor's part is taken
 * out of the fitted values until put_back. */
static void update_strengths(fit *f, int j)
{
    const int vectors = f->vectors;
    const vec *c = (const vec *)f->curves[j].mean, *V = (const vec *)f->curves[j].variance;
    const double per_noise = 1 / f->cells.noise, per_spread = 1 / f->spread;
    vec *restrict precision = memset(f->precision, 0, sizeof(vec) * vectors);
    vec *restrict pull = memset(f->pull, 0, sizeof(vec) * vectors);
    for (target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
        const vec *W = row_of(f, f->cells.weight, k->gene);
        vec *R = f->residual + (size_t)k->gene * vectors, along = {0}, squares = {0};
        const double old = k->x * k->b, x = k->x * per_noise;
        fetch_ahead(f, f->cells.weight, k);
        fetch_ahead(f, f->residual, k);
        fetch_ahead(f, f->doubt, k);
        for (int v = 0; v < vectors; v++) {
            R[v] += old * c[v];
            along += W[v] * c[v] * R[v];
            squares += W[v] * (c[v] * c[v] + V[v]);
        }
        k->variance = 1 / (per_spread + x * k->x * vec_sum(squares));
        k->b = k->variance * x * vec_sum(along);
        const double mean = x * k->b, square = x * k->x * (k->b * k->b + k->variance);
        for (int v = 0; v < vectors; v++) {
            precision[v] += square * W[v];
            pull[v] += mean * W[v] * R[v];
        }
    }
}

static void put_back(fit *f, int j)
{
    const vec *c = (const vec *)f->curves[j].mean, *V = (const vec *)f->curves[j].variance;
    for (const target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
        const size_t row = (size_t)k->gene * f->vectors;
        const double mean = k->x * k->b, variance = k->x * k->x * k->variance;
        for (int v = 0; v < f->vectors; v++) {
            f->residual[row + v] -= mean * c[v];
            f->doubt[row + v] += variance * (c[v] * c[v] + V[v]) + mean * mean * V[v];
        }
    }
}

/* Moves factor j's gamma downhill, and returns the mean of c' precision c there. */
static double update_gamma(fit *f, int j)
{
    const ssm_tfa_chain *chains = f->chains;
    int at = f->chain_of[j];
    double roughness = ssm_tfa_roughness(&chains[at], &f->curves[j]);
    for (int step = 1; step >= -1 && at == f->chain_of[j]; step -= 2) {
        for (int next = at + step; next >= 0 && next < SSM_TFA_CHAINS; next += step) {
            const double trial = ssm_tfa_roughness(&chains[next], &f->curves[j]);
            if (!(trial + chains[next].log_det < roughness + chains[at].log_det)) {
                break;
            }
            roughness = trial;
            at = next;
        }
    }
    f->chain_of[j] = at;
    return roughness;
}

/* Multiplies factor j's curve by sqrt(s2) and divides its strengths by it. They fit as before, so
 * only the priors choose this scale, and plain EM would find it slowly. */
static void rescale(fit *f, int j, double s2)
{
    const double s = sqrt(s2), per_s = 1 / s;
    for (int t = 0; t < f->data->times; t++) {
        f->curves[j].mean[t] *= s;
        f->curves[j].variance[t] *= s2;
    }
    for (target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
        k->b *= per_s;
        k->variance *= per_s * per_s;
    }
}

/* Updates all that belongs to factor j, and adds to the mean squares of the strengths and to the
 * roughness of the curves. Returns the rest of its part of -2 bound. */
static double update_factor(fit *f, int j, double *squares, double *roughness)
{
    const int times = f->data->times, count = f->first[j + 1] - f->first[j];
    const ssm_tfa_curve *c = &f->curves[j];
    const target *targets = f->targets + f->first[j];
    update_strengths(f, j);
    double cost = -ssm_tfa_chain_posterior(&f->chains[f->chain_of[j]], (double *)f->precision,
                                           (double *)f->pull, c);
    const double Q = update_gamma(f, j);
    double B = 0, det = 1;
    for (int k = 0; k < count; k++) {
        B += targets[k].b * targets[k].b + targets[k].variance;
        if ((det *= targets[k].variance) < 1e-200 || det > 1e200) {
            cost -= log(det);
            det = 1;
        }
    }

    /* The best scale solves Q s^4 - (times - count) s^2 - B / spread = 0. */
    const double delta = times - count, root = sqrt(delta * delta + 4 * Q * B / f->spread);
    const double s2 = delta > 0 ? (delta + root) / (2 * Q) : 2 * B / f->spread / (root - delta);
    rescale(f, j, s2);
    put_back(f, j);
    *squares += B / s2;
    *roughness += Q * s2;
    return cost - log(det) - delta * log(s2) + f->chains[f->chain_of[j]].log_det;
}

/* Updates gene n's level and adds to the misfits of cells.h. Returns its part of -2 bound. */
static double update_gene(fit *f, int n, vec *misfit, vec *misfit2)
{
    const vec *W = row_of(f, f->cells.weight, n), *W2 = row_of(f, f->cells.weight2, n);
    const vec *offset2 = row_of(f, f->cells.offset2, n);
    vec *R = f->residual + (size_t)n * f->vectors, *doubt = f->doubt + (size_t)n * f->vectors;
    double *level = &f->out->level[n], variance = 0, change = 0;
    if (f->has_levels) {
        vec weight = {0}, sum = {0};
        for (int v = 0; v < f->vectors; v++) {
            weight += W[v];
            sum += W[v] * (R[v] + *level);
        }
        const double share = 1 / (f->cells.noise + vec_sum(weight));
        variance = share * f->cells.noise;
        change = share * vec_sum(sum) - *level;
        *level += change;
    }
    for (int v = 0; v < f->vectors; v++) {
        R[v] -= change;
        const vec square = R[v] * R[v] + doubt[v] + variance;
        *misfit += W[v] * square;
        *misfit2 += f->data->variances ? W2[v] * square + 2 * offset2[v] * R[v] : W[v] * square;
        doubt[v] = (vec){0};
    }
    return f->has_levels ? ssm_tfa_level_cost(*level, variance) : 0;
}

static void set_noise(fit *f, double noise)
{
    /* Known variances make the cells' means depend on the noise. */
    const size_t size = f->data->variances ? (size_t)f->data->links.genes * f->vectors : 0;
    const vec *mean = (const vec *)f->cells.mean;
    for (size_t i = 0; i < size; i++) {
        f->residual[i] -= mean[i];
    }
    ssm_tfa_set_noise(&f->cells, fmax(noise, SSM_TFA_LEAST_NOISE));
    for (size_t i = 0; i < size; i++) {
        f->residual[i] += mean[i];
    }
}

/* One update of everything. Returns the bound as it stood before the last, of the noise. */
static double round_of_updates(fit *f)
{
    const ssm_tfa_links *x = &f->data->links;
    const int links = f->first[x->factors];
    double cost = 0, squares = 0, roughness = 0;
    vec misfit = {0}, misfit2 = {0};
    for (int j = 0; j < x->factors; j++) {
        cost += update_factor(f, j, &squares, &roughness);
    }
    /* All factors and the spread can change scale together, too. */
    const double points = (double)x->factors * f->data->times, s2 = points / roughness;
    for (int j = 0; j < x->factors; j++) {
        rescale(f, j, s2);
    }
    f->spread = squares / links / s2;
    cost += links * log(squares / links) - points * log(s2);
    for (int n = 0; n < x->genes; n++) {
        cost += f->left_out[n] ? 0 : update_gene(f, n, &misfit, &misfit2);
    }
    cost += ssm_tfa_cells_cost(&f->cells, vec_sum(misfit));
    /* With known variances there is no closed form, and the square root is a step that is sure to
     * gain (Zhou et al. 2019, MM algorithms for variance components). */
    const double excess = fmax(ssm_tfa_excess_noise(&f->cells, vec_sum(misfit2)), 0);
    set_noise(f, f->cells.noise * (f->data->variances ? sqrt(excess) : excess));
    return -cost / 2;
}

static void store(const fit *f)
{
    const size_t times = f->data->times;
    f->out->summary->noise = f->cells.noise;
    f->out->summary->spread = f->spread;
    for (int j = 0; j < f->data->links.factors; j++) {
        f->out->gamma[j] = (double)f->chain_of[j] / SSM_TFA_CHAINS;
        memcpy(f->out->curve + j * times, f->curves[j].mean, sizeof(double) * times);
        for (const target *k = f->targets + f->first[j]; k < f->targets + f->first[j + 1]; k++) {
            f->out->strength[k->link] = k->b;
            f->out->strength_variance[k->link] = k->variance;
        }
    }
}

int SSM_VARIANT(ssm_tfa_search)(const void *batch, int64_t index, ssm_worker *worker)
{
    const ssm_tfa_fits *fits = batch;
    const ssm_tfa_fit_job *job = &fits->jobs[index];
    const ssm_tfa_links *x = &fits->data.links;
    fit f;
    ssm_arena_free(&worker->arena);
    if (!prepare(&f, fits, job, &worker->arena)) {
        return SSM_ERR_NO_MEMORY;
    }
    ssm_random stream = ssm_random_stream(fits->seed, "concentration", job->restart);
    for (int j = 0; j < x->factors; j++) {
        start_curve(&f, j, job->restart, &stream);
    }
    for (int i = 0; i < FIRST_SWEEPS * x->factors; i++) {
        update_strengths(&f, i % x->factors);
        put_back(&f, i % x->factors);
    }
    memset(f.doubt, 0, sizeof(vec) * x->genes * f.vectors);

    const double tol = fits->tol * f.cells.count * (job->fold < 0 ? 1 : FOLD_SLACK);
    ssm_tfa_summary *summary = job->estimate.summary;
    *summary = (ssm_tfa_summary){.bound = -INFINITY};
    for (int round = 0; round < fits->max_iter && !summary->converged; round++) {
        if (ssm_cancelled(worker->monitor)) {
            return SSM_ERR_CANCELLED;
        }
        const double bound = round_of_updates(&f);
        if (!isfinite(bound)) {
            return SSM_ERR_NUMERICAL;
        }
        summary->converged = tol > 0 && bound - summary->bound < tol;
        summary->bound = bound;
        summary->iterations++;
        if (job->history != NULL) {
            job->history[round] = bound;
        }
    }
    store(&f);
    return SSM_OK;
}
