/* Feed-forward loops: three nodes with the edges x -> y, y -> z and x -> z. */
#ifndef SSM_LOOPS_H
#define SSM_LOOPS_H

#include <stdint.h>

#include "base/cpu.h"
#include "network/graph.h"

/* A loop's pattern is 4 [x -> y is negative] + 2 [y -> z is] + [x -> z is]. */
enum { SSM_LOOP_PATTERNS = 8 };

/* Room to hold each row as a bit set without its empty words. */
typedef struct {
    int *start;      /* 2 nodes + 1: each row's first word */
    int *place;      /* edges: a word's place in the whole set */
    uint64_t *bits;  /* edges */
    uint64_t *whole; /* 2 (targets / 64 + 1): one node's two rows in full; zero between calls */
} ssm_bit_rows;

typedef void ssm_count_loops_kernel(const ssm_graph *graph, const ssm_bit_rows *rows,
                                    int64_t counts[SSM_LOOP_PATTERNS]);
SSM_DECLARE_VARIANTS(ssm_count_loops_kernel, ssm_count_loops);

#endif
