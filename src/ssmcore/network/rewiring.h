/* Random graphs in which every node keeps its positive and negative in- and out-degrees. */
#ifndef SSM_REWIRING_H
#define SSM_REWIRING_H

#include "base/jobs.h"
#include "base/random.h"
#include "network/graph.h"

/* A source's cells, each counting those of its targets that are the same under `mask`. */
typedef struct {
    size_t first;
    int mask;
    bool exact; /* no two targets share a cell */
} ssm_target_cells;

typedef struct {
    const ssm_graph *original;
    ssm_graph graph; /* the last random one */
    int *target;     /* its targets */
    int *source;     /* edges */
    int *by_sign;    /* edges: the positive ones, then the negative ones */
    int positives;
    ssm_target_cells *of; /* nodes */
    uint8_t *taken;       /* all their cells */
    size_t cells;
} ssm_rewiring;

/* `graph` must outlive it. The caller checks the arena. */
ssm_rewiring ssm_rewiring_new(ssm_arena *arena, const ssm_graph *graph);

/* Makes rewiring->graph from the original, by swapping the targets of edges of one sign. */
int ssm_rewire(const ssm_rewiring *rewiring, ssm_random stream, ssm_monitor *monitor);

#endif
