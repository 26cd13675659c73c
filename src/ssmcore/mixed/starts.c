#include "mixed/starts.h"

#include <math.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

#define LARGEST_START 0.98 /* of the way to a correlation's bound */
#define MISSED_TREND 0.01  /* of the residuals' variance */

/* For each parameter, sums over the products of residuals that tell of it. */
typedef struct {
    double *products, *squares, *count, *exponents;
} moments;

static bool exchangeable(const ssm_structure *s)
{
    return s->kind == SSM_CS || s->kind == SSM_CSH;
}

static void find_variances(ssm_likelihood *l, const moments *m, double shift)
{
    const int variances = ssm_variance_count(&l->structure);
    for (int i = 0; i < l->layout.patterns; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        const int n = at->visits.n;
        for (int j = 0; j < n; j++) {
            const int a = at->group * l->each + (variances > 1 ? at->visits.level[j] : 0);
            for (int v = at->offset + j; v < at->offset + at->count * n; v += n) {
                m->squares[a] += (l->y[v] + shift) * (l->y[v] + shift);
            }
            m->count[a] += at->count;
        }
    }
    const double unbiased = (double)l->layout.values / (l->layout.values - l->p);
    for (int a = 0; a < l->q; a++) {
        l->theta[a] = m->squares[a] > 1e-12 ? unbiased * m->squares[a] / m->count[a] : 1;
    }
}

static void find_correlations(ssm_likelihood *l, const moments *m, bool with_products)
{
    const ssm_structure *s = &l->structure;
    const bool neighbours = !ssm_is_linear(s) && s->kind != SSM_CSH && s->kind != SSM_TOEPH;
    const bool by_level = ssm_variance_count(s) > 1;
    for (int i = 0; i < l->layout.patterns && s->kind != SSM_IND; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        const int n = at->visits.n, first = at->group * l->each;
        for (int j = 1; j < n; j++) {
            for (int k = neighbours ? j - 1 : 0; k < j; k++) {
                const ssm_power last = l->powers[ssm_powers(s, &at->visits, j, k, l->powers) - 1];
                const int a = first + last.parameter;
                m->count[a] += at->count;
                m->exponents[a] += at->count * last.exponent;
                const double late = 1 / l->theta[first + (by_level ? at->visits.level[j] : 0)];
                const double early = 1 / l->theta[first + (by_level ? at->visits.level[k] : 0)];
                const double both = by_level ? sqrt(late * early) : late;
                const double *y = l->y + at->offset;
                for (int v = 0; with_products && v < at->count; v++, y += n) {
                    m->products[a] += both * y[j] * y[k];
                    m->squares[a] += (late * y[j] * y[j] + early * y[k] * y[k]) / 2;
                }
            }
        }
    }
}

/* Parameter a's correlation: from its moments, or else from `rho` between neighbours. */
static double correlation_of(const ssm_likelihood *l, const moments *m, int a, double rho, int lag)
{
    const ssm_structure *s = &l->structure;
    const int most = s->kind == SSM_CSH ? s->levels : l->layout.longest;
    const double least = exchangeable(s) && most > 2 ? -1.0 / (most - 1) : -1;
    double r = isnan(rho) ? (m->squares[a] > 0 ? m->products[a] / m->squares[a] : 0)
                          : pow(rho < 0 ? -rho * least : rho, lag);
    r = fmin(fmax(r, LARGEST_START * least), LARGEST_START);
    if (ssm_is_linear(s)) {
        return r;
    }
    /* A power has no slope at 0, so the search could not leave it. */
    r = s->kind == SSM_POW || s->kind == SSM_EXP || fabs(r) < 0.01 ? fmax(r, 0.01) : r;
    return r > 0 && m->count[a] > 0 ? pow(r, m->count[a] / m->exponents[a]) : r;
}

/* Sets every group's D to explain `share` times the residual variance. As a multiple of the
 * inverse of Z'Z, it gives the same V whatever the origin and the unit of time. */
static void start_random(ssm_likelihood *l, double share)
{
    const ssm_structure *s = &l->structure;
    const int r = s->random;
    double *gram = l->block, log_determinant;
    memset(gram, 0, sizeof(double) * r * r);
    for (int i = 0; i < l->layout.patterns; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        for (const double *z = at->visits.z; z < at->visits.z + at->visits.n * r; z += r) {
            for (int a = 0; a < r * r; a++) {
                gram[a] += s->diagonal && a / r != a % r ? 0 : at->count * z[a / r] * z[a % r];
            }
        }
    }
    ssm_invert_symmetric(r, gram, l->vector, &log_determinant);
    for (double *theta = l->theta; theta < l->theta + l->q; theta += l->each) {
        for (int i = 0; i < r; i++) {
            for (int j = s->diagonal ? i : 0; j <= i; j++) {
                theta[ssm_random_parameter(s, i, j)] =
                    share * theta[0] * l->layout.values / r * gram[i * r + j];
            }
        }
    }
}

bool ssm_misses_trend(const ssm_likelihood *l, double *scratch)
{
    const int levels = ssm_variance_count(&l->structure);
    double *sums = scratch, *counts = scratch + levels, explained = 0;
    memset(scratch, 0, sizeof(double) * 2 * levels);
    for (int i = 0; i < l->layout.patterns && levels > 1; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        for (int v = 0; v < at->count * at->visits.n; v++) {
            sums[at->visits.level[v % at->visits.n]] += l->y[at->offset + v];
            counts[at->visits.level[v % at->visits.n]]++;
        }
    }
    for (int level = 0; level < levels; level++) {
        explained += sums[level] * sums[level] / fmax(counts[level], 1);
    }
    return explained > MISSED_TREND * l->layout.values;
}

void ssm_start(ssm_likelihood *l, ssm_guess guess, double *scratch)
{
    const double rho = guess.rho;
    const ssm_structure *s = &l->structure;
    const int q = l->q, variances = ssm_variance_count(s);
    const moments m = {scratch, scratch + q, scratch + 2 * q, scratch + 3 * q};
    memset(scratch, 0, sizeof(double) * 4 * q);
    find_variances(l, &m, guess.shift);
    find_correlations(l, &m, isnan(rho));
    for (int first = 0; first < q; first += l->each) {
        double *theta = l->theta + first;
        for (int a = variances, late = 1, early = 0; a < ssm_residual_count(s); a++) {
            const bool toeplitz = s->kind == SSM_TOEP || s->kind == SSM_TOEPH;
            const int lag = s->kind == SSM_UN ? late - early : toeplitz ? a - variances + 1 : 1;
            theta[a] = correlation_of(l, &m, first + a, rho, lag);
            if (s->kind == SSM_UN) {
                theta[a] *= sqrt(theta[late] * theta[early]);
                early = (early + 1) % late;
                late += early == 0;
            } else if (ssm_is_linear(s)) {
                theta[a] *= theta[0];
            }
        }
        theta[0] -= s->kind == SSM_CS ? theta[1] : 0;
    }
    /* Where the series' own correlation starts high, the random terms start low. */
    if (s->random > 0) {
        start_random(l, isnan(rho) ? 1 : rho > 0.5 ? 0.05 : rho > 0 ? 3 : 30);
    }
}

int ssm_mivque0(ssm_likelihood *l, double *scratch, bool *estimable)
{
    const ssm_structure *s = &l->structure;
    const int q = l->q;
    double *matrix = scratch + 4 * q, log_determinant;
    /* From V = I, one step of Fisher scoring solves tr(M V_a M V_b) theta_b = e'V_a e. */
    for (int a = 0; a < q; a++) {
        l->theta[a] = a % l->each < ssm_variance_count(s);
    }
    if (!ssm_is_linear(s)) {
        ssm_start(l, (ssm_guess){0.3, 0}, scratch);
    }
    if (!ssm_likelihood_value(l, NULL)) {
        return SSM_ERR_NUMERICAL;
    }
    const int status = ssm_likelihood_derivatives(l, SSM_EXACT);
    if (status != SSM_OK) {
        return status;
    }
    for (int a = 0; a < q; a++) {
        scratch[a] = 1e-9 * fmax(l->gross[a], l->expected[a * q + a]) + 1e-10;
    }
    memcpy(matrix, l->expected, sizeof(double) * q * q);
    ssm_independent_columns(q, matrix, scratch, estimable);
    if (!ssm_is_linear(s)) {
        ssm_start(l, (ssm_guess){NAN, 0}, scratch);
        return SSM_OK;
    }
    for (int i = 0; i < q * q; i++) {
        matrix[i] = estimable[i / q] && estimable[i % q] ? l->expected[i] : i / q == i % q;
    }
    if (ssm_invert_symmetric(q, matrix, scratch, &log_determinant) == 0) {
        return SSM_ERR_NUMERICAL;
    }
    for (int a = 0; a < q; a++) {
        l->theta[a] -= estimable[a] ? ssm_inner_product(q, matrix + a * q, l->gradient) : 0;
    }
    return SSM_OK;
}
