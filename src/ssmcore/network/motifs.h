/* The batch that counts feed-forward loops in a graph and in its rewired copies. */
#ifndef SSM_MOTIFS_H
#define SSM_MOTIFS_H

#include "base/jobs.h"
#include "network/loops.h"

typedef struct {
    ssm_graph graph;
    uint64_t seed;
    int64_t count;
    const int64_t *jobs; /* 0 is the graph itself, and any other number a rewired copy */
    int64_t *counts;     /* count x SSM_LOOP_PATTERNS */
} ssm_motifs;

int ssm_motifs_run(const ssm_motifs *motifs, int threads, ssm_monitor *monitor);

/* Writes the edges x -> y, y -> z and x -> z of every loop to `loops`, which must have room. */
int ssm_list_loops(const ssm_graph *graph, int *loops);

#endif
