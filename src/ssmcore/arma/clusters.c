#include "arma/clusters.h"

#include <string.h>

#include "arma/nearest.h"
#include "base/random.h"
#include "base/status.h"

#define TOLERANCE 1e-4 /* stop when the scatter falls by less than this share */

typedef struct {
    const ssm_arma_clusters *task;
    ssm_arma_cloud cloud;
} batch;

typedef struct {
    double *centres, *sums, *nearest, *squares, *weights;
    int *sizes;
} workspace;

/* Each centre is a point, drawn in proportion to its squared distance from those before. */
static void draw_centres(const batch *b, ssm_random *stream, const workspace *w)
{
    const int count = b->task->count, dimensions = b->task->dimensions;
    double total = count;
    for (int centre = 0; centre < b->task->clusters; centre++) {
        double left = total * ssm_random_uniform(stream), *drawn = w->centres + centre * dimensions;
        size_t point = 0;
        while (point + 1 < (size_t)count && (left -= centre == 0 ? 1 : w->weights[point]) >= 0) {
            point++;
        }
        memcpy(drawn, b->task->points + point * dimensions, sizeof(double) * dimensions);
        SSM_DISPATCH(ssm_arma_nearest)(&b->cloud, 1, drawn, w->nearest, w->squares);
        total = 0;
        for (int i = 0; i < count; i++) {
            const bool closer = centre == 0 || w->squares[i] < w->weights[i];
            total += w->weights[i] = closer ? w->squares[i] : w->weights[i];
        }
    }
}

/* Labels each point by its nearest centre, moves the centres to their means, and returns the
 * scatter before the move. */
static double iterate(const batch *b, const workspace *w, int *labels)
{
    const int clusters = b->task->clusters, dimensions = b->task->dimensions;
    SSM_DISPATCH(ssm_arma_nearest)(&b->cloud, clusters, w->centres, w->nearest, w->squares);
    memset(w->sums, 0, sizeof(double) * clusters * dimensions);
    memset(w->sizes, 0, sizeof(int) * clusters);
    double scatter = 0;
    for (size_t i = 0; i < (size_t)b->task->count; i++) {
        const int label = labels[i] = (int)w->nearest[i];
        w->sizes[label]++;
        scatter += w->squares[i];
        for (int j = 0; j < dimensions; j++) {
            w->sums[label * dimensions + j] += b->task->points[i * dimensions + j];
        }
    }
    for (int i = 0; i < clusters * dimensions; i++) {
        const int size = w->sizes[i / dimensions];
        w->centres[i] = size > 0 ? w->sums[i] / size : w->centres[i];
    }
    return scatter;
}

static int run_restart(const void *untyped, int64_t restart, ssm_worker *worker)
{
    const batch *b = untyped;
    const ssm_arma_clusters *task = b->task;
    ssm_arena *arena = &worker->arena;
    ssm_arena_free(arena);
    const workspace w = {
        .centres = SSM_NEW(arena, double, (size_t)task->clusters * task->dimensions),
        .sums = SSM_NEW(arena, double, (size_t)task->clusters * task->dimensions),
        .nearest = SSM_NEW(arena, double, b->cloud.stride),
        .squares = SSM_NEW(arena, double, b->cloud.stride),
        .weights = SSM_NEW(arena, double, task->count),
        .sizes = SSM_NEW(arena, int, task->clusters),
    };
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    ssm_random stream = ssm_random_stream(task->seed, "clusters", restart);
    draw_centres(b, &stream, &w);
    double before, scatter = INFINITY;
    do {
        if (ssm_cancelled(worker->monitor)) {
            return SSM_ERR_CANCELLED;
        }
        before = scatter;
        scatter = iterate(b, &w, task->labels + restart * task->count);
    } while (scatter < (1 - TOLERANCE) * before);
    task->scatter[restart] = scatter;
    return SSM_OK;
}

int ssm_arma_clusters_run(const ssm_arma_clusters *task, int threads, ssm_monitor *monitor)
{
    enum { BLOCK = SSM_ARMA_BLOCK };
    const int dimensions = task->dimensions, stride = (task->count + BLOCK - 1) / BLOCK * BLOCK;
    ssm_arena arena = {0};
    double *coordinates = SSM_NEW(&arena, double, (size_t)stride *dimensions);
    if (arena.failed) {
        return SSM_ERR_NO_MEMORY;
    }
    for (size_t i = 0; i < (size_t)task->count; i++) {
        for (int j = 0; j < dimensions; j++) {
            coordinates[(i / BLOCK * dimensions + j) * BLOCK + i % BLOCK] =
                task->points[i * dimensions + j];
        }
    }
    const batch b = {task, {dimensions, stride, coordinates}};
    const int status = ssm_run_jobs(run_restart, &b, task->restarts, threads, monitor);
    ssm_arena_free(&arena);
    return status;
}
