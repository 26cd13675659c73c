/* The prior of a concentration: an AR(1) of variance 1, with correlation gamma^gap over a gap. */
#ifndef SSM_TFA_CHAIN_H
#define SSM_TFA_CHAIN_H

#include "base/arena.h"
#include "tfa/data.h"

/* Gamma is 0, 0.01, ..., 0.99, so uneven gaps cost no powers or logarithms in the fit. */
enum { SSM_TFA_CHAINS = 100 };

/* The precision matrix, which is tridiagonal. */
typedef struct {
    int times;
    double *diagonal, *below; /* below[t] joins t to t - 1 */
    double log_det;           /* of the covariance */
} ssm_tfa_chain;

/* A posterior over one concentration; lag[t] = Cov(c_t, c_t-1). */
typedef struct {
    double *mean, *variance, *lag;
} ssm_tfa_curve;

/* A chain for each gamma. Check the arena afterwards. */
ssm_tfa_chain *ssm_tfa_chains(ssm_arena *arena, const ssm_tfa_data *data);

/* A curve for each factor, with padded rows. Check the arena afterwards. */
ssm_tfa_curve *ssm_tfa_curves(ssm_arena *arena, const ssm_tfa_data *data);

/* The mean of c' precision c. */
double ssm_tfa_roughness(const ssm_tfa_chain *chain, const ssm_tfa_curve *c);

/* Sets c to the posterior whose precision has `precision` added to its diagonal, and whose
 * precision times mean is `pull`. Returns the log determinant of its covariance. */
double ssm_tfa_chain_posterior(const ssm_tfa_chain *chain, const double *precision,
                               const double *pull, const ssm_tfa_curve *c);

#endif
