#include "arma/fits.h"

#include <math.h>

#include "arma/starts.h"
#include "base/status.h"

typedef struct {
    ssm_arma_points points;
    ssm_arma_series series;
    double costs[SSM_ARMA_GRID];
} workspace;

static workspace *workspace_of(ssm_worker *worker, int samples)
{
    if (worker->state == NULL) {
        workspace *space = SSM_NEW(&worker->arena, workspace, 1);
        double *values = SSM_NEW(&worker->arena, double, samples);
        int *gaps = SSM_NEW(&worker->arena, int, samples);
        if (worker->arena.failed) {
            return NULL;
        }
        space->series = (ssm_arma_series){.values = values, .gaps = gaps};
        worker->state = space;
    }
    return worker->state;
}

static void gather(const ssm_arma_fits *fits, const ssm_arma_job *job, ssm_arma_series *series)
{
    const double *row = fits->values + (size_t)job->gene * fits->samples;
    series->order = job->order;
    series->count = 0;
    for (int sample = 0, last = -1; sample < fits->samples; sample++) {
        if (!isnan(row[sample])) {
            const bool continues = last >= 0 && fits->series_of[sample] == fits->series_of[last];
            series->gaps[series->count] =
                continues ? fits->step_of[sample] - fits->step_of[last] : 0;
            series->values[series->count++] = row[sample];
            last = sample;
        }
    }
}

static int run_fit(const void *batch, int64_t index, ssm_worker *worker)
{
    const ssm_arma_fits *fits = batch;
    workspace *space = workspace_of(worker, fits->samples);
    if (space == NULL) {
        return SSM_ERR_NO_MEMORY;
    }
    gather(fits, &fits->jobs[index], &space->series);
    ssm_arma_minimum minima[SSM_ARMA_STARTS], *best = minima;
    const int count = ssm_arma_starts(&space->series, &space->points, space->costs, minima);
    for (int i = 0; i < count; i++) {
        if (ssm_cancelled(worker->monitor)) {
            return SSM_ERR_CANCELLED;
        }
        ssm_arma_descend(&space->series, &space->points, minima, i);
        best = minima[i].cost < best->cost ? &minima[i] : best;
    }
    ssm_arma_describe(&space->series, &space->points, best, &fits->results[index]);
    return isfinite(best->cost) ? SSM_OK : SSM_ERR_NUMERICAL;
}

int ssm_arma_fits_run(const ssm_arma_fits *fits, int threads, ssm_monitor *monitor)
{
    return ssm_run_jobs(run_fit, fits, fits->count, threads, monitor);
}
