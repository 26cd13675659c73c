#include "ssm/bootstrap.h"

#include <string.h>

#include "base/status.h"
#include "ssm/draws.h"
#include "ssm/filter.h"

typedef struct {
    const ssm_bootstrap *bootstrap;
    const ssm_design *other; /* NULL for the dynamics */
    void *rows;
} batch;

/* A design's states, and the scratch of the kernels that pass over its panels. */
typedef struct {
    const ssm_design *design;
    double *path;    /* series x steps x k */
    double *states;  /* k x samples */
    double *normals; /* 2 k */
    double *scratch;
} sampler;

/* What predicting the other design needs. Its panels take the refit's means and scales. */
typedef struct {
    sampler sampler;
    ssm_panels panels;
    ssm_estep estep;
    ssm_paths paths;
    ssm_filtered filtered;
    double *mean, *covariance; /* k x samples, and packed x samples */
} predictor;

/* A worker allocates once, and each job overwrites the values in its panels. */
typedef struct {
    ssm_em em;
    double *genes; /* the model, as ssm_draw takes it */
    sampler sampler;
    predictor predictor;
} workspace;

static sampler new_sampler(ssm_arena *arena, const ssm_design *design, const ssm_panels *panels,
                           size_t k)
{
    return (sampler){
        .design = design,
        .path = SSM_NEW(arena, double, k * design->data.series * design->data.steps),
        .states = SSM_NEW(arena, double, k * design->data.samples),
        .normals = SSM_NEW(arena, double, 2 * k),
        .scratch = SSM_NEW(arena, double, ssm_draw_scratch_size(panels, (int)k)),
    };
}

static ssm_gaussians new_gaussians(ssm_arena *arena, const ssm_data *data, size_t k)
{
    const size_t size = k * data->series * data->steps;
    return (ssm_gaussians){SSM_NEW(arena, double, size), SSM_NEW(arena, double, size *k)};
}

static int init_predictor(predictor *p, ssm_arena *arena, const ssm_design *design,
                          const ssm_em *em)
{
    const ssm_data *data = &design->data;
    const int k = em->k;
    const int status =
        ssm_panels_init(&p->panels, arena, data, em->components.mean, em->components.sd);
    if (status != SSM_OK) {
        return status;
    }
    const ssm_gaussians smoothed = new_gaussians(arena, data, k);
    const ssm_gaussians partial = new_gaussians(arena, data, k);
    p->sampler = new_sampler(arena, design, &p->panels, k);
    p->paths = (ssm_paths){smoothed.mean, smoothed.covariance, partial.mean, partial.covariance};
    p->filtered =
        (ssm_filtered){data->steps, new_gaussians(arena, data, k), new_gaussians(arena, data, k)};
    p->mean = SSM_NEW(arena, double, (size_t)k * data->samples);
    p->covariance = SSM_NEW(arena, double, (size_t)ssm_packed(k, 0) * data->samples);
    return ssm_estep_init(&p->estep, arena, data, &p->panels, k, 1);
}

static int prepare(const batch *b, ssm_worker *worker)
{
    const ssm_bootstrap *boot = b->bootstrap;
    const int k = boot->k, genes = boot->fitted.data.genes;
    const size_t padded = ssm_round_up(genes, SSM_PANEL);
    ssm_arena *arena = &worker->arena;
    workspace *w = worker->state = SSM_NEW(arena, workspace, 1);
    double *model = SSM_NEW(arena, double, padded *(k + 1));
    const ssm_components components = {
        .mean = SSM_NEW(arena, double, padded),
        .sd = SSM_NEW(arena, double, padded),
        .noise = boot->prior_scale,
    };
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    for (int gene = 0; gene < genes; gene++) {
        double *own = model + ssm_panel_index(k + 1, gene, 0);
        for (int j = 0; j < k; j++) {
            own[j * SSM_PANEL] = boot->model.H[(size_t)gene * k + j];
        }
        own[k * SSM_PANEL] = sqrt(boot->model.r[gene]);
        components.sd[gene] = 1;
    }
    w->genes = model;
    int status =
        ssm_em_init_from(&w->em, arena, &boot->fitted.data, k, &boot->options, &components, 1);
    if (status == SSM_OK && b->other != NULL) {
        status = init_predictor(&w->predictor, arena, b->other, &w->em);
    }
    if (status != SSM_OK) {
        return status;
    }
    w->sampler = new_sampler(arena, &boot->fitted, &w->em.panels, k);
    return arena->failed ? SSM_ERR_NO_MEMORY : SSM_OK;
}

static void draw_states(const ssm_bootstrap *boot, const sampler *s, ssm_random *stream)
{
    const ssm_data *data = &s->design->data;
    const int k = boot->k;
    double *shared = s->normals, *own = shared + k;
    for (int t = 0; t < data->steps; t++) {
        for (int j = 0; j < k; j++) {
            shared[j] = ssm_random_normal(stream);
        }
        for (int series = 0; series < data->series; series++) {
            double *x = s->path + ((size_t)series * data->steps + t) * k;
            for (int j = 0; j < k; j++) {
                own[j] = ssm_random_normal(stream);
            }
            for (int i = 0; i < k; i++) {
                x[i] = t == 0 ? boot->model.mu[i] : 0;
                for (int j = 0; j < k; j++) {
                    x[i] += boot->own[i * k + j] * own[j] + boot->shared[i * k + j] * shared[j];
                    x[i] += t == 0 ? 0 : boot->model.F[i * k + j] * x[j - k];
                }
            }
        }
    }
    for (int n = 0; n < data->samples; n++) {
        const size_t at = (size_t)data->series_of[n] * data->steps + data->step_of[n];
        for (int j = 0; j < k; j++) {
            s->states[(size_t)j * data->samples + n] = s->path[at * k + j];
        }
    }
}

static void draw_values(const ssm_bootstrap *boot, const workspace *w, const sampler *s,
                        const ssm_panels *panels, ssm_random *stream)
{
    const bool to_fit = s == &w->sampler;
    const ssm_draw draw = {
        .k = boot->k,
        .genes = w->genes,
        .states = s->states,
        .batches = s->design->batches,
        .batch_of = s->design->batch_of,
        .find_mean = to_fit && boot->options.center,
        .find_scale = to_fit,
        .mean = w->em.components.mean,
        .scale = w->em.components.sd,
    };
    draw_states(boot, s, stream);
    SSM_DISPATCH(ssm_draw_panels)(panels, &draw, stream, s->scratch);
}

static void describe_dynamics(const ssm_bootstrap *boot, const ssm_em *em, double *row)
{
    const int k = em->k, square = k * k;
    const double *A = em->estep.sums + ssm_sum_layout(&em->panels, k).information;
    memset(row, 0, sizeof(double) * square);
    for (int gene = 0; gene < em->data.genes; gene++) {
        const double *refitted = em->points[0].genes + ssm_panel_index(k + 1, gene, 0);
        const double *H = boot->model.H + (size_t)gene * k;
        const double weight = em->components.sd[gene] / boot->model.r[gene];
        for (int j = 0; j < k; j++) {
            const double term = weight * refitted[j * SSM_PANEL];
            for (int i = 0; i < k; i++) {
                row[i * k + j] += term * H[i];
            }
        }
    }
    for (int i = 0; i < k; i++) {
        memcpy(row + square + i * k, A + i * ssm_round_up(k, 4), sizeof(double) * k);
    }
    memcpy(row + 2 * square, em->points[0].dynamics, sizeof(double) * square);
}

static int score_predictions(const ssm_em *em, predictor *p, float *row)
{
    const ssm_data *data = &p->sampler.design->data;
    const ssm_point *point = em->points;
    const size_t k = em->k, samples = data->samples;
    ssm_estep_sweep(&p->estep, &(ssm_sweep){.update = SSM_KEEP, .genes = point->genes});
    if (!isfinite(ssm_estep_smooth(&p->estep, point, 0, &p->paths))) {
        return SSM_ERR_NUMERICAL;
    }
    const double *identity = p->estep.initial_precision;
    const int status = ssm_filter(data, em->k, point->dynamics, point->dynamics + k * k, identity,
                                  &p->paths, &p->filtered);
    if (status != SSM_OK) {
        return status;
    }
    const ssm_gaussians predicted = p->filtered.predicted;
    for (size_t n = 0; n < samples; n++) {
        const size_t at = (size_t)data->series_of[n] * data->steps + data->step_of[n];
        for (int i = 0; i < em->k; i++) {
            p->mean[i * samples + n] = predicted.mean[at * k + i];
            for (int j = 0; j <= i; j++) {
                p->covariance[ssm_packed(i, j) * samples + n] =
                    predicted.covariance[(at * k + i) * k + j];
            }
        }
    }
    SSM_DISPATCH(ssm_misfit_panels)(&p->panels, em->k, point->genes, p->mean, p->covariance,
                                    p->sampler.scratch, row);
    return SSM_OK;
}

/* Draws the job's data, and leaves its refit in the workspace. */
static int refit(const batch *b, ssm_worker *worker, ssm_random *stream)
{
    const ssm_bootstrap *boot = b->bootstrap;
    int status = worker->state == NULL ? prepare(b, worker) : SSM_OK;
    if (status != SSM_OK) {
        return status;
    }
    workspace *w = worker->state;
    ssm_summary summary;
    draw_values(boot, w, &w->sampler, &w->em.panels, stream);
    memset(w->em.points[0].genes, 0,
           sizeof(double) * ssm_gene_parameters_size(&w->em.panels, boot->k));
    ssm_point_load(w->em.points, &w->em.panels, boot->k, &boot->model);
    status = ssm_em_run(&w->em, boot->g, worker->monitor, &summary, NULL);
    return status == SSM_OK && !isfinite(summary.objective) ? SSM_ERR_NUMERICAL : status;
}

static int run_dynamics(const void *untyped, int64_t index, ssm_worker *worker)
{
    const batch *b = untyped;
    const ssm_bootstrap *boot = b->bootstrap;
    const int size = 3 * boot->k * boot->k;
    double *row = (double *)b->rows + index * size;
    ssm_random stream = ssm_random_stream(boot->seed, "bootstrap", boot->jobs[index]);
    const int status = refit(b, worker, &stream);
    if (status == SSM_OK) {
        describe_dynamics(boot, &((workspace *)worker->state)->em, row);
    }
    for (int i = 0; status == SSM_ERR_NUMERICAL && i < size; i++) {
        row[i] = NAN;
    }
    return status == SSM_ERR_NUMERICAL ? SSM_OK : status;
}

static int run_predictions(const void *untyped, int64_t index, ssm_worker *worker)
{
    const batch *b = untyped;
    const ssm_bootstrap *boot = b->bootstrap;
    const int genes = boot->fitted.data.genes;
    float *row = (float *)b->rows + index * genes;
    ssm_random stream = ssm_random_stream(boot->seed, "prediction", boot->jobs[index]);
    int status = refit(b, worker, &stream);
    if (status == SSM_OK) {
        workspace *w = worker->state;
        draw_values(boot, w, &w->predictor.sampler, &w->predictor.panels, &stream);
        status = score_predictions(&w->em, &w->predictor, row);
    }
    for (int gene = 0; status == SSM_ERR_NUMERICAL && gene < genes; gene++) {
        row[gene] = NAN;
    }
    return status == SSM_ERR_NUMERICAL ? SSM_OK : status;
}

int ssm_bootstrap_dynamics(const ssm_bootstrap *bootstrap, double *rows, int threads,
                           ssm_monitor *monitor)
{
    const batch b = {bootstrap, NULL, rows};
    return ssm_run_jobs(run_dynamics, &b, bootstrap->count, threads, monitor);
}

int ssm_bootstrap_predictions(const ssm_bootstrap *bootstrap, const ssm_design *other, float *rows,
                              int threads, ssm_monitor *monitor)
{
    const batch b = {bootstrap, other, rows};
    return ssm_run_jobs(run_predictions, &b, bootstrap->count, threads, monitor);
}
