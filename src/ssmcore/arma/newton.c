#include "arma/newton.h"

#include <math.h>

#include "base/dense.h"

enum { MOST = SSM_ARMA_MOST, MOST_ITERATIONS = 500, LENGTHS = 8 };

#define TOLERANCE 1e-12 /* of the cost, for each value */
#define NEAR 0.1

/* What differs between an AR coordinate and an MA one. */
typedef struct {
    double limit;    /* a partial autocorrelation of 1 - 1e-6 */
    double boundary; /* and of 0.9999 */
} axis;

static axis axis_of(const ssm_arma_series *series, int i)
{
    return i < series->order.p ? (axis){7.25, 4.95} : (axis){1 - 1e-6, 0.9999};
}

/* Of finite differences. Where an AR and an MA root near the unit circle almost cancel, the cost
 * has a valley as narrow as their distance from the circle. */
static double spacing(const ssm_arma_series *series, int i, double at)
{
    return i < series->order.p ? 5e-4 : 2e-4 * (1.02 - at * at);
}

static int size_of(const ssm_arma_series *series)
{
    return series->order.p + series->order.q;
}

typedef struct {
    double at[MOST], cost, gradient[MOST], hessian[MOST * MOST];
} quadratic;

/* Point 0 is `at`; 1 + 2i and 2 + 2i move either way along axis i; the rest move along two. */
static void probe(const ssm_arma_series *series, ssm_arma_points *points, quadratic *local)
{
    const int k = size_of(series), count = 1 + k + k * k;
    double h[MOST];
    for (int i = 0; i < k; i++) {
        h[i] = spacing(series, i, local->at[i]);
        for (int point = 0; point < count; point++) {
            points->at[i][point] = local->at[i];
        }
        points->at[i][1 + 2 * i] += h[i];
        points->at[i][2 + 2 * i] -= h[i];
    }
    for (int i = 0, point = 1 + 2 * k; i < k; i++) {
        for (int j = 0; j < i; j++, point += 2) {
            points->at[i][point] += h[i];
            points->at[j][point] += h[j];
            points->at[i][point + 1] -= h[i];
            points->at[j][point + 1] -= h[j];
        }
    }
    SSM_DISPATCH(ssm_arma_evaluate)(series, count, points);

    const double *cost = points->cost;
    double bend[MOST];
    local->cost = cost[0];
    for (int i = 0, point = 1 + 2 * k; i < k; i++) {
        local->gradient[i] = (cost[1 + 2 * i] - cost[2 + 2 * i]) / (2 * h[i]);
        bend[i] = cost[1 + 2 * i] + cost[2 + 2 * i] - 2 * cost[0];
        local->hessian[i * k + i] = bend[i] / (h[i] * h[i]);
        for (int j = 0; j < i; j++, point += 2) {
            const double both = cost[point] + cost[point + 1] - 2 * cost[0];
            local->hessian[i * k + j] = local->hessian[j * k + i] =
                (both - bend[i] - bend[j]) / (2 * h[i] * h[j]);
        }
    }
}

/* Solves (hessian + damping I) step = -gradient for the coordinates that no limit holds back.
 * Returns the damping that made the matrix positive definite, or infinity if none does. */
static double newton_step(const ssm_arma_series *series, const quadratic *local, double *step)
{
    const int k = size_of(series);
    bool held[MOST];
    for (int i = 0; i < k; i++) {
        held[i] =
            fabs(local->at[i]) >= axis_of(series, i).limit && local->at[i] * local->gradient[i] < 0;
        step[i] = held[i] ? 0 : -local->gradient[i];
    }
    for (double damping = 0; damping < 1e12; damping = damping == 0 ? 1e-4 : 3 * damping) {
        double factor[MOST * MOST];
        for (int i = 0; i < k; i++) {
            for (int j = 0; j <= i; j++) {
                factor[i * k + j] = held[i] || held[j]
                                        ? i == j
                                        : local->hessian[i * k + j] + (i == j ? damping : 0);
            }
        }
        if (ssm_cholesky(k, factor)) {
            ssm_solve_lower(k, factor, 1, step);
            ssm_solve_lower_transposed(k, factor, 1, step);
            return damping;
        }
    }
    return INFINITY;
}

/* Coordinate i after a step. The valley of cancelling roots bends: along it the MA coordinate's
 * distance from 1 shrinks exponentially. So beside an AR root near the circle, steps bend too. */
static double moved(const ssm_arma_series *series, int i, const double *from, double by)
{
    bool bends = false;
    for (int j = 0; j < series->order.p; j++) {
        bends |= fabs(from[j]) > 2;
    }
    if (bends && i >= series->order.p && by * from[i] > 0) {
        const double room = copysign(1, by) - from[i];
        by = -room * expm1(-by / room);
    }
    const double limit = axis_of(series, i).limit, to = from[i] + by;
    return to > limit ? limit : to < -limit ? -limit : to;
}

/* Tries multiples of `step`, halving from `longest`, and sets `to` at the best if it is lower. */
static bool search_line(const ssm_arma_series *series, ssm_arma_points *points,
                        const quadratic *from, const double *step, double longest, double *to)
{
    const int k = size_of(series);
    for (int round = 0; round < 3; round++) {
        for (int point = 0; point < LENGTHS; point++, longest /= 2) {
            for (int i = 0; i < k; i++) {
                points->at[i][point] = moved(series, i, from->at, longest * step[i]);
            }
        }
        SSM_DISPATCH(ssm_arma_evaluate)(series, LENGTHS, points);
        int best = 0;
        for (int point = 1; point < LENGTHS; point++) {
            best = points->cost[point] < points->cost[best] ? point : best;
        }
        if (points->cost[best] < from->cost - TOLERANCE * series->count) {
            for (int i = 0; i < k; i++) {
                to[i] = points->at[i][best];
            }
            return true;
        }
    }
    return false;
}

/* Sets `next` to a lower point, if there is one to be found. */
static bool improve(const ssm_arma_series *series, ssm_arma_points *points, const quadratic *here,
                    quadratic *next)
{
    const int k = size_of(series);
    double step[MOST], gain = 0, length = 0;
    const double damping = newton_step(series, here, step), least = TOLERANCE * series->count;
    for (int i = 0; i < k; i++) {
        gain -= here->gradient[i] * step[i];
        length = fabs(step[i]) > length ? fabs(step[i]) : length;
        next->at[i] = moved(series, i, here->at, step[i]);
    }
    if (damping == INFINITY || length == 0 || (damping == 0 && gain < least)) {
        return false;
    }
    if (damping == 0 && length <= 1) {
        probe(series, points, next);
        if (next->cost < here->cost - least / 4) {
            return true;
        }
        if (gain < 1e4 * least) { /* the error of the finite differences is all that is left */
            return false;
        }
    }
    /* Near a saddle the step is short but points the way out, so its length is no guide. */
    const double longest = damping == 0 && length <= 1 ? 0.5 : 1 / length;
    if (!search_line(series, points, here, step, longest, next->at)) {
        return false;
    }
    probe(series, points, next);
    return true;
}

static bool is_known(int k, const quadratic *here, const ssm_arma_minimum *minima, int count)
{
    bool known = false;
    for (int m = 0; m < count; m++) {
        bool near = here->cost > minima[m].cost;
        for (int i = 0; i < k; i++) {
            near &= fabs(here->at[i] - minima[m].at[i]) < NEAR;
        }
        known |= near;
    }
    return known;
}

void ssm_arma_descend(const ssm_arma_series *series, ssm_arma_points *points,
                      ssm_arma_minimum *minima, int index)
{
    const int k = size_of(series);
    ssm_arma_minimum *minimum = &minima[index];
    quadratic two[2];
    int i = 0;
    for (int j = 0; j < k; j++) {
        two[0].at[j] = minimum->at[j];
    }
    probe(series, points, &two[0]);
    while (i < MOST_ITERATIONS && !is_known(k, &two[i % 2], minima, index) &&
           improve(series, points, &two[i % 2], &two[1 - i % 2])) {
        i++;
    }
    for (int j = 0; j < k; j++) {
        minimum->at[j] = two[i % 2].at[j];
    }
    minimum->cost = two[i % 2].cost;
    minimum->converged = i < MOST_ITERATIONS;
}

void ssm_arma_describe(const ssm_arma_series *series, ssm_arma_points *points,
                       const ssm_arma_minimum *minimum, ssm_arma_fit *fit)
{
    const int k = size_of(series);
    quadratic local;
    bool boundary = false;
    for (int i = 0; i < k; i++) {
        local.at[i] = minimum->at[i];
        boundary |= fabs(local.at[i]) > axis_of(series, i).boundary;
    }
    probe(series, points, &local);
    *fit = (ssm_arma_fit){.loglik = -local.cost,
                          .variance = points->variance[0],
                          .converged = minimum->converged,
                          .boundary = boundary};

    /* The delta method: slope' hessian^-1 slope. The mean also varies at fixed coefficients. */
    const bool curved = !boundary && ssm_cholesky(k, local.hessian);
    for (int j = 0; j <= k; j++) {
        const double *estimate = j < k ? points->coefficients[j] : points->mean;
        fit->estimates[j] = estimate[0];
        fit->errors[j] = INFINITY;
        if (curved) {
            double slope[MOST], variance = j < k ? 0 : points->mean_variance[0];
            for (int i = 0; i < k; i++) {
                slope[i] = (estimate[1 + 2 * i] - estimate[2 + 2 * i]) /
                           (2 * spacing(series, i, local.at[i]));
            }
            ssm_solve_lower(k, local.hessian, 1, slope);
            for (int i = 0; i < k; i++) {
                variance += slope[i] * slope[i];
            }
            fit->errors[j] = sqrt(variance);
        }
    }
}
