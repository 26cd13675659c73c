/* The batch of targets: for each, which inputs drive its hidden level x?
 *
 *   x_t = keep_t x_{t-1} + gain_t sum_f beta_f input_ft + spread_t d_t
 *   y_t = x_t + covariates_t gamma + N(0, s^2 share)
 *
 * The disturbance d stands for all unseen causes: it has variance s^2 (1 - share), and correlation
 * linger_t with d_{t-1}. Each beta_f is zero, or N(0, s^2 / precision_f). Each gamma is N(0, s^2
 * mean y^2): were it flat, short series would all look like random walks. x, d, beta, gamma and s
 * are integrated out. The set of inputs is sampled, and so are three settings, each on a grid. */
#ifndef SSM_TARGETS_H
#define SSM_TARGETS_H

#include "base/cpu.h"
#include "base/jobs.h"

enum { SSM_OWN_LAGS = 2 };
enum { SSM_DECAY, SSM_LINGER, SSM_SHARE, SSM_SETTINGS };

/* Samples are in order of series and time. The inputs are, in order: SSM_OWN_LAGS places for the
 * target's own past; each view of every regulator; any others. */
typedef struct {
    int samples, covariates, inputs, regulators, views, kinds;
    int most_inputs;             /* that may act on one target */
    int grid[SSM_SETTINGS];      /* the size of each */
    const bool *starts;          /* samples: whether a series starts here */
    const double *values;        /* targets x samples, NaN where missing */
    const double *covariate;     /* covariates x samples; a constant is among them */
    const double *input;         /* inputs x samples: over the gap that ends at the sample */
    const double *precision;     /* inputs */
    const double *odds;          /* inputs: the prior odds of acting */
    const double *slope;         /* inputs: turns a view's beta into the edge's weight */
    const int *kind;             /* inputs: the tally to which it adds */
    const double *edge_odds;     /* targets x regulators: multiplies the odds of each view */
    const double *step;          /* decay's grid x 3 x samples: keep, gain and spread */
    const double *linger;        /* its grid x samples: zero where a series starts */
    const double *share;         /* its grid */
    const double *setting_prior; /* the grids, end to end: the probability of each point */
    int least_rounds, most_rounds;
    double tolerance; /* the chains run on until no edge's probabilities differ by more */
    uint64_t seed, stage;
} ssm_targets;

/* A target's posterior means. They lie in this order in one row. */
typedef struct {
    double *probability, *weight; /* regulators */
    double *count, *square;       /* kinds: inputs that act, and their sum of (beta / s)^2 */
    double *setting;              /* the grids, end to end: the probability of each point */
    double *level;                /* samples: y less its measurement noise, given no later sample */
    double *disagreement;         /* one: the chains' largest difference in a probability */
} ssm_target_row;

/* Where a setting's grid starts, with the grids end to end. */
static inline int ssm_grid_start(const ssm_targets *batch, int setting)
{
    return setting == 0 ? 0 : ssm_grid_start(batch, setting - 1) + batch->grid[setting - 1];
}

static inline int ssm_target_width(const ssm_targets *batch)
{
    const int points = ssm_grid_start(batch, SSM_SETTINGS);
    return 2 * (batch->regulators + batch->kinds) + points + batch->samples + 1;
}

/* Adds to a row of zeros. */
typedef int ssm_target_sampler(const ssm_targets *batch, int64_t target, ssm_target_row row,
                               ssm_worker *worker);
SSM_DECLARE_VARIANTS(ssm_target_sampler, ssm_sample_target);

/* `rows` is count x ssm_target_width, and starts as zeros. */
int ssm_targets_run(const ssm_targets *batch, int64_t count, const int64_t *targets, double *rows,
                    int threads, ssm_monitor *monitor);

#endif
