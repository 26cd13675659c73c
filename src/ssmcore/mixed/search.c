#include "mixed/search.h"

#include <math.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"
#include "mixed/starts.h"

#define TOLERANCE 1e-8   /* of g'H^-1 g, twice the gain that is left */
#define NEAR 10          /* the same, where exact derivatives begin to pay */
#define LONGEST_STEP 2.0 /* in a log or a logit */
#define LEAST_DECAY 1e-12
#define LEAST_VARIANCE 1e-16

enum { HALVINGS = 30, BLENDS = 6, MOST_CHEAP_STEPS = 6 };
enum { MANY_COLUMNS = 50 }; /* beyond it, only a start that beats the best gets exact derivatives */

/* A correlation of NaN is the residuals' own. Where the mean misses a trend, unequal variances can
 * mimic it from an intercept above or below all the values, which the last two starts look for. */
static const ssm_guess STARTS[] = {{NAN, 0},  {0.9, 0},   {0.1, 0},
                                   {-0.5, 0}, {0.9, 1.5}, {0.9, -1.5}};

int ssm_search_init(ssm_search *s, ssm_likelihood *l)
{
    const size_t q = l->q;
    *s = (ssm_search){.l = l};
    double *doubles = SSM_NEW(l->arena, double, q * (9 + 3 * q));
    int *ints = SSM_NEW(l->arena, int, 3 * q);
    s->kept = SSM_NEW(l->arena, bool, q);
    if (l->arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    s->state = ints, s->best_state = ints + q, s->role = ints + 2 * q;
    s->point = doubles, s->best = doubles + q, s->from = doubles + 2 * q;
    s->slope = doubles + 3 * q, s->step = doubles + 4 * q;
    s->J = doubles + 5 * q, s->matrix = s->J + q * q, s->scratch = s->matrix + q * q;
    for (int a = 0; a < l->q; a++) {
        s->role[a] = ssm_role_of(&l->structure, a % l->each);
    }
    return SSM_OK;
}

/* An entry of L in the group whose parameters start at `first`. */
typedef struct {
    int parameter, first, row, column;
} factor_entry;

/* Steps through the entries of every group's L. Start with {-1}. */
static bool next_factor(const ssm_search *s, factor_entry *e)
{
    const ssm_structure *structure = &s->l->structure;
    if (structure->random == 0) {
        return false;
    }
    if (e->parameter >= 0 && ++e->column > e->row) {
        e->row = (e->row + 1) % structure->random;
        e->column = structure->diagonal ? e->row : 0;
        e->first += e->row == 0 ? s->l->each : 0;
    }
    e->parameter = e->first + ssm_random_parameter(structure, e->row, e->column);
    return e->first < s->l->q;
}

/* The parameter at (i, j) or (j, i) in the same group as `e`. */
static int beside(const ssm_search *s, const factor_entry *e, int i, int j)
{
    return e->first + ssm_random_parameter(&s->l->structure, i > j ? i : j, i > j ? j : i);
}

/* The first `terms` products in the entry of L L' at `e`. */
static double factor_product(const ssm_search *s, const factor_entry *e, int terms)
{
    double sum = 0;
    for (int k = s->l->structure.diagonal ? e->row : 0; k < terms; k++) {
        sum += s->point[beside(s, e, e->row, k)] * s->point[beside(s, e, e->column, k)];
    }
    return sum;
}

static void set_theta(ssm_search *s)
{
    memcpy(s->l->theta, s->point, sizeof(double) * s->l->q);
    for (factor_entry e = {.parameter = -1}; next_factor(s, &e);) {
        s->l->theta[e.parameter] = factor_product(s, &e, e.column + 1);
    }
}

/* The reverse, by Cholesky's factorisation. */
static void set_point(ssm_search *s)
{
    memcpy(s->point, s->l->theta, sizeof(double) * s->l->q);
    for (factor_entry e = {.parameter = -1}; next_factor(s, &e);) {
        const double left = s->point[e.parameter] - factor_product(s, &e, e.column);
        const double pivot = s->point[beside(s, &e, e.column, e.column)];
        s->point[e.parameter] = e.row == e.column ? sqrt(left) : left / pivot;
    }
}

/* Moves the point to its best scale, and evaluates it. */
static bool evaluate(ssm_search *s)
{
    double scale;
    s->order = SSM_AVERAGE;
    set_theta(s);
    if (!ssm_likelihood_value(s->l, &scale)) {
        return false;
    }
    for (int a = 0; a < s->l->q; a++) {
        const int role = s->role[a];
        s->point[a] *= role == SSM_RANDOM ? sqrt(scale) : role <= SSM_COVARIANCE ? scale : 1;
    }
    set_theta(s);
    return true;
}

static bool is_bounded(int role)
{
    return role == SSM_VARIANCE || role == SSM_CORRELATION || role == SSM_DECAY;
}

/* The parameter after a step in its log, its logit or -log(1 - x). */
static double moved(const ssm_search *s, int a, double x, double step)
{
    const double least = ssm_least_correlation(&s->l->structure);
    switch (s->role[a]) {
    case SSM_VARIANCE:
        return x * exp(step);
    case SSM_CORRELATION:
        return 1 - (1 - least) / (1 + (x - least) / (1 - x) * exp(step));
    case SSM_DECAY:
        x = 1 - (1 - x) * exp(-step);
        return x < 1e3 * LEAST_DECAY ? LEAST_DECAY : x;
    default:
        return x + step;
    }
}

/* J[a, b] = d theta_b / d step_a, and the gradient by steps. */
static void find_slopes(ssm_search *s)
{
    const int q = s->l->q;
    const double least = ssm_least_correlation(&s->l->structure);
    memset(s->J, 0, sizeof(double) * q * q);
    for (int a = 0; a < q; a++) {
        const double x = s->point[a];
        s->J[a * q + a] = s->role[a] == SSM_VARIANCE      ? x
                          : s->role[a] == SSM_CORRELATION ? (x - least) * (1 - x) / (1 - least)
                          : s->role[a] == SSM_DECAY       ? 1 - x
                                                          : s->role[a] == SSM_COVARIANCE;
    }
    for (factor_entry e = {.parameter = -1}; next_factor(s, &e);) {
        const int end = s->l->structure.diagonal ? e.row + 1 : s->l->structure.random;
        for (int i = e.column; i < end; i++) {
            s->J[e.parameter * q + beside(s, &e, e.row, i)] =
                (1 + (i == e.row)) * s->point[beside(s, &e, i, e.column)];
        }
    }
    ssm_product(q, q, 1, s->J, s->l->gradient, s->slope);
}

/* matrix = J H J', with L's own curvature: in full, or only as far as it keeps H positive. */
static void pull_back(ssm_search *s, const double *hessian, bool in_full)
{
    const int q = s->l->q;
    ssm_product(q, q, q, s->J, hessian, s->scratch);
    ssm_transpose_square(q, s->scratch);
    ssm_product(q, q, q, s->J, s->scratch, s->matrix);
    for (factor_entry e = {.parameter = -1}; next_factor(s, &e);) {
        const int end = s->l->structure.diagonal ? e.row + 1 : s->l->structure.random;
        for (int i = e.column; i < end; i++) {
            const double bend = (1 + (i == e.row)) * s->l->gradient[beside(s, &e, e.row, i)];
            s->matrix[e.parameter * q + beside(s, &e, i, e.column)] +=
                in_full ? bend : (i == e.row) * fabs(bend);
        }
    }
}

/* Inverts `matrix` over the free parameters, and leaves zeros for the others. */
static bool invert_free(ssm_search *s)
{
    const int q = s->l->q;
    double log_determinant;
    for (int a = 0; a < q; a++) {
        for (int b = 0; b < q && s->state[a] != SSM_FREE; b++) {
            s->matrix[a * q + b] = s->matrix[b * q + a] = a == b;
        }
    }
    const bool positive = ssm_invert_symmetric(q, s->matrix, s->scratch, &log_determinant) > 1e-14;
    for (int a = 0; a < q; a++) {
        s->matrix[a * q + a] *= s->state[a] == SSM_FREE;
    }
    return positive;
}

/* Sets `step`, and returns g'H^-1 g, or NaN if no matrix will serve. */
static double find_step(ssm_search *s)
{
    const int q = s->l->q;
    find_slopes(s);
    for (int a = 0; a < q; a++) {
        if (s->role[a] == SSM_DECAY && s->state[a] != SSM_NOT_ESTIMABLE) {
            const bool resting = s->point[a] <= LEAST_DECAY && s->slope[a] >= 0;
            s->state[a] = resting ? SSM_ON_BOUNDARY : SSM_FREE;
        }
    }
    /* The Hessian if there is one, with a growing share of average information until it is
     * positive; then average information alone, with a growing ridge. */
    for (int attempt = s->order == SSM_AVERAGE ? BLENDS : 0; attempt < BLENDS + 6; attempt++) {
        const bool blended = attempt < BLENDS;
        const double share = attempt == 0 ? 0 : pow(3, attempt - BLENDS);
        for (int i = 0; i < q * q; i++) {
            s->matrix[i] = s->l->average[i];
            s->matrix[i] += blended ? (1 - share) * (s->l->observed[i] - s->matrix[i]) : 0;
        }
        pull_back(s, s->matrix, attempt == 0);
        for (int a = 0; a < q; a++) {
            double *diagonal = &s->matrix[a * q + a];
            *diagonal += blended && s->role[a] == SSM_VARIANCE ? s->slope[a] : 0; /* exp's bend */
            const double least = is_bounded(s->role[a]) ? fabs(s->slope[a]) / LONGEST_STEP : 0;
            *diagonal = blended && *diagonal <= 0 ? -1 : fmax(*diagonal, least + 1e-200);
            *diagonal *= attempt > BLENDS ? 1 + pow(1e3, attempt - BLENDS - 5) : 1;
        }
        if (invert_free(s)) {
            ssm_product(1, q, q, s->slope, s->matrix, s->step);
            return ssm_inner_product(q, s->slope, s->step);
        }
    }
    return NAN;
}

/* Halves the step until f falls. If it never does, the point stays. */
static bool take_step(ssm_search *s)
{
    const int q = s->l->q;
    const double before = s->l->f;
    double length = 1;
    for (int a = 0; a < q; a++) {
        if (is_bounded(s->role[a])) {
            length = fmin(length, LONGEST_STEP / fabs(s->step[a]));
        }
        if (s->role[a] == SSM_DECAY && s->step[a] > 0 && s->point[a] > LEAST_DECAY) {
            length = fmin(length, -log1p(-s->point[a]) / s->step[a]);
        }
    }
    memcpy(s->from, s->point, sizeof(double) * q);
    for (int halving = 0; halving < HALVINGS; halving++, length /= 2) {
        for (int a = 0; a < q; a++) {
            const double step = -length * s->step[a];
            s->point[a] = step == 0 ? s->from[a] : moved(s, a, s->from[a], step);
        }
        if (evaluate(s) && s->l->f < before) {
            return true;
        }
    }
    memcpy(s->point, s->from, sizeof(double) * q);
    evaluate(s);
    return false;
}

/* Holds the parameters that change nothing, or only what earlier ones change. This is judged at
 * the start, where V is far from singular. Returns whether the point had to move. */
static bool hold_unidentified(ssm_search *s)
{
    const int q = s->l->q;
    bool changed = false;
    memcpy(s->matrix, s->l->average, sizeof(double) * q * q);
    for (int a = 0; a < q; a++) {
        s->scratch[a] = 1e-10 * s->l->gross[a] + 1e-20;
    }
    ssm_independent_columns(q, s->matrix, s->scratch, s->kept);
    for (int a = 0; a < q; a++) {
        s->state[a] = s->kept[a] ? SSM_FREE : SSM_NOT_ESTIMABLE;
        /* These values leave the others their whole range. */
        const bool link = s->l->structure.kind == SSM_ANTE && s->role[a] == SSM_CORRELATION;
        if (!s->kept[a] && (s->role[a] == SSM_RANDOM || link)) {
            s->point[a] = link ? 1 - 1e-6 : 0;
            changed = true;
        }
    }
    return changed;
}

static void mark_boundaries(ssm_search *s)
{
    const ssm_likelihood *l = s->l;
    for (int a = 0; a < l->q; a++) {
        /* Next to a bound, a step of 1 in the log or the logit changes nothing. */
        const double reach = s->role[a] == SSM_DECAY ? s->point[a] : s->J[a * l->q + a];
        if (is_bounded(s->role[a]) && s->state[a] == SSM_FREE &&
            reach * reach * l->gross[a] < 1e-9) {
            s->state[a] = SSM_ON_BOUNDARY;
        }
    }
    for (factor_entry e = {.parameter = -1}; next_factor(s, &e);) {
        const int variance = beside(s, &e, e.row, e.row), pivot = beside(s, &e, e.column, e.column);
        /* L's square against the standard error of D. */
        const bool nothing = pow(s->point[e.parameter], 2) * sqrt(l->gross[variance]) < 1e-6;
        if (s->state[e.parameter] == SSM_FREE && nothing &&
            (e.parameter == pivot || s->state[pivot] == SSM_ON_BOUNDARY)) {
            s->state[e.parameter] = SSM_ON_BOUNDARY;
        }
    }
}

static bool has_collapsed(const ssm_search *s)
{
    for (int a = 0; a < s->l->q; a++) {
        if (s->role[a] == SSM_VARIANCE && s->point[a] < LEAST_VARIANCE) {
            return true;
        }
    }
    return s->l->conditioning < 1e-11;
}

/* Whether the point is within a standard error of the best one, and so bound for it. */
static bool nears_best(ssm_search *s)
{
    const int q = s->l->q;
    for (int a = 0; a < q; a++) {
        s->from[a] = s->point[a] - s->best[a];
    }
    ssm_product(1, q, q, s->from, s->l->average, s->scratch);
    return s->l->structure.random == 0 && ssm_inner_product(q, s->from, s->scratch) < 1;
}

/* Descends from an evaluated point, and sets `outcome`. `record` is the best f of earlier starts.
 */
static int descend(ssm_search *s, int max_iter, double record, ssm_monitor *monitor)
{
    ssm_likelihood *l = s->l;
    s->outcome = SSM_NOT_CONVERGED;
    double left = INFINITY;
    for (int iteration = 0;; iteration++) {
        if (ssm_cancelled(monitor)) {
            return SSM_ERR_CANCELLED;
        }
        if (iteration > 0 && l->f > record && nears_best(s)) {
            return SSM_OK;
        }
        /* Newton's steps begin once the cheap ones have cost about as much as one of them. */
        const bool newton = iteration > l->q / 3 || iteration >= MOST_CHEAP_STEPS;
        const bool exact = l->reml && left < NEAR && !(l->f > record && l->p > MANY_COLUMNS);
        s->order = !newton ? SSM_AVERAGE : exact ? SSM_EXACT : SSM_CURVED;
        int status = ssm_likelihood_derivatives(l, s->order);
        if (status == SSM_OK && iteration == 0 && hold_unidentified(s)) {
            if (!evaluate(s)) {
                s->outcome = SSM_SINGULAR;
                return SSM_OK;
            }
            status = ssm_likelihood_derivatives(l, SSM_AVERAGE);
        }
        if (status != SSM_OK || (l->f > record && nears_best(s))) {
            return status;
        }
        left = find_step(s);
        if (!(left >= TOLERANCE) || iteration == max_iter || has_collapsed(s) || !take_step(s)) {
            /* Short of the limit, only rounding error in f stops a step. */
            s->outcome = left < (iteration == max_iter ? TOLERANCE : 1e-4) ? SSM_CONVERGED
                         : has_collapsed(s) || l->conditioning < 1e-7      ? SSM_SINGULAR
                                                                           : SSM_NOT_CONVERGED;
            mark_boundaries(s);
            return SSM_OK;
        }
        s->iterations++;
    }
}

int ssm_search_run(ssm_search *s, int max_iter, ssm_monitor *monitor)
{
    ssm_likelihood *l = s->l;
    const ssm_structure *structure = &l->structure;
    const size_t q = l->q;
    const int kind = structure->kind;
    /* With one correlation and one variance, or none tied together, a further start is followed
     * only if it already beats the best. */
    const bool thorough = l->each > 2 && (kind != SSM_UN || l->q <= 100);
    const int starts = l->each == 1                         ? 1
                       : kind == SSM_POW || kind == SSM_EXP ? 3
                       : ssm_misses_trend(l, s->scratch)    ? 6
                                                            : 4;
    double record = INFINITY;
    int outcome = SSM_SINGULAR;
    bool at_best = false;
    s->iterations = 0;
    for (int start = 0; start < starts; start++) {
        ssm_start(l, STARTS[start], s->scratch);
        set_point(s);
        at_best = false;
        if (!evaluate(s) || (!thorough && outcome == SSM_CONVERGED && l->f > record)) {
            continue;
        }
        const int status = descend(s, max_iter, outcome == SSM_CONVERGED ? record : NAN, monitor);
        if (status != SSM_OK) {
            return status;
        }
        if (s->outcome != SSM_SINGULAR &&
            (s->outcome < outcome ? l->f < record + 1e-3 : l->f < record - 1e-3)) {
            record = l->f, outcome = s->outcome, at_best = true;
            memcpy(s->best, s->point, sizeof(double) * q);
            memcpy(s->best_state, s->state, sizeof(int) * q);
        }
    }
    s->outcome = outcome;
    if (!at_best && outcome != SSM_SINGULAR) {
        memcpy(s->point, s->best, sizeof(double) * q);
        memcpy(s->state, s->best_state, sizeof(int) * q);
        s->outcome = evaluate(s) ? outcome : SSM_SINGULAR;
    }
    return SSM_OK;
}

int ssm_search_mivque0(ssm_search *s)
{
    const int status = ssm_mivque0(s->l, s->scratch, s->kept);
    for (int a = 0; a < s->l->q; a++) {
        s->point[a] = s->l->theta[a];
        s->state[a] = s->kept[a] ? SSM_FREE : SSM_NOT_ESTIMABLE;
    }
    s->iterations = 0;
    s->outcome = status != SSM_OK              ? SSM_SINGULAR
                 : ssm_search_restore(s, true) ? SSM_CONVERGED
                                               : SSM_INDEFINITE;
    return status == SSM_ERR_NUMERICAL ? SSM_OK : status;
}

bool ssm_search_restore(ssm_search *s, bool mivque0)
{
    s->order = SSM_AVERAGE;
    memcpy(s->l->theta, s->point, sizeof(double) * s->l->q);
    return mivque0 ? ssm_likelihood_value(s->l, NULL) : evaluate(s);
}

int ssm_search_uncertainty(ssm_search *s, bool mivque0, double *W)
{
    ssm_likelihood *l = s->l;
    const int q = l->q,
              status = s->order == SSM_EXACT ? SSM_OK : ssm_likelihood_derivatives(l, SSM_EXACT);
    if (status != SSM_OK) {
        return status;
    }
    if (mivque0) {
        ssm_identity(q, 1, s->J);
        memcpy(s->matrix, l->expected, sizeof(double) * q * q);
    } else {
        find_slopes(s);
        pull_back(s, l->observed, true);
    }
    if (!invert_free(s)) {
        pull_back(s, l->expected, false);
        if (mivque0 || !invert_free(s)) {
            return SSM_ERR_NUMERICAL;
        }
    }
    ssm_product(q, q, q, s->matrix, s->J, s->scratch);
    ssm_transpose_square(q, s->scratch);
    ssm_product(q, q, q, s->scratch, s->J, W);
    for (int i = 0; i < q * q; i++) {
        W[i] *= 2;
    }
    return SSM_OK;
}
