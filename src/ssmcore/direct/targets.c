#include "direct/targets.h"

typedef struct {
    const ssm_targets *batch;
    const int64_t *targets;
    double *rows;
} request;

static int run_target(const void *untyped, int64_t job, ssm_worker *worker)
{
    const request *asked = untyped;
    const ssm_targets *batch = asked->batch;
    ssm_target_row row = {.probability = asked->rows + job * ssm_target_width(batch)};
    row.weight = row.probability + batch->regulators;
    row.count = row.weight + batch->regulators;
    row.square = row.count + batch->kinds;
    row.setting = row.square + batch->kinds;
    row.level = row.setting + ssm_grid_start(batch, SSM_SETTINGS);
    row.disagreement = row.level + batch->samples;
    return SSM_DISPATCH(ssm_sample_target)(batch, asked->targets[job], row, worker);
}

int ssm_targets_run(const ssm_targets *batch, int64_t count, const int64_t *targets, double *rows,
                    int threads, ssm_monitor *monitor)
{
    const request asked = {batch, targets, rows};
    return ssm_run_jobs(run_target, &asked, count, threads, monitor);
}
