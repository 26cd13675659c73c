/* One pass over the genes: update their parameters and, while their data is in cache, gather
 * the sums that the next E-step needs.
 *
 * The genes' parameters are panels of k + 1 rows: the k loadings, then log r. */
#ifndef SSM_SWEEP_H
#define SSM_SWEEP_H

#include "base/cpu.h"
#include "ssm/panels.h"

#define SSM_NOISE_FLOOR 1e-8 /* the least r, as a share of the gene's variance */

/* SQUAREM's point beyond three successive iterates; a length of 1 gives the third. */
#define SSM_SQUAREM(a, b, c, length)                                                               \
    ((a) + (length) * (2 * ((b) - (a)) + (length) * ((c) - 2 * (b) + (a))))

enum { SSM_BLOCK = 12 }; /* the most panels that are updated before they are gathered */

/* What the M-step regresses each gene on. */
typedef struct {
    const double *states;  /* samples x k: E[x] */
    const double *scatter; /* samples x packed: E[x x']; read only where there are gaps */
    const double *total;   /* k x k: the sum of E[x x'] over the samples */
    const double *inverse; /* k x k: its inverse */
    const double *basis;   /* k x k: the loadings are multiplied by this */
} ssm_regression;

typedef struct {
    enum { SSM_KEEP, SSM_MAXIMISE, SSM_EXTRAPOLATE } update;
    enum { SSM_GATHER, SSM_MEASURE } then;
    double *genes; /* the parameters to update */
    double prior_df, prior_scale;
    ssm_regression regression; /* for SSM_MAXIMISE */
    /* For SSM_EXTRAPOLATE and SSM_MEASURE: three successive EM iterates, and SQUAREM's step. */
    const double *iterates[3];
    double length;
} ssm_sweep;

/* A sweep adds to one array of doubles: these four sums, then the matrices below. */
enum {
    SSM_MISFIT,    /* n log r + y'y / r */
    SSM_PENALTY,   /* log r + s / r */
    SSM_CHANGE,    /* the iterates' squared first differences */
    SSM_CURVATURE, /* their squared second differences */
    SSM_MATRICES = 8
};

typedef struct {
    size_t evidence;    /* k x rows: b = H' R^-1 y for each sample */
    size_t information; /* k x (k rounded up to 4): A = H' R^-1 H */
    size_t lost;        /* samples x packed: the part of A from a sample's missing genes */
    size_t size;
} ssm_sum_offsets;

static inline ssm_sum_offsets ssm_sum_layout(const ssm_panels *data, int k)
{
    ssm_sum_offsets at = {.evidence = SSM_MATRICES};
    at.information = at.evidence + ssm_round_up(k * data->rows, 8);
    at.lost = at.information + ssm_round_up(k * ssm_round_up(k, 4), 8);
    at.size =
        at.lost + (ssm_panels_have_gaps(data) ? (size_t)data->samples * ssm_packed_stride(k) : 0);
    return at;
}

/* The products read rows four at a time, so three spare ones follow the last panel. */
static inline size_t ssm_gene_parameters_size(const ssm_panels *data, int k)
{
    return ((size_t)data->count * (k + 1) + 3) * SSM_PANEL;
}

static inline size_t ssm_sweep_scratch_size(int k)
{
    return (size_t)SSM_PANEL * ((SSM_BLOCK + 2) * k + 2 * ssm_packed_stride(k));
}

/* Sweeps the panels from `first` up to `end`. */
typedef void ssm_sweep_kernel(const ssm_panels *data, int k, const ssm_sweep *sweep, int first,
                              int end, double *scratch, double *sums);
SSM_DECLARE_VARIANTS(ssm_sweep_kernel, ssm_sweep_panels);

#endif
