/* The batch of targets: for each, which inputs drive its hidden level x?
 *
 *   x_t = keep_t x_{t-1} + gain_t (b + sum_f beta_f input_ft) + N(0, s^2 (1 - share) spread_t)
 *   y_t = x_t + covariates_t gamma + N(0, s^2 share)
 *
 * Each beta_f is zero, or N(0, s^2 / precision_f). x, b, beta, gamma and s are integrated out; the
 * set of inputs, the decay and the share of measurement noise are sampled. */
#ifndef SSM_TARGETS_H
#define SSM_TARGETS_H

#include "base/cpu.h"
#include "base/jobs.h"

enum { SSM_OWN_LAGS = 2 };

/* Samples are in order of series and time. The inputs are, in order: SSM_OWN_LAGS places for the
 * target's own past; each view of every regulator; any others. */
typedef struct {
    int samples, covariates, inputs, regulators, views, kinds, decays, shares;
    const bool *starts;        /* samples: whether a series starts here */
    const double *values;      /* targets x samples, NaN where missing */
    const double *covariate;   /* covariates x samples */
    const double *input;       /* inputs x samples: over the gap that ends at the sample */
    const double *precision;   /* inputs */
    const double *odds;        /* inputs: the prior odds of acting */
    const double *slope;       /* inputs: turns a view's beta into the edge's weight */
    const int *kind;           /* inputs: the tally to which it adds */
    const double *edge_odds;   /* targets x regulators: multiplies the odds of each view */
    const double *step;        /* decays x 3 x samples: keep, gain and spread */
    const double *share;       /* shares */
    const double *noise_prior; /* decays + shares: the probability of each */
    int least_rounds, most_rounds;
    double tolerance; /* the chains run on until no edge's probabilities differ by more */
    uint64_t seed, stage;
} ssm_targets;

/* A target's posterior means. They lie in this order in one row. */
typedef struct {
    double *probability, *weight; /* regulators */
    double *count, *square;       /* kinds: inputs that act, and their sum of (beta / s)^2 */
    double *noise;                /* decays + shares: the probability of each */
    double *level;                /* samples: y less its measurement noise, given no later sample */
    double *disagreement;         /* one: the chains' largest difference in a probability */
} ssm_target_row;

static inline int ssm_target_width(const ssm_targets *batch)
{
    return 2 * (batch->regulators + batch->kinds) + batch->decays + batch->shares + batch->samples +
           1;
}

/* Adds to a row of zeros. */
typedef int ssm_target_sampler(const ssm_targets *batch, int64_t target, ssm_target_row row,
                               ssm_worker *worker);
SSM_DECLARE_VARIANTS(ssm_target_sampler, ssm_sample_target);

/* `rows` is count x ssm_target_width, and starts as zeros. */
int ssm_targets_run(const ssm_targets *batch, int64_t count, const int64_t *targets, double *rows,
                    int threads, ssm_monitor *monitor);

#endif
