/* Parameter-expanded EM (Liu, Rubin and Wu 1998), accelerated by SQUAREM (Varadhan and Roland
 * 2008). It maximises the objective given in docs/model.md. */
#ifndef SSM_EM_H
#define SSM_EM_H

#include "base/random.h"
#include "ssm/components.h"
#include "ssm/estep.h"

typedef struct {
    bool center;  /* model each gene around its mean, not around 0 */
    bool prior;   /* use the two weak priors */
    bool free_mu; /* estimate mu; otherwise it stays as it starts */
    double tol;   /* on the objective's gain in one SQUAREM cycle */
    int max_iter; /* E-steps */
} ssm_options;

/* All doubles, so that it is a row of a batch's results. */
typedef struct {
    double objective, loglik; /* -inf if not even the start could be evaluated */
    double iterations, converged, monotone;
} ssm_summary;

/* One data set prepared for one k. It serves any number of runs, and must not be moved. */
typedef struct {
    ssm_data data;
    ssm_options options;
    int k;
    ssm_components components;
    ssm_panels panels;
    ssm_estep estep;
    double prior_df, shrinkage;     /* nu and eps */
    double log_scales;              /* the sum over the genes of log sd */
    ssm_point points[3];            /* SQUAREM's iterates; the first is a run's start and result */
    double *inverse, *basis, *work; /* k x k, k x k and 3 k x k */
} ssm_em;

/* The arrays of `data` must outlive it. Every gene must vary, and k must be under both genes and
 * samples. `threads` share the genes of each sweep. */
int ssm_em_init(ssm_em *em, ssm_arena *arena, const ssm_data *data, int k,
                const ssm_options *options, int threads, ssm_monitor *monitor);

/* The same, given the components, whose arrays must outlive it too. */
int ssm_em_init_from(ssm_em *em, ssm_arena *arena, const ssm_data *data, int k,
                     const ssm_options *options, const ssm_components *components, int threads);

/* Sets the start from the principal components or, given a stream, at random. `g` is the mean of
 * F's diagonal, or NaN where F is free. To start elsewhere, load em->points[0]. */
void ssm_em_start(ssm_em *em, double g, ssm_random *stream);

/* Leaves the result in em->points[0], and its moments without the priors in em->estep.moments.
 * `history` is NULL, or receives the best objective after each of up to max_iter E-steps. */
int ssm_em_run(ssm_em *em, double g, ssm_monitor *monitor, ssm_summary *summary, double *history);

/* The result of the last run, in the data's units. */
void ssm_em_store(const ssm_em *em, const ssm_parameters *parameters);

#endif
