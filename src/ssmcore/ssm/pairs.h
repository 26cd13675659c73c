/* Scans all pairs of genes for those with evidence of an edge, without holding a p x p matrix. */
#ifndef SSM_PAIRS_H
#define SSM_PAIRS_H

#include <string.h>

#include "base/cpu.h"
#include "base/jobs.h"
#include "ssm/panels.h"

/* Squares are counted by level: their leading bits, which cut each octave from 2^-48 to 2^16 into
 * 4,096 parts. The first and the last level also take what lies beyond. */
enum {
    SSM_LEVEL_SHIFT = 40,
    SSM_FIRST_LEVEL = (1023 - 48) << 12,
    SSM_LEVELS = 64 << 12,
};

/* `square` must not be negative. */
static inline int ssm_level(double square)
{
    uint64_t bits;
    memcpy(&bits, &square, sizeof(bits));
    const int level = (int)(bits >> SSM_LEVEL_SHIFT) - SSM_FIRST_LEVEL;
    return level < 0 ? 0 : level < SSM_LEVELS ? level : SSM_LEVELS - 1;
}

/* A genes x genes matrix as two factors, each in panels of `rank` rows. */
typedef struct {
    int rank;
    const double *targets, *sources;
} ssm_factors;

/* A pair's evidence is estimate^2 / variance, or 0 unless the weight has the estimate's sign. */
typedef struct {
    int genes;
    ssm_factors weight, estimate, variance;
} ssm_pairs;

typedef struct {
    int64_t pair;  /* source x genes + target */
    int64_t level; /* of its evidence */
    double weight;
} ssm_edge;

typedef struct {
    int least_evidence, least_size; /* the levels of evidence and of weight^2 that a pair needs */
    int64_t *counts; /* threads x 2 x SSM_LEVELS, from 0: such pairs by evidence, and by size */
    ssm_edge *edges; /* NULL, or room for all such pairs; they come in no fixed order */
} ssm_scan;

/* Leaves out the pairs of a gene with itself. */
int ssm_scan_pairs(const ssm_pairs *pairs, const ssm_scan *scan, int threads, ssm_monitor *monitor);

/* The pairs of one panel of targets and one of sources, a row a target. The kernel stops early,
 * and returns false, if no weight^2 reaches the level `least_size`. */
enum { SSM_TILE = SSM_PANEL * SSM_PANEL };
typedef struct {
    _Alignas(64) double weight[SSM_TILE], estimate[SSM_TILE], variance[SSM_TILE];
    int evidence[SSM_TILE], size[SSM_TILE]; /* levels */
} ssm_tile;

typedef bool ssm_tile_kernel(const ssm_pairs *pairs, int targets, int sources, int least_size,
                             ssm_tile *tile);
SSM_DECLARE_VARIANTS(ssm_tile_kernel, ssm_fill_tile);

#endif
