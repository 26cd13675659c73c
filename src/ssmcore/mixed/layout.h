/* The observed rows of a design, arranged so that alike subjects share their work.
 *
 * Subjects with the same group, times and Z form a pattern, which has one covariance matrix. Those
 * of a pattern that also have the same X form a block, which stores X once, by sparse columns. */
#ifndef SSM_MIXED_LAYOUT_H
#define SSM_MIXED_LAYOUT_H

#include "base/arena.h"
#include "mixed/structure.h"

/* Rows are sorted by subject, and then by time. */
typedef struct {
    int subjects, columns, width;
    const int *first;    /* subjects + 1: each one's first row */
    const int *group;    /* subjects */
    const int *level;    /* rows */
    const double *time;  /* for each level */
    const int *column;   /* rows x width: the columns of X's entries, or -1 */
    const double *entry; /* rows x width */
    const double *z;     /* rows x the structure's `random` */
} ssm_mixed_design;

typedef struct {
    int count;         /* subjects */
    int columns;       /* those that are not zero */
    const int *column; /* columns, ascending */
    const int *first;  /* columns + 1: each one's first entry */
    const int *visit;  /* for each entry */
    const double *entry;
} ssm_block;

typedef struct {
    ssm_visits visits;
    int group, count, blocks;
    const ssm_block *block;
    int offset; /* of its count x n values */
} ssm_pattern;

typedef struct {
    int values, subjects, columns, patterns;
    int longest, fullest; /* the largest n, and the largest count x n */
    ssm_pattern *pattern;
    int *row; /* values: the design's row for each */
} ssm_mixed_layout;

/* Leaves out the rows where y is NaN. The layout lives in the arena, and borrows `time`. */
int ssm_mixed_lay_out(ssm_mixed_layout *layout, ssm_arena *arena, const ssm_mixed_design *design,
                      const ssm_structure *s, const double *y);

/* The lower triangle of out (p x p) += the sum of X' T X over a pattern. Scratch holds n. */
void ssm_add_sandwich(const ssm_pattern *pattern, int p, const double *T, double *scratch,
                      double *out);

/* out (n x n) = the sum of X C X' over a pattern. Scratch holds n. */
void ssm_leverages(const ssm_pattern *pattern, int p, const double *C, double *scratch,
                   double *out);

/* out (p) += the sum of X' v over a pattern, where `values` is count x n. Scratch holds n. */
void ssm_add_scores(const ssm_pattern *pattern, const double *values, double *scratch, double *out);

/* out = y - X beta, both count x n. Scratch holds n. */
void ssm_residuals(const ssm_pattern *pattern, const double *y, const double *beta, double *scratch,
                   double *out);

#endif
