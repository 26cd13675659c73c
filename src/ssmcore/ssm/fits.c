#include "ssm/fits.h"

#include <string.h>

#include "base/status.h"

/* A fold's error settles long before its objective does. */
#define FOLD_TOL 1e-2

typedef struct {
    const ssm_fits *fits;
    int sweep_threads;
} batch;

typedef struct {
    int fold;
    ssm_em em;
} prepared;

static int prepare(const batch *b, const ssm_fit_job *job, ssm_worker *worker)
{
    prepared *ready = worker->state;
    if (ready != NULL && ready->em.k == job->k && ready->fold == job->fold) {
        return SSM_OK;
    }
    ssm_arena_free(&worker->arena);
    ssm_data data = b->fits->data;
    ssm_options options = b->fits->options;
    worker->state = ready = SSM_NEW(&worker->arena, prepared, 1);
    if (job->fold >= 0) {
        data.values = ssm_hide_fold(&worker->arena, &data, b->fits->seed, job->fold);
        options.tol = fmax(options.tol, FOLD_TOL);
    }
    if (worker->arena.failed) {
        return SSM_ERR_NO_MEMORY;
    }
    ready->fold = job->fold;
    return ssm_em_init(&ready->em, &worker->arena, &data, job->k, &options, b->sweep_threads,
                       worker->monitor);
}

static int run_fit(const void *untyped, int64_t index, ssm_worker *worker)
{
    const ssm_fits *fits = ((const batch *)untyped)->fits;
    const ssm_fit_job *job = &fits->jobs[index];
    const ssm_fit_detail *detail = fits->detail;
    ssm_fit_result *result = &fits->results[index];
    int status = prepare(untyped, job, worker);
    if (status != SSM_OK) {
        return status;
    }
    ssm_em *em = &((prepared *)worker->state)->em;
    ssm_random stream = ssm_random_stream(fits->seed, "restart", job->restart);
    ssm_em_start(em, job->g, job->restart > 0 ? &stream : NULL);
    if (fits->start != NULL) {
        ssm_point_load(em->points, &em->panels, job->k, fits->start);
    }
    status = ssm_em_run(em, job->g, worker->monitor, &result->summary,
                        detail == NULL ? NULL : detail->history);
    if (status != SSM_OK) {
        return status;
    }
    result->error =
        job->fold < 0 ? (ssm_held_out){NAN, NAN} : ssm_held_out_error(em, fits->data.values);
    if (detail != NULL) {
        ssm_em_store(em, &detail->parameters);
        memcpy(detail->scatter, em->estep.moments.sampled, sizeof(double) * job->k * job->k);
    }
    return SSM_OK;
}

int ssm_fits_run(const ssm_fits *fits, int threads, ssm_monitor *monitor)
{
    if (fits->count == 0) {
        return SSM_OK;
    }
    /* Threads take whole jobs, unless sharing each job's genes would keep more of them busy. */
    const int useful = ssm_estep_useful_threads(&fits->data, fits->jobs[0].k);
    const int sharing = useful < threads ? useful : threads;
    const batch b = {fits, sharing > fits->count ? sharing : 1};
    return ssm_run_jobs(run_fit, &b, fits->count, b.sweep_threads > 1 ? 1 : threads, monitor);
}
