#include "tfa/specific.h"

#include <math.h>
#include <string.h>

#include "base/status.h"
#include "tfa/profiles.h"

#define LEAST_RATE 1e-4
#define LEAST_VARIANCE 1e-10

enum { LOG_RATE, LOG_NOISE, MU, CELLS_A_THREAD = 20000 };

typedef struct {
    const ssm_tfa_specific *model;
    int sets, threads;
    ssm_tfa_cells cells;
    ssm_tfa_profiles profiles;
    double rate, loglik, *rho;
    double *Sigma, *by_Sigma;
} likelihood;

static bool prepare(likelihood *f, const ssm_tfa_specific *model, int threads, ssm_arena *arena)
{
    const ssm_tfa_data *data = &model->data;
    const size_t q = data->links.factors;
    const int useful = 1 + (int64_t)data->links.genes * data->times / CELLS_A_THREAD;
    *f = (likelihood){
        .model = model, .sets = model->sets.genes, .threads = useful < threads ? useful : threads};
    f->cells = ssm_tfa_cells_new(arena, data, NULL);
    f->rho = SSM_NEW(arena, double, data->times);
    f->profiles = (ssm_tfa_profiles){.cells = &f->cells, .rho = f->rho};
    f->profiles.genes = SSM_NEW(arena, ssm_tfa_gene, data->links.genes);
    f->Sigma = SSM_NEW(arena, double, q *q);
    f->by_Sigma = SSM_NEW(arena, double, q *q);
    return !arena->failed;
}

/* matrix += scale v v', for the v with the given values at the links of one gene. */
static void add_outer(const ssm_tfa_links *x, int n, const double *v, double scale, double *matrix)
{
    for (int l = x->first[n]; l < x->first[n + 1]; l++) {
        double *row = matrix + x->factor_of[l] * x->factors;
        for (int k = x->first[n]; k < x->first[n + 1]; k++) {
            row[x->factor_of[k]] += scale * v[l] * v[k];
        }
    }
}

/* The entry of matrix v at link l of gene n. */
static double product(const ssm_tfa_links *x, int n, const double *v, const double *matrix, int l)
{
    const double *row = matrix + x->factor_of[l] * x->factors;
    double sum = 0;
    for (int k = x->first[n]; k < x->first[n + 1]; k++) {
        sum += row[x->factor_of[k]] * v[k];
    }
    return sum;
}

static void set_parameters(likelihood *f, const double *parameters)
{
    const ssm_tfa_data *data = &f->model->data;
    const ssm_tfa_links *x = &data->links;
    const int q = x->factors;
    const double *mu = parameters + MU, *d = mu + q, *w = d + q;
    f->rate = LEAST_RATE + exp(parameters[LOG_RATE]);
    for (int t = 1; t < data->times; t++) {
        f->rho[t] = exp(-f->rate * data->gaps[t]);
    }
    ssm_tfa_set_noise(&f->cells, SSM_TFA_LEAST_NOISE + exp(parameters[LOG_NOISE]));
    memset(f->Sigma, 0, sizeof(double) * q * q);
    for (int j = 0; j < q; j++) {
        f->Sigma[j * q + j] = LEAST_VARIANCE + d[j] * d[j];
    }
    for (int set = 0; set < f->sets; set++) {
        add_outer(&f->model->sets, set, w, 1, f->Sigma);
    }
    for (int n = 0; n < x->genes; n++) {
        ssm_tfa_gene *gene = &f->profiles.genes[n];
        gene->level = gene->variance = 0;
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            gene->level += x->weight[l] * mu[x->factor_of[l]];
            gene->variance += x->weight[l] * product(x, n, x->weight, f->Sigma, l);
        }
    }
}

static int evaluate(void *context, const double *parameters, double *cost, double *gradient)
{
    likelihood *f = context;
    const ssm_tfa_links *x = &f->model->data.links, *sets = &f->model->sets;
    const int q = x->factors, D = MU + q, W = D + q;
    set_parameters(f, parameters);
    ssm_monitor unwatched = {0};
    const int status =
        ssm_run_jobs(SSM_DISPATCH(ssm_tfa_smooth), &f->profiles,
                     (x->genes - 1) / SSM_TFA_PROFILES_A_JOB + 1, f->threads, &unwatched);

    double misfit2 = 0;
    *cost = ssm_tfa_cells_cost(&f->cells, 0);
    memset(gradient, 0, sizeof(double) * D);
    memset(f->by_Sigma, 0, sizeof(double) * q * q);
    for (int n = 0; n < x->genes; n++) {
        const ssm_tfa_gene *gene = &f->profiles.genes[n];
        *cost += gene->cost;
        misfit2 += gene->misfit2;
        gradient[LOG_RATE] += gene->by_rate * (f->rate - LEAST_RATE);
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            gradient[MU + x->factor_of[l]] += gene->by_level * x->weight[l];
        }
        add_outer(x, n, x->weight, gene->by_variance, f->by_Sigma);
    }
    f->loglik = -*cost / 2;
    gradient[LOG_NOISE] = f->cells.total_weight * (1 - ssm_tfa_excess_noise(&f->cells, misfit2)) *
                          (1 - SSM_TFA_LEAST_NOISE / f->cells.noise);
    for (int j = 0; j < q; j++) {
        gradient[D + j] = 2 * f->by_Sigma[j * q + j] * parameters[D + j];
    }
    const double *w = parameters + W;
    for (int set = 0; set < f->sets; set++) {
        for (int l = sets->first[set]; l < sets->first[set + 1]; l++) {
            *cost += w[l] * w[l];
            gradient[W + l] = 2 * (product(sets, set, w, f->by_Sigma, l) + w[l]);
        }
    }
    return status;
}

int ssm_tfa_specific_fit(const ssm_tfa_specific *model, const double *curvature, double tol,
                         int max_iter, double *parameters, ssm_lbfgs_result *result, int threads,
                         ssm_monitor *monitor)
{
    ssm_worker worker = {.monitor = monitor};
    likelihood f;
    ssm_lbfgs_problem problem = {
        MU + 2 * model->data.links.factors, evaluate, &f, curvature, 100 * tol, max_iter};
    int status = prepare(&f, model, threads, &worker.arena) ? SSM_OK : SSM_ERR_NO_MEMORY;
    if (status == SSM_OK) {
        f.sets = 0;
        status = ssm_lbfgs(&problem, parameters, result, &worker);
    }
    if (status == SSM_OK) {
        f.sets = model->sets.genes;
        problem.size += model->sets.first[f.sets];
        problem.tol = tol;
        status = ssm_lbfgs(&problem, parameters, result, &worker);
    }
    ssm_arena_free(&worker.arena);
    return status;
}

static double link_score(const likelihood *f, size_t gene, double slope, double rest)
{
    const int times = f->model->data.times;
    const double *z = f->profiles.mean + gene * times, *V = f->profiles.variance + gene * times;
    const double *gain = f->profiles.gain + gene * times;
    double best = 0;
    for (int t = 1; t < times; t++) {
        double covariance = V[t], rho = 1;
        for (int s = t - 1; s >= 0; s--) {
            covariance *= gain[s];
            rho *= f->rho[s + 1];
            const double change = slope * (z[s] - z[t]);
            const double variance =
                slope * slope * (V[s] + V[t] - 2 * covariance) + 2 * rest * (1 - rho);
            if (variance > 0 && change * change > best * variance) {
                best = change * change / variance;
            }
        }
    }
    return sqrt(best);
}

int ssm_tfa_specific_posterior(const ssm_tfa_specific *model, const double *parameters,
                               ssm_tfa_posterior *out)
{
    const ssm_tfa_links *x = &model->data.links;
    const int q = x->factors;
    ssm_arena arena = {0};
    likelihood f;
    double cost, *gain = SSM_NEW(&arena, double, (size_t)x->genes * model->data.times);
    int status = prepare(&f, model, 1, &arena) ? SSM_OK : SSM_ERR_NO_MEMORY;
    if (status == SSM_OK) {
        f.Sigma = out->covariance;
        f.profiles.mean = out->mean;
        f.profiles.variance = out->variance;
        f.profiles.gain = gain;
        status = evaluate(&f, parameters, &cost, out->gradient);
        out->gamma = exp(-f.rate);
        out->noise = f.cells.noise;
        out->loglik = f.loglik;
    }
    for (int n = 0; status == SSM_OK && n < x->genes; n++) {
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            const double shared = product(x, n, x->weight, f.Sigma, l);
            out->slope[l] = shared / f.profiles.genes[n].variance;
            out->rest[l] = fmax(f.Sigma[x->factor_of[l] * (q + 1)] - out->slope[l] * shared, 0);
            out->score[l] = link_score(&f, n, out->slope[l], out->rest[l]);
        }
    }
    ssm_arena_free(&arena);
    return status;
}
