/* The Kalman smoother of the gene-specific model, with a gene in each vector lane.
 *
 * The activities of all of a gene's links sum to level + z, where z is a scalar AR(1) with the
 * gene's own variance. So a gene costs the same however many factors bind it. */
#ifndef SSM_TFA_PROFILES_H
#define SSM_TFA_PROFILES_H

#include "base/cpu.h"
#include "base/jobs.h"
#include "tfa/cells.h"

enum { SSM_TFA_PROFILES_A_JOB = 256 };

typedef struct {
    double level, variance;
    /* Results: the gene's part of -2 log-likelihood, its derivatives (rho = exp(-rate gap)), and
     * the expected misfit2 of cells.h. */
    double cost, by_level, by_variance, by_rate, misfit2;
} ssm_tfa_gene;

typedef struct {
    const ssm_tfa_cells *cells;
    const double *rho; /* the correlation of z with the time before; rho[0] = 0 */
    ssm_tfa_gene *genes;
    /* genes x times, or all NULL: the posterior of z. Cov(z_t, z_u) = gain_t Cov(z_t+1, z_u). */
    double *mean, *variance, *gain;
} ssm_tfa_profiles;

/* An ssm_job of a batch of type ssm_tfa_profiles. */
typedef int ssm_tfa_smooth_function(const void *batch, int64_t job, ssm_worker *worker);
SSM_DECLARE_VARIANTS(ssm_tfa_smooth_function, ssm_tfa_smooth);

#endif
