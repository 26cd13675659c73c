#include "network/rewiring.h"

#include <string.h>

#include "base/status.h"

enum {
    SWEEPS = 10,         /* swaps that each edge proposes */
    CELLS_AN_EDGE = 32,  /* in a large, sparse graph, so that few of them are shared */
    FEW_CELLS = 1 << 20, /* stay in the cache */
};

/* A hub gets a cell for every target, so only a short row of edges is ever searched. */
static size_t allot_cells(const ssm_graph *graph, ssm_target_cells *of)
{
    size_t total = 0;
    for (int node = 0; node < graph->nodes; node++) {
        const int64_t degree = graph->start[2 * node + 2] - graph->start[2 * node];
        int cells = 1;
        while (degree > 0 && cells < graph->targets &&
               (cells < FEW_CELLS / graph->nodes || cells < degree * CELLS_AN_EDGE)) {
            cells *= 2;
        }
        of[node] = (ssm_target_cells){total, cells - 1, cells >= graph->targets};
        total += cells;
    }
    return total;
}

ssm_rewiring ssm_rewiring_new(ssm_arena *arena, const ssm_graph *graph)
{
    ssm_rewiring r = {
        .original = graph,
        .graph = *graph,
        .target = SSM_NEW(arena, int, graph->edges),
        .source = SSM_NEW(arena, int, graph->edges),
        .by_sign = SSM_NEW(arena, int, graph->edges),
        .of = SSM_NEW(arena, ssm_target_cells, graph->nodes),
    };
    r.cells = arena->failed ? 0 : allot_cells(graph, r.of);
    r.taken = SSM_NEW(arena, uint8_t, r.cells);
    r.graph.target = r.target;
    for (int row = 0, negatives = 0; row < 2 * graph->nodes && !arena->failed; row++) {
        for (int e = graph->start[row]; e < graph->start[row + 1]; e++) {
            r.source[e] = row / 2;
            r.by_sign[row % 2 ? graph->edges - ++negatives : r.positives++] = e;
        }
    }
    return r;
}

static uint8_t *cell(const ssm_rewiring *r, int source, int target)
{
    return r->taken + r->of[source].first + (target & r->of[source].mask);
}

static bool has_edge(const ssm_rewiring *r, int source, int target)
{
    int found = *cell(r, source, target);
    if (!r->of[source].exact && found) {
        found = 0;
        for (int e = r->graph.start[2 * source]; e < r->graph.start[2 * source + 2]; e++) {
            found |= r->target[e] == target;
        }
    }
    return found;
}

/* A refused swap still counts as a step: that is what makes all graphs equally likely. */
static void sweep(ssm_rewiring r, const int *edges, int count, ssm_random *shared)
{
    ssm_random stream = *shared;
    for (int i = 0; i < count; i++) {
        const int e = edges[i], f = edges[ssm_random_below(&stream, count)];
        const int a = r.source[e], b = r.target[e], c = r.source[f], d = r.target[f];
        /* Whether a swap is allowed cannot be predicted, so it is applied without a branch. */
        const int allowed = (a != d) & (c != b) & !has_edge(&r, a, d) & !has_edge(&r, c, b);
        *cell(&r, a, b) -= allowed;
        *cell(&r, c, d) -= allowed;
        *cell(&r, a, d) += allowed;
        *cell(&r, c, b) += allowed;
        r.target[e] = b + allowed * (d - b);
        r.target[f] = d + allowed * (b - d);
    }
    *shared = stream;
}

int ssm_rewire(const ssm_rewiring *r, ssm_random stream, ssm_monitor *monitor)
{
    const int edges = r->graph.edges;
    memcpy(r->target, r->original->target, sizeof(int) * edges);
    memset(r->taken, 0, r->cells);
    for (int e = 0; e < edges; e++) {
        ++*cell(r, r->source[e], r->target[e]);
    }
    for (int done = 0; done < SWEEPS; done++) {
        if (ssm_cancelled(monitor)) {
            return SSM_ERR_CANCELLED;
        }
        sweep(*r, r->by_sign, r->positives, &stream);
        sweep(*r, r->by_sign + r->positives, edges - r->positives, &stream);
    }
    return SSM_OK;
}
