#include "base/jobs.h"

#include "base/status.h"

typedef struct {
    ssm_job run;
    const void *batch;
    int64_t count;
    ssm_monitor *monitor;
    _Atomic int64_t next;
    _Atomic int status;
} queue;

static void work_through(queue *jobs)
{
    ssm_worker worker = {.monitor = jobs->monitor};
    for (int64_t job; jobs->status == SSM_OK && (job = jobs->next++) < jobs->count;) {
        const int status =
            ssm_cancelled(jobs->monitor) ? SSM_ERR_CANCELLED : jobs->run(jobs->batch, job, &worker);
        if (status == SSM_OK) {
            jobs->monitor->done++;
        } else {
            jobs->status = status;
        }
    }
    ssm_arena_free(&worker.arena);
}

int ssm_run_jobs(ssm_job run, const void *batch, int64_t count, int threads, ssm_monitor *monitor)
{
    queue jobs = {.run = run, .batch = batch, .count = count, .monitor = monitor};
    if (threads > 1 && count > 1) {
#pragma omp parallel num_threads(count < threads ? (int)count : threads)
        work_through(&jobs);
    } else {
        work_through(&jobs);
    }
    return jobs.status;
}
