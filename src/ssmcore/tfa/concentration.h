/* The concentration model, y_nt = level_n + sum_j x_nj b_nj c_jt + noise, by variational EM.
 *
 * The search treats every curve c_j and every strength b_nj as independent, so a round costs
 * links x times. The best fit is then refined with all curves joint, and each gene's strengths
 * joint, which gives factors with shared targets their proper error bars. */
#ifndef SSM_TFA_CONCENTRATION_H
#define SSM_TFA_CONCENTRATION_H

#include <math.h>

#include "base/cpu.h"
#include "base/jobs.h"
#include "tfa/data.h"

typedef struct {
    double bound, iterations, converged;
    double noise, spread; /* the variances of the noise and of the strengths' prior */
} ssm_tfa_summary;

typedef struct {
    ssm_tfa_summary *summary;
    double *gamma;                        /* for each factor */
    double *curve;                        /* factors x times */
    double *strength, *strength_variance; /* for each link */
    double *level;                        /* for each gene */
} ssm_tfa_estimate;

typedef struct {
    int restart;
    int fold; /* whose genes are left out; -1 for none */
    ssm_tfa_estimate estimate;
    double *history; /* the bound after each round; or NULL */
} ssm_tfa_fit_job;

typedef struct {
    ssm_tfa_data data;
    const int *fold_of; /* for each gene */
    bool has_levels;
    double tol; /* the gain in a round, for each value, at which to stop */
    int max_iter;
    uint64_t seed;
    int64_t count;
    const ssm_tfa_fit_job *jobs;
} ssm_tfa_fits;

/* Updates the joint curves and then the joint strengths, once, from an estimate whose variances
 * and gammas stay fixed. The estimate's curves are not read. */
int ssm_tfa_refine(const ssm_tfa_data *data, bool has_levels, const ssm_tfa_estimate *estimate,
                   double *curve_variance, ssm_monitor *monitor);

/* An ssm_job of a batch of type ssm_tfa_fits. */
typedef int ssm_tfa_search_function(const void *batch, int64_t job, ssm_worker *worker);
SSM_DECLARE_VARIANTS(ssm_tfa_search_function, ssm_tfa_search);

static inline int ssm_tfa_fits_run(const ssm_tfa_fits *fits, int threads, ssm_monitor *monitor)
{
    return ssm_run_jobs(SSM_DISPATCH(ssm_tfa_search), fits, fits->count, threads, monitor);
}

/* Twice the divergence of N(mean, variance) from the prior N(0, 1). */
static inline double ssm_tfa_level_cost(double mean, double variance)
{
    return mean * mean + variance - 1 - log(variance);
}

#endif
