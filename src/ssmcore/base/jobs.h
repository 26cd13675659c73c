/* Runs a batch of independent jobs on OpenMP threads. Every analysis goes through here. */
#ifndef SSM_JOBS_H
#define SSM_JOBS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Shared with a watching thread, which reads `done` and may set `cancelled`. */
typedef struct {
    _Atomic int64_t done;
    _Atomic int64_t cancelled;
} ssm_monitor;

/* What one thread keeps from job to job. */
typedef struct {
    ssm_arena arena; /* released after the thread's last job */
    void *state;     /* the job function's own; NULL at first */
    ssm_monitor *monitor;
} ssm_worker;

/* Its result must depend on `batch` and `job` alone, never on the worker's earlier jobs. */
typedef int (*ssm_job)(const void *batch, int64_t job, ssm_worker *worker);

/* Calls `run` for jobs 0 to count - 1, handed out as threads come free, and stops at an error.
 * With one thread no parallel region is opened, so the jobs may open their own. */
int ssm_run_jobs(ssm_job run, const void *batch, int64_t count, int threads, ssm_monitor *monitor);

/* Long jobs ask between iterations, and return SSM_ERR_CANCELLED. */
static inline bool ssm_cancelled(ssm_monitor *monitor)
{
    return atomic_load_explicit(&monitor->cancelled, memory_order_relaxed) != 0;
}

#endif
