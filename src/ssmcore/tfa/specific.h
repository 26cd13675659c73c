/* The gene-specific model: every link has an activity, an AR(1) about mu with covariance Sigma.
 *
 * Sigma = diag(d^2) + sum w w', with one w for each set of factors that binds some gene. So it is
 * positive definite, and zero for factors that share no target. The parameters are, in order:
 * log(-log gamma), log noise, mu, d and every w. */
#ifndef SSM_TFA_SPECIFIC_H
#define SSM_TFA_SPECIFIC_H

#include "base/jobs.h"
#include "tfa/data.h"
#include "tfa/lbfgs.h"

typedef struct {
    ssm_tfa_data data;
    ssm_tfa_links sets; /* a "gene" for each w; it has no weights */
} ssm_tfa_specific;

typedef struct {
    double gamma, noise, loglik;
    double *gradient;        /* of the cost: -2 log-likelihood + sum w'w, from w ~ N(0, I) */
    double *covariance;      /* Sigma */
    double *mean, *variance; /* genes x times: the posterior of z = x'(activity - mu) */
    /* For each link: activity = mu + slope z, with a further variance `rest`; and the largest
     * change between two times, in standard deviations. */
    double *slope, *rest, *score;
} ssm_tfa_posterior;

/* Minimises the cost from `parameters`: first without the w, and then over all. */
int ssm_tfa_specific_fit(const ssm_tfa_specific *model, const double *curvature, double tol,
                         int max_iter, double *parameters, ssm_lbfgs_result *result, int threads,
                         ssm_monitor *monitor);

int ssm_tfa_specific_posterior(const ssm_tfa_specific *model, const double *parameters,
                               ssm_tfa_posterior *out);

#endif
