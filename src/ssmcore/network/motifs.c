#include "network/motifs.h"

#include "base/status.h"
#include "network/rewiring.h"

typedef struct {
    ssm_bit_rows rows;
    ssm_rewiring rewiring;
} prepared;

static int prepare(const ssm_graph *graph, ssm_worker *worker)
{
    ssm_arena *arena = &worker->arena;
    prepared *ready = worker->state = SSM_NEW(arena, prepared, 1);
    if (ready != NULL) {
        ready->rows = (ssm_bit_rows){
            .start = SSM_NEW(arena, int, 2 * graph->nodes + 1),
            .place = SSM_NEW(arena, int, graph->edges),
            .bits = SSM_NEW(arena, uint64_t, graph->edges),
            .whole = SSM_NEW(arena, uint64_t, 2 * (graph->targets / 64 + 1)),
        };
        ready->rewiring = ssm_rewiring_new(arena, graph);
    }
    return arena->failed ? SSM_ERR_NO_MEMORY : SSM_OK;
}

static int run_count(const void *batch, int64_t index, ssm_worker *worker)
{
    const ssm_motifs *motifs = batch;
    const int64_t job = motifs->jobs[index];
    int status = worker->state == NULL ? prepare(&motifs->graph, worker) : SSM_OK;
    const prepared *ready = worker->state;
    if (status == SSM_OK && job > 0) {
        const ssm_random stream = ssm_random_stream(motifs->seed, "rewiring", job);
        status = ssm_rewire(&ready->rewiring, stream, worker->monitor);
    }
    if (status == SSM_OK) {
        const ssm_graph *graph = job > 0 ? &ready->rewiring.graph : &motifs->graph;
        int64_t *counts = motifs->counts + index * SSM_LOOP_PATTERNS;
        SSM_DISPATCH(ssm_count_loops)(graph, &ready->rows, counts);
    }
    return status;
}

int ssm_motifs_run(const ssm_motifs *motifs, int threads, ssm_monitor *monitor)
{
    return ssm_run_jobs(run_count, motifs, motifs->count, threads, monitor);
}

int ssm_list_loops(const ssm_graph *graph, int *loops)
{
    ssm_arena arena = {0};
    int *after = SSM_NEW(&arena, int, graph->nodes); /* 1 + the last edge seen into each node */
    if (after == NULL) {
        return SSM_ERR_NO_MEMORY;
    }
    for (int x = 0; x < graph->nodes; x++) {
        const int first = graph->start[2 * x], end = graph->start[2 * x + 2];
        for (int xz = first; xz < end; xz++) {
            after[graph->target[xz]] = xz + 1;
        }
        for (int xy = first; xy < end; xy++) {
            const int y = graph->target[xy];
            for (int yz = graph->start[2 * y]; yz < graph->start[2 * y + 2]; yz++) {
                const int xz = after[graph->target[yz]] - 1;
                if (xz >= first) {
                    *loops++ = xy;
                    *loops++ = yz;
                    *loops++ = xz;
                }
            }
        }
    }
    ssm_arena_free(&arena);
    return SSM_OK;
}
