#include "ssm/estep.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

enum {
    MOST_CHUNKS = 32,
    LEAST_CHUNK = SSM_BLOCK / 2 * SSM_PANEL, /* genes */
    LEAST_THREAD_WORK = 200000,              /* multiplications; less is not worth a wake-up */
};

static int count_chunks(int genes)
{
    int chunks = 1;
    while (chunks < MOST_CHUNKS && genes >= 2 * chunks * LEAST_CHUNK) {
        chunks *= 2;
    }
    return chunks;
}

int ssm_estep_useful_threads(const ssm_data *data, int k)
{
    const double work = (double)data->genes * data->samples * k;
    return (int)fmax(1, fmin(count_chunks(data->genes), work / LEAST_THREAD_WORK));
}

int ssm_estep_init(ssm_estep *estep, ssm_arena *arena, const ssm_data *data,
                   const ssm_panels *panels, int k, int threads)
{
    const size_t sums = ssm_sum_layout(panels, k).size, square = (size_t)k * k;
    const size_t samples = data->samples, gaps = ssm_panels_have_gaps(panels);
    const int chunks = count_chunks(data->genes);
    *estep = (ssm_estep){
        .panels = panels,
        .k = k,
        .threads = threads,
        .chunks = chunks,
        .sums = SSM_NEW(arena, double, sums),
        .chunk_sums = SSM_NEW(arena, double, sums *(threads > 1 ? chunks : 1)),
        .scratch = SSM_NEW(arena, double, threads *ssm_sweep_scratch_size(k)),
        .initial_precision = SSM_NEW(arena, double, square),
        .smoother = SSM_DISPATCH(ssm_smoother_new)(arena, data, panels, k),
        .moments =
            {
                .states = SSM_NEW(arena, double, samples *k),
                .scatter = SSM_NEW(arena, double, gaps * samples * ssm_packed_stride(k)),
                .sampled = SSM_NEW(arena, double, square),
                .all = SSM_NEW(arena, double, square),
                .earlier = SSM_NEW(arena, double, square),
                .lagged = SSM_NEW(arena, double, square),
                .first = SSM_NEW(arena, double, k),
            },
    };
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    ssm_identity(k, 1, estep->initial_precision);
    return SSM_OK;
}

static void sweep_chunk(const ssm_estep *estep, const ssm_sweep *sweep, int chunk, int thread,
                        size_t size, double *sums)
{
    const int panels = estep->panels->count;
    memset(sums, 0, sizeof(double) * size);
    SSM_DISPATCH(ssm_sweep_panels)(estep->panels, estep->k, sweep, panels * chunk / estep->chunks,
                                   panels * (chunk + 1) / estep->chunks,
                                   estep->scratch + thread * ssm_sweep_scratch_size(estep->k),
                                   sums);
}

static void add(size_t size, const double *restrict in, double *restrict out)
{
    for (size_t i = 0; i < size; i++) {
        out[i] += in[i];
    }
}

void ssm_estep_sweep(ssm_estep *estep, const ssm_sweep *sweep)
{
    const size_t size =
        sweep->then == SSM_GATHER ? ssm_sum_layout(estep->panels, estep->k).size : SSM_MATRICES;
    if (estep->threads == 1) {
        sweep_chunk(estep, sweep, 0, 0, size, estep->sums);
        for (int chunk = 1; chunk < estep->chunks; chunk++) {
            sweep_chunk(estep, sweep, chunk, 0, size, estep->chunk_sums);
            add(size, estep->chunk_sums, estep->sums);
        }
        return;
    }
#pragma omp parallel num_threads(estep->threads)
    {
        const size_t thread = omp_get_thread_num(), team = omp_get_num_threads();
#pragma omp for schedule(static)
        for (int chunk = 0; chunk < estep->chunks; chunk++) {
            double *sums = chunk == 0 ? estep->sums : estep->chunk_sums + chunk * size;
            sweep_chunk(estep, sweep, chunk, (int)thread, size, sums);
        }
        const size_t from = size / 8 * thread / team * 8, to = size / 8 * (thread + 1) / team * 8;
        for (int chunk = 1; chunk < estep->chunks; chunk++) {
            add(to - from, estep->chunk_sums + chunk * size + from, estep->sums + from);
        }
    }
}

double ssm_estep_smooth(ssm_estep *estep, const ssm_point *point, double shrinkage,
                        const ssm_paths *paths)
{
    const ssm_smoother_input input = {
        .F = point->dynamics,
        .mu = point->dynamics + estep->k * estep->k,
        .initial_precision = estep->initial_precision,
        .shrinkage = shrinkage,
        .sums = estep->sums,
    };
    const double states = SSM_DISPATCH(ssm_smooth)(estep->smoother, &input, &estep->moments, paths);
    return states - estep->sums[SSM_MISFIT] / 2 + estep->panels->constant;
}

ssm_point ssm_point_new(ssm_arena *arena, const ssm_panels *panels, int k)
{
    return (ssm_point){
        .genes = SSM_NEW(arena, double, ssm_gene_parameters_size(panels, k)),
        .dynamics = SSM_NEW(arena, double, (size_t)k *k + k),
    };
}

void ssm_point_load(const ssm_point *point, const ssm_panels *panels, int k,
                    const ssm_parameters *parameters)
{
    for (int gene = 0; gene < panels->genes; gene++) {
        double *own = point->genes + ssm_panel_index(k + 1, gene, 0);
        const double factor = 1 / panels->scale[gene];
        for (int j = 0; j < k; j++) {
            own[j * SSM_PANEL] = parameters->H[(size_t)gene * k + j] * factor;
        }
        own[k * SSM_PANEL] = log(parameters->r[gene] * factor * factor);
    }
    memcpy(point->dynamics, parameters->F, sizeof(double) * k * k);
    memcpy(point->dynamics + k * k, parameters->mu, sizeof(double) * k);
}

void ssm_point_store(const ssm_point *point, const ssm_panels *panels, int k,
                     const ssm_parameters *parameters)
{
    for (int gene = 0; gene < panels->genes; gene++) {
        const double *own = point->genes + ssm_panel_index(k + 1, gene, 0);
        const double scale = panels->scale[gene];
        for (int j = 0; j < k; j++) {
            parameters->H[(size_t)gene * k + j] = own[j * SSM_PANEL] * scale;
        }
        parameters->r[gene] = exp(own[k * SSM_PANEL]) * scale * scale;
    }
    memcpy(parameters->F, point->dynamics, sizeof(double) * k * k);
    memcpy(parameters->mu, point->dynamics + k * k, sizeof(double) * k);
}

int ssm_apply(const ssm_data *data, int k, const ssm_parameters *parameters,
              const double *initial_precision, const ssm_paths *paths, double *loglik)
{
    ssm_arena arena = {0};
    ssm_panels panels;
    ssm_estep estep;
    int status = SSM_ERR_NO_MEMORY;
    double *scale = SSM_NEW(&arena, double, data->genes);
    if (scale == NULL) {
        goto out;
    }
    for (int gene = 0; gene < data->genes; gene++) {
        scale[gene] = sqrt(parameters->r[gene]);
    }
    if ((status = ssm_panels_init(&panels, &arena, data, parameters->mean, scale)) != SSM_OK) {
        goto out;
    }
    const ssm_point point = ssm_point_new(&arena, &panels, k);
    if ((status = ssm_estep_init(&estep, &arena, data, &panels, k, 1)) != SSM_OK) {
        goto out;
    }
    ssm_point_load(&point, &panels, k, parameters);
    memcpy(estep.initial_precision, initial_precision, sizeof(double) * k * k);
    ssm_estep_sweep(&estep, &(ssm_sweep){.update = SSM_KEEP, .genes = point.genes});
    *loglik = ssm_estep_smooth(&estep, &point, 0, paths);
    status = isfinite(*loglik) ? SSM_OK : SSM_ERR_NUMERICAL;
out:
    ssm_arena_free(&arena);
    return status;
}
