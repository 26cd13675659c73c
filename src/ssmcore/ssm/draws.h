/* The passes over the genes that a bootstrap adds to the EM's: drawing values, and scoring them. */
#ifndef SSM_DRAWS_H
#define SSM_DRAWS_H

#include "base/cpu.h"
#include "base/random.h"
#include "ssm/panels.h"

typedef struct {
    int k;
    const double *genes;  /* panels of k + 1 rows: the loadings, then the noise's sd */
    const double *states; /* k x samples */
    int batches;          /* if not 0, each batch is centred, and `mean` is not taken off */
    const int *batch_of;
    bool find_mean, find_scale; /* whether these are set from the values, or given */
    double *mean, *scale;       /* genes, padded to whole panels */
} ssm_draw;

static inline size_t ssm_draw_scratch_size(const ssm_panels *panels, int k)
{
    return (size_t)SSM_PANEL * (3 * panels->rows + ssm_packed(k, 0));
}

/* Replaces the panels' values by (H x + noise - mean) / scale, and keeps their gaps. */
typedef void ssm_draw_kernel(const ssm_panels *panels, const ssm_draw *draw, ssm_random *stream,
                             double *scratch);
SSM_DECLARE_VARIANTS(ssm_draw_kernel, ssm_draw_panels);

/* Each gene's sum of squared standardised errors, if sample n's states were predicted to have
 * mean[.][n] and the packed covariance[.][n]. `genes` is as in sweep.h. */
typedef void ssm_misfit_kernel(const ssm_panels *panels, int k, const double *genes,
                               const double *mean, const double *covariance, double *scratch,
                               float *misfit);
SSM_DECLARE_VARIANTS(ssm_misfit_kernel, ssm_misfit_panels);

#endif
