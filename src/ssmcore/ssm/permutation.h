/* The permutation test as a batch of jobs: each shuffles every gene's values, and fits them. */
#ifndef SSM_PERMUTATION_H
#define SSM_PERMUTATION_H

#include "ssm/em.h"
#include "ssm/pairs.h"

enum { SSM_BIN_LEVELS = 512, SSM_BINS = SSM_LEVELS / SSM_BIN_LEVELS };

typedef struct {
    ssm_data data;
    ssm_options options;
    int k;
    double g; /* NaN where F is free */
    uint64_t seed;
    int64_t count;
    const int64_t *jobs;
} ssm_permutations;

/* Shuffled genes are alike, so their pairs share one null. A job's row is 2 x SSM_BINS: it counts
 * Psi^2 by bins of levels, for a sample of the pairs and for the genes' effects on themselves.
 * It counts nothing if the fit failed. */
int ssm_permute(const ssm_permutations *permutations, int32_t *rows, int threads,
                ssm_monitor *monitor);

#endif
