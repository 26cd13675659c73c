#include "ssm/em.h"

#include <float.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

#define PRIOR_DF 4.0
#define START_G 0.8
#define COLLAPSED_NOISE 1e-6 /* without the prior, an r this small is on its way to zero */

int ssm_em_init(ssm_em *em, ssm_arena *arena, const ssm_data *data, int k,
                const ssm_options *options, int threads, ssm_monitor *monitor)
{
    ssm_components components;
    const int status = ssm_components_init(&components, arena, data, k, monitor);
    return status != SSM_OK ? status
                            : ssm_em_init_from(em, arena, data, k, options, &components, threads);
}

int ssm_em_init_from(ssm_em *em, ssm_arena *arena, const ssm_data *data, int k,
                     const ssm_options *options, const ssm_components *components, int threads)
{
    *em = (ssm_em){
        .data = *data,
        .options = *options,
        .k = k,
        .components = *components,
        .prior_df = options->prior ? PRIOR_DF : 0,
        .shrinkage = options->prior ? 1.0 / data->samples : 0,
        .inverse = SSM_NEW(arena, double, (size_t)k *k),
        .basis = SSM_NEW(arena, double, (size_t)k *k),
        .work = SSM_NEW(arena, double, (size_t)3 * k * k),
    };
    for (int gene = 0; gene < data->genes; gene++) {
        components->mean[gene] = options->center ? components->mean[gene] : 0;
        em->log_scales += log(components->sd[gene]);
    }
    const int status = ssm_panels_init(&em->panels, arena, data, components->mean, components->sd);
    if (status != SSM_OK) {
        return status;
    }
    for (int i = 0; i < 3; i++) {
        em->points[i] = ssm_point_new(arena, &em->panels, k);
    }
    return ssm_estep_init(&em->estep, arena, &em->data, &em->panels, k, threads);
}

void ssm_em_start(ssm_em *em, double g, ssm_random *stream)
{
    /* The noise starts with half of each gene's variance, and random loadings with the rest. */
    const int k = em->k;
    const double score_scale = 1 / sqrt(em->data.samples), width = sqrt(6.0 / k);
    const ssm_point *start = em->points;
    memset(start->genes, 0, sizeof(double) * ssm_gene_parameters_size(&em->panels, k));
    for (int gene = 0; gene < em->data.genes; gene++) {
        double *own = start->genes + ssm_panel_index(k + 1, gene, 0);
        const double *scores = em->components.scores + (size_t)gene * k;
        for (int j = 0; j < k; j++) {
            own[j * SSM_PANEL] = stream == NULL ? scores[j] * score_scale
                                                : (ssm_random_uniform(stream) - 0.5) * width;
        }
        own[k * SSM_PANEL] = log(0.5);
    }
    ssm_identity(k, isnan(g) ? START_G : g, start->dynamics);
    memset(start->dynamics + k * k, 0, sizeof(double) * k);
}

/* The M-step for F and mu, from the moments of `from`, and the change of basis that the genes'
 * M-step then applies. False on a numerical failure. */
static bool maximise_dynamics(ssm_em *em, double g, const ssm_point *from, const ssm_point *to)
{
    const int k = em->k, square = k * k;
    const ssm_moments *m = &em->estep.moments;
    double *a = em->work, *b = a + square, *F = b + square, *Q = em->basis;
    double *mu = to->dynamics + square;

    memcpy(a, m->sampled, sizeof(double) * square);
    if (!ssm_invert(k, a, em->inverse)) {
        return false;
    }
    /* F = S10 S00^-1, moved along S00^-1 until its trace is k g. */
    memcpy(a, m->earlier, sizeof(double) * square);
    if (!ssm_invert(k, a, b)) {
        return false;
    }
    ssm_multiply(k, m->lagged, b, F);
    double shift = 0;
    if (!isnan(g)) {
        double trace = 0, inverse_trace = 0;
        for (int i = 0; i < square; i += k + 1) {
            trace += F[i];
            inverse_trace += b[i];
        }
        shift = (k * g - trace) / inverse_trace;
        for (int i = 0; i < square; i++) {
            F[i] += shift * b[i];
        }
    }
    for (int i = 0; i < k; i++) {
        mu[i] = em->options.free_mu ? m->first[i] / m->series : from->dynamics[square + i];
    }

    /* The expansion: estimate Q, and change basis by its Cholesky factor so that Q = I again.
     * As F S00 = S10 + shift I, the innovations' scatter is S11 - S10 F' + shift F. */
    ssm_multiply_transposed(k, m->lagged, F, a);
    for (int i = 0; i < k; i++) {
        for (int j = 0; j <= i; j++) {
            const double scatter = m->all[i * k + j] - a[i * k + j] + shift * F[i * k + j];
            const double prior = em->shrinkage * m->sampled[i * k + j];
            Q[i * k + j] = (scatter - m->series * mu[i] * mu[j] + prior) / m->steps;
        }
    }
    if (!ssm_cholesky(k, Q)) {
        return false;
    }
    ssm_multiply(k, F, Q, to->dynamics);
    ssm_solve_lower(k, Q, k, to->dynamics);
    ssm_solve_lower(k, Q, 1, mu);
    return true;
}

static ssm_sweep plan_sweep(const ssm_em *em, int update, const ssm_point *point)
{
    const ssm_moments *m = &em->estep.moments;
    return (ssm_sweep){
        .update = update,
        .then = SSM_GATHER,
        .genes = point->genes,
        .prior_df = em->prior_df,
        .prior_scale = em->components.noise,
        .regression = {m->states, m->scatter, m->sampled, em->inverse, em->basis},
        .iterates = {em->points[0].genes, em->points[1].genes, em->points[2].genes},
    };
}

/* Updates the point's genes, runs the E-step there, and returns the objective. */
static double evaluate(ssm_em *em, int update, const ssm_point *point, double length)
{
    ssm_sweep sweep = plan_sweep(em, update, point);
    sweep.length = length;
    ssm_estep_sweep(&em->estep, &sweep);
    const double penalty = em->prior_df * (em->estep.sums[SSM_PENALTY] / 2 + em->log_scales);
    const double objective = ssm_estep_smooth(&em->estep, point, em->shrinkage, NULL) - penalty;
    return isfinite(objective) ? objective : -INFINITY;
}

/* Completes the third iterate, and returns SQUAREM's step length. */
static double step_length(ssm_em *em, double longest)
{
    ssm_sweep sweep = plan_sweep(em, SSM_MAXIMISE, &em->points[2]);
    sweep.then = SSM_MEASURE;
    ssm_estep_sweep(&em->estep, &sweep);
    double change = em->estep.sums[SSM_CHANGE], curvature = em->estep.sums[SSM_CURVATURE];
    const double *a = em->points[0].dynamics, *b = em->points[1].dynamics,
                 *c = em->points[2].dynamics;
    for (int i = 0; i < em->k * (em->k + 1); i++) {
        const double step = b[i] - a[i], bend = c[i] - b[i] - step;
        change += step * step;
        curvature += bend * bend;
    }
    return fmin(fmax(sqrt(change / (curvature + 1e-300)), 1), longest);
}

/* Moves the first iterate to SQUAREM's point, and returns its objective. */
static double extrapolate(ssm_em *em, double length)
{
    double *a = em->points[0].dynamics;
    const double *b = em->points[1].dynamics, *c = em->points[2].dynamics;
    for (int i = 0; i < em->k * (em->k + 1); i++) {
        a[i] = SSM_SQUAREM(a[i], b[i], c[i], length);
    }
    return evaluate(em, SSM_EXTRAPOLATE, &em->points[0], length);
}

/* The objective is a difference of sums that grow as 1 / r; this much of it is rounding. */
static double rounding(const ssm_em *em)
{
    return 16 * DBL_EPSILON * (fabs(em->estep.sums[SSM_MISFIT]) + fabs(em->panels.constant));
}

typedef struct {
    ssm_summary *summary;
    double *history;
    int best; /* the iterate that holds summary->objective */
} record;

/* Counts an E-step, which reached `objective` at an iterate. False if the run must end. */
static bool advance(const ssm_em *em, record *run, int iterate, double objective)
{
    ssm_summary *summary = run->summary;
    if (objective == -INFINITY) {
        return false;
    }
    if (objective < summary->objective - 1e-6 - 100 * rounding(em)) {
        summary->monotone = false;
    }
    summary->objective = objective;
    run->best = iterate;
    if (run->history != NULL) {
        run->history[(size_t)summary->iterations] = objective;
    }
    return ++summary->iterations < em->options.max_iter;
}

static void move_to_front(ssm_em *em, record *run)
{
    const ssm_point best = em->points[run->best];
    em->points[run->best] = em->points[0];
    em->points[0] = best;
    run->best = 0;
}

/* Two EM steps, a jump beyond them, and an EM step from there; a jump that lands lower is
 * dropped. False if the run must end. */
static bool cycle(ssm_em *em, double g, double *longest, record *run)
{
    const ssm_point *points = em->points;
    if (!maximise_dynamics(em, g, &points[0], &points[1]) ||
        !advance(em, run, 1, evaluate(em, SSM_MAXIMISE, &points[1], 0)) ||
        !maximise_dynamics(em, g, &points[1], &points[2])) {
        return false;
    }
    const double length = step_length(em, *longest), reached = extrapolate(em, length);
    if (reached < run->summary->objective) {
        *longest = fmax(1, *longest / 4);
        return advance(em, run, 1, run->summary->objective) &&
               advance(em, run, 2, evaluate(em, SSM_KEEP, &points[2], 0));
    }
    *longest *= length == *longest ? 4 : 1;
    return advance(em, run, 0, reached) && maximise_dynamics(em, g, &points[0], &points[2]) &&
           advance(em, run, 2, evaluate(em, SSM_MAXIMISE, &points[2], 0));
}

static bool noise_collapsed(const ssm_em *em)
{
    for (int gene = 0; gene < em->data.genes; gene++) {
        if (em->points[0].genes[ssm_panel_index(em->k + 1, gene, em->k)] < log(COLLAPSED_NOISE)) {
            return true;
        }
    }
    return false;
}

int ssm_em_run(ssm_em *em, double g, ssm_monitor *monitor, ssm_summary *summary, double *history)
{
    *summary = (ssm_summary){.objective = -INFINITY, .loglik = -INFINITY, .monotone = true};
    record run = {summary, history, 0};
    double longest = 1;
    bool going = advance(em, &run, 0, evaluate(em, SSM_KEEP, &em->points[0], 0));
    while (going && !summary->converged) {
        if (ssm_cancelled(monitor)) {
            return SSM_ERR_CANCELLED;
        }
        const double before = summary->objective;
        going = cycle(em, g, &longest, &run);
        move_to_front(em, &run);
        summary->converged =
            going && em->options.tol > 0 &&
            fabs(summary->objective - before) < fmax(em->options.tol, rounding(em));
    }
    if (summary->objective > -INFINITY) {
        const ssm_sweep sweep = plan_sweep(em, SSM_KEEP, &em->points[0]);
        ssm_estep_sweep(&em->estep, &sweep);
        summary->loglik = ssm_estep_smooth(&em->estep, &em->points[0], 0, NULL);
        summary->converged = summary->converged && (em->options.prior || !noise_collapsed(em));
    }
    if (!isfinite(summary->loglik)) {
        summary->objective = summary->loglik = -INFINITY;
        summary->converged = false;
    }
    return SSM_OK;
}

void ssm_em_store(const ssm_em *em, const ssm_parameters *parameters)
{
    memcpy(parameters->mean, em->components.mean, sizeof(double) * em->data.genes);
    ssm_point_store(&em->points[0], &em->panels, em->k, parameters);
}
