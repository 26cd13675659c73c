#include "network/loops.h"

#include <string.h>

static void pack(const ssm_graph *graph, const ssm_bit_rows *rows)
{
    int words = 0;
    for (int row = 0; row < 2 * graph->nodes; row++) {
        rows->start[row] = words;
        for (int e = graph->start[row]; e < graph->start[row + 1]; e++) {
            const int place = graph->target[e] / 64;
            rows->place[words] = place;
            words += rows->whole[place] == 0;
            rows->whole[place] |= UINT64_C(1) << graph->target[e] % 64;
        }
        for (int w = rows->start[row]; w < words; w++) {
            rows->bits[w] = rows->whole[rows->place[w]];
            rows->whole[rows->place[w]] = 0;
        }
    }
    rows->start[2 * graph->nodes] = words;
}

/* Copies x's rows into `whole`, interleaved, or takes them out again. */
static void toggle(const ssm_bit_rows *rows, int x)
{
    for (int sign = 0; sign < 2; sign++) {
        for (int w = rows->start[2 * x + sign]; w < rows->start[2 * x + sign + 1]; w++) {
            rows->whole[2 * rows->place[w] + sign] ^= rows->bits[w];
        }
    }
}

/* The loops on an edge x -> y are the targets that x and y share, found 64 at a time. */
void SSM_VARIANT(ssm_count_loops)(const ssm_graph *graph, const ssm_bit_rows *rows,
                                  int64_t counts[SSM_LOOP_PATTERNS])
{
    int64_t sums[SSM_LOOP_PATTERNS] = {0}; /* `counts` is next to other threads' */
    pack(graph, rows);
    for (int x = 0; x < graph->nodes; x++) {
        toggle(rows, x);
        for (int xy = 0; xy < 2; xy++) {
            for (int e = graph->start[2 * x + xy]; e < graph->start[2 * x + xy + 1]; e++) {
                for (int yz = 0; yz < 2; yz++) {
                    const int row = 2 * graph->target[e] + yz;
                    int64_t positive = 0, negative = 0;
                    for (int w = rows->start[row]; w < rows->start[row + 1]; w++) {
                        const uint64_t *of_x = rows->whole + 2 * rows->place[w];
                        positive += __builtin_popcountll(rows->bits[w] & of_x[0]);
                        negative += __builtin_popcountll(rows->bits[w] & of_x[1]);
                    }
                    sums[4 * xy + 2 * yz] += positive;
                    sums[4 * xy + 2 * yz + 1] += negative;
                }
            }
        }
        toggle(rows, x);
    }
    memcpy(counts, sums, sizeof sums);
}
