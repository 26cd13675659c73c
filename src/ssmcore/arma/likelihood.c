/* A Kalman filter with a point in each lane. The lanes share the data, so gaps need no masks.
 *
 * The state holds y_t and its forecasts for the next r - 1 steps (Jones 1980). A step shifts it,
 * appends the AR forecast, and adds psi e, where psi is the response to one shock. */
#include "arma/likelihood.h"

#include <math.h>

#include "base/simd.h"

enum { STATES = SSM_ARMA_MOST + 1 };

#define LOG_TWO_PI_E 2.8378770664093455
#define LARGEST_VARIANCE 1e12 /* in units of var e; the filter subtracts numbers of this size */

typedef struct {
    vec ar[STATES]; /* of y, so with the differencing multiplied in */
    vec psi[STATES];
    vec start[STATES][STATES]; /* the first state's covariance; upper triangle */
} model;

/* Over the values: products of the innovations of y and of a series of ones, each over their
 * variance F, and log F. */
typedef struct {
    vec yy, y1, ones, log_det;
    int count;
} sums;

/* Durbin-Levinson: from m coefficients to m + 1. */
SPECIALISED void extend(int m, vec partial, vec *coefficients)
{
    for (int i = 0, j = m - 1; i <= j; i++, j--) {
        const vec low = coefficients[i], high = coefficients[j];
        coefficients[i] = low - partial * high;
        coefficients[j] = high - partial * low;
    }
    coefficients[m] = partial;
}

/* Sets p coefficients and the autocorrelations at `lags` lags, and returns the variance. */
SPECIALISED vec autoregression(int p, const vec *at, int lags, vec *ar, vec *correlation)
{
    vec unexplained = vec_all(1);
    correlation[0] = vec_all(1);
    for (int lag = 1; lag < lags || lag <= p; lag++) {
        correlation[lag] = vec_all(0);
        for (int i = 0; i < lag - 1 && i < p; i++) {
            correlation[lag] += ar[i] * correlation[lag - 1 - i];
        }
        if (lag <= p) {
            /* tanh, and 1 - tanh^2 without its cancellation */
            const vec grown = vec_exp(2 * at[lag - 1]), below_one = 2 / (grown + 1);
            correlation[lag] += (1 - below_one) * unexplained;
            unexplained *= grown * below_one * below_one;
            extend(lag - 1, 1 - below_one, ar);
        }
    }
    return 1 / unexplained;
}

/* From a model of the differences to one of the levels, given the first level. */
SPECIALISED void integrate(int r, model *m)
{
    for (int i = r - 1; i >= 0; i--) {
        m->ar[i] -= i > 0 ? m->ar[i - 1] : vec_all(-1);
        m->start[0][i] = vec_all(0);
    }
    for (int i = 1; i < r; i++) {
        m->psi[i] += m->psi[i - 1];
        for (int j = i; j < r; j++) {
            const vec left = j > i ? m->start[i][j - 1] : m->start[i - 1][i];
            m->start[i][j] += m->start[i - 1][j] + left - m->start[i - 1][j - 1];
        }
    }
}

/* Returns the variance of the AR part alone. */
SPECIALISED vec build(ssm_arma_order order, int r, const vec *at, model *m, vec *coefficients)
{
    const int p = order.p, q = order.q;
    vec correlation[2 * STATES], ma[STATES];
    for (int i = 0; i < r; i++) {
        m->ar[i] = ma[i] = vec_all(0);
    }
    const vec variance = autoregression(p, at, r + q, m->ar, correlation);
    for (int j = 0; j < q; j++) {
        extend(j, at[p + j], ma + 1);
    }
    ma[0] = vec_all(1);
    for (int j = 1; j <= q; j++) {
        coefficients[p + j - 1] = ma[j] = -ma[j];
    }
    for (int i = 0; i < p; i++) {
        coefficients[i] = m->ar[i];
    }

    for (int lag = 0; lag < r; lag++) {
        vec sum = vec_all(0);
        for (int i = 0; i <= q; i++) {
            for (int j = 0; j <= q; j++) {
                sum += ma[i] * ma[j] * correlation[lag + i > j ? lag + i - j : j - lag - i];
            }
        }
        m->start[0][lag] = variance * sum;
        m->psi[lag] = ma[lag];
        for (int i = 0; i < lag; i++) {
            m->psi[lag] += m->ar[i] * m->psi[lag - 1 - i];
        }
    }
    for (int i = 1; i < r; i++) {
        for (int j = i; j < r; j++) {
            m->start[i][j] = m->start[i - 1][j - 1] - m->psi[i - 1] * m->psi[j - 1];
        }
    }
    if (order.d) {
        integrate(r, m);
    }
    return variance;
}

/* x = A x */
SPECIALISED void advance(int r, const vec *ar, vec *x)
{
    vec last = ar[r - 1] * x[0];
    for (int i = 1; i < r; i++) {
        last += ar[r - 1 - i] * x[i];
        x[i - 1] = x[i];
    }
    x[r - 1] = last;
}

/* P = A P A' + psi psi' */
SPECIALISED void advance_covariance(int r, const model *m, vec P[STATES][STATES])
{
    vec last[STATES];
    for (int i = 0; i < r; i++) {
        last[i] = m->ar[r - 1] * P[0][i];
        for (int j = 1; j < r; j++) {
            last[i] += m->ar[r - 1 - j] * (i < j ? P[i][j] : P[j][i]);
        }
    }
    advance(r, m->ar, last);
    for (int i = 0; i < r; i++) {
        for (int j = i; j < r; j++) {
            P[i][j] = (j < r - 1 ? P[i + 1][j + 1] : last[i]) + m->psi[i] * m->psi[j];
        }
    }
}

SPECIALISED sums filter(const ssm_arma_series *series, int d, int r, const model *m)
{
    sums s = {0};
    vec x[STATES], ones[STATES], P[STATES][STATES], det = vec_all(1);
    for (int t = 0; t < series->count;) {
        const double level = d ? series->values[t] : 0;
        for (int i = 0; i < r; i++) {
            x[i] = vec_all(level);
            ones[i] = vec_all(0);
            for (int j = i; j < r; j++) {
                P[i][j] = m->start[i][j];
            }
        }
        if (d && (++t == series->count || series->gaps[t] == 0)) {
            continue;
        }
        do {
            for (int step = 0; step < series->gaps[t]; step++) {
                advance(r, m->ar, x);
                advance(r, m->ar, ones);
                advance_covariance(r, m, P);
            }
            const vec F = vec_at_least(P[0][0], 1), weight = 1 / F;
            const vec v = series->values[t] - x[0], v1 = 1 - ones[0];
            s.yy += weight * v * v;
            s.y1 += weight * v * v1;
            s.ones += weight * v1 * v1;
            for (int i = r - 1; i > 0; i--) {
                x[i] += weight * P[0][i] * v;
                ones[i] += weight * P[0][i] * v1;
                for (int j = i; j < r; j++) {
                    P[i][j] -= P[0][i] * P[0][j] * weight;
                }
            }
            x[0] = vec_all(series->values[t]);
            ones[0] = vec_all(1);
            for (int j = 0; j < r; j++) {
                P[0][j] = vec_all(0);
            }
            det *= F;
            if (++s.count % 12 == 0) { /* before the product can overflow */
                s.log_det += vec_log(det);
                det = vec_all(1);
            }
        } while (++t < series->count && series->gaps[t] > 0);
    }
    s.log_det += vec_log(det);
    return s;
}

SPECIALISED void evaluate(const ssm_arma_series *series, ssm_arma_order order, int count,
                          ssm_arma_points *points)
{
    const int k = order.p + order.q;
    const int r = order.p + order.d > order.q ? order.p + order.d : order.q + 1;
    for (int first = 0; first < count; first += LANES) {
        vec at[SSM_ARMA_MOST], coefficients[SSM_ARMA_MOST];
        model m;
        for (int i = 0; i < k; i++) {
            at[i] = *(const vec *)&points->at[i][first];
        }
        const vec size = build(order, r, at, &m, coefficients);
        const sums s = filter(series, order.d, r, &m);

        const vec per_one = order.d ? vec_all(0) : 1 / s.ones, mean = s.y1 * per_one;
        const vec variance = (s.yy - mean * s.y1) / (double)s.count;
        const vec cost = 0.5 * ((double)s.count * (vec_log(variance) + LOG_TWO_PI_E) + s.log_det);
        *(vec *)&points->cost[first] =
            VEC_WHERE((size < LARGEST_VARIANCE) & (variance > 1e-300), cost, vec_all(INFINITY));
        *(vec *)&points->mean[first] = mean;
        *(vec *)&points->variance[first] = variance;
        *(vec *)&points->mean_variance[first] = variance * per_one;
        for (int i = 0; i < k; i++) {
            *(vec *)&points->coefficients[i][first] = coefficients[i];
        }
    }
}

void SSM_VARIANT(ssm_arma_evaluate)(const ssm_arma_series *series, int count,
                                    ssm_arma_points *points)
{
    /* The usual orders have code of their own, which keeps the filter in registers. */
    const ssm_arma_order order = series->order;
#define SPECIALISE(P, Q)                                                                           \
    if (order.p == P && order.d == 0 && order.q == Q) {                                            \
        evaluate(series, (ssm_arma_order){P, 0, Q}, count, points);                                \
        return;                                                                                    \
    }
    SPECIALISE(1, 0)
    SPECIALISE(2, 0)
    SPECIALISE(0, 1)
    SPECIALISE(0, 2)
    SPECIALISE(1, 1)
    SPECIALISE(2, 1)
    evaluate(series, order, count, points);
}
