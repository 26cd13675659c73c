/* Finds the covariance parameters, by average-information and then Newton steps.
 *
 * A point holds the parameters, but for D, whose place is taken by a lower triangular L with
 * D = L L'. Steps are straight in log variances, logits of correlations and L. The overall scale
 * of V is solved exactly at every point. */
#ifndef SSM_MIXED_SEARCH_H
#define SSM_MIXED_SEARCH_H

#include "base/jobs.h"
#include "mixed/likelihood.h"

typedef enum {
    SSM_CONVERGED,
    SSM_NOT_CONVERGED,
    SSM_SINGULAR,   /* the likelihood grows without limit as V becomes singular */
    SSM_INDEFINITE, /* MIVQUE0's V */
    SSM_TOO_FEW,    /* no more values than fixed effects */
    SSM_ALIASED,    /* X lacks full rank */
    SSM_CONSTANT,   /* X beta fits y exactly */
} ssm_outcome;

typedef enum { SSM_FREE, SSM_ON_BOUNDARY, SSM_NOT_ESTIMABLE } ssm_parameter_state;

typedef struct {
    ssm_likelihood *l;
    double *point;
    int *state;
    int outcome, iterations;
    ssm_order order; /* of the derivatives that the likelihood holds for the point */

    /* Scratch. */
    int *role, *best_state;
    bool *kept;
    double *best, *from, *slope, *step, *J, *matrix, *scratch;
} ssm_search;

/* Shares the likelihood's arena. */
int ssm_search_init(ssm_search *s, ssm_likelihood *l);

/* Both leave the likelihood evaluated at the answer, if `outcome` is (NOT_)CONVERGED. */
int ssm_search_run(ssm_search *s, int max_iter, ssm_monitor *monitor);
int ssm_search_mivque0(ssm_search *s);

/* Returns to an earlier answer, which the caller has copied into `point` and `state`. */
bool ssm_search_restore(ssm_search *s, bool mivque0);

/* W (q x q): the covariance of the estimates, 2 / Hessian, and 0 for those that are not free.
 * The expected Hessian stands in where the observed one is indefinite, and for MIVQUE0. */
int ssm_search_uncertainty(ssm_search *s, bool mivque0, double *W);

#endif
