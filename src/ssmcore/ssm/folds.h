/* Cross-validation over cells: hide some, fit the rest, and predict the hidden ones. */
#ifndef SSM_FOLDS_H
#define SSM_FOLDS_H

#include <stdint.h>

#include "ssm/em.h"

enum { SSM_FOLDS = 10 };

/* A copy of the values, owned by the arena, with one fold hidden; NULL if the arena fails.
 * A seed's folds are disjoint and share each gene's cells evenly. A gene is spared if hiding
 * would leave it constant or with under 3 values. */
const double *ssm_hide_fold(ssm_arena *arena, const ssm_data *data, uint64_t seed, int fold);

/* Mean squared errors over the hidden cells, in units of each gene's variance; NaN with none. */
typedef struct {
    double model;    /* of the smoothed values */
    double baseline; /* of the genes' means */
} ssm_held_out;

/* After a run on a fold of `values`. */
ssm_held_out ssm_held_out_error(const ssm_em *em, const double *values);

#endif
