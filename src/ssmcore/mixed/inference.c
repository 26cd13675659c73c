#include "mixed/inference.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/dense.h"

#define MOST_DF 1e9

/* Adds a pattern's share of the sum of W_ab (Q_ab - R_ab / 4) to `sum`. */
static void add_pattern(ssm_likelihood *l, int index, const double *W, bool second_order,
                        double *sum)
{
    const ssm_pattern *at = &l->layout.pattern[index];
    const int n = at->visits.n, each = l->each, first = at->group * each;
    const size_t area = (size_t)n * n;
    const double *S = l->S[index], *own = W + (size_t)first * l->q + first;
    double *V = l->stacks[0], *VS = l->stacks[1], *WV = l->stacks[2];
    double *middle = l->squares[0], *term = l->squares[1];
    for (int a = 0; a < each; a++) {
        memcpy(l->block + a * each, own + a * l->q, sizeof(double) * each);
    }
    ssm_covariance_slopes(&l->structure, &at->visits, l->theta + first, l->powers, V);
    ssm_product(each * n, n, n, V, S, VS);
    ssm_product(each, each, n * n, l->block, V, WV);
    memset(middle, 0, sizeof(double) * area);
    for (int a = 0; a < each; a++) {
        ssm_product(n, n, n, VS + a * area, WV + a * area, term);
        for (size_t i = 0; i < area; i++) {
            middle[i] += term[i];
        }
    }
    if (second_order) {
        ssm_add_mean_curvature(&l->structure, &at->visits, l->theta + first, l->powers, own, l->q,
                               -0.25, middle);
    }
    ssm_product(n, n, n, S, middle, term);
    ssm_product(n, n, n, term, S, middle);
    ssm_add_sandwich(at, l->p, middle, l->vector, sum);
}

void ssm_adjust_covariance(ssm_likelihood *l, const double *W, bool second_order, double *adjusted)
{
    /* C + 2 C [sum of W_ab (Q_ab - P_a C P_b - R_ab / 4)] C */
    const int p = l->p;
    const size_t area = (size_t)p * p;
    double *WP = l->CP, *spare = WP + l->q * area, *term = spare + area, *sum = adjusted;
    memset(sum, 0, sizeof(double) * area);
    for (int i = 0; i < l->layout.patterns; i++) {
        add_pattern(l, i, W, second_order, sum);
    }
    ssm_mirror(p, sum);
    ssm_product(l->q, l->q, p * p, W, l->P, WP);
    for (int a = 0; a < l->q; a++) {
        ssm_product(p, p, p, l->P + a * area, l->C, spare);
        ssm_product(p, p, p, spare, WP + a * area, term);
        for (size_t i = 0; i < area; i++) {
            sum[i] -= term[i];
        }
    }
    ssm_product(p, p, p, l->C, sum, spare);
    ssm_product(p, p, p, spare, l->C, adjusted);
    for (size_t i = 0; i < area; i++) {
        adjusted[i] = l->C[i] + 2 * adjusted[i];
    }
}

/* One hypothesis of r rows. Each matrix is r x r. */
typedef struct {
    int r;
    double *spread;  /* L C L' */
    double *slopes;  /* q matrices: L C P_a C L' */
    double *scratch; /* (q + 1) r^2 + 4 r + 2 q */
} hypothesis;

static double quadratic(int n, const double *matrix, const double *x, double *scratch)
{
    ssm_product(1, n, n, x, matrix, scratch);
    return ssm_inner_product(n, x, scratch);
}

/* Fai and Cornelius's mean of the df of uncorrelated rows; their least where it is undefined. */
static double satterthwaite(const ssm_estimates *e, const hypothesis *h)
{
    const int r = h->r;
    double *variances = h->scratch, *g = variances + r, *work = g + e->q;
    variances[0] = h->spread[0];
    if (r == 1) {
        h->spread[0] = 1;
    } else if (scipy_LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'U', r, h->spread, r, variances,
                                        work, r * r + 3 * r) != 0) {
        return NAN;
    }
    double mean = 0, least = MOST_DF;
    for (int k = 0; k < r; k++) {
        for (size_t a = 0; a < (size_t)e->q; a++) {
            g[a] = quadratic(r, h->slopes + a * r * r, h->spread + k * r, work) / variances[k];
        }
        const double df = 2 / fmax(quadratic(e->q, e->W, g, work), 2 / MOST_DF);
        mean += df > 2 ? df / (df - 2) : 0;
        least = fmin(least, df);
    }
    return r > 1 && mean > r ? 2 * mean / (mean - r) : least;
}

/* The df, and the factor for F. */
static double kenward_roger(const ssm_estimates *e, const hypothesis *h, double *factor)
{
    const int r = h->r, q = e->q;
    const size_t area = (size_t)r * r;
    double *B = h->scratch, *traces = B + q * area, *work = traces + q, log_determinant;
    if (ssm_invert_symmetric(r, h->spread, work, &log_determinant) == 0) {
        return NAN;
    }
    ssm_product(q * r, r, r, h->slopes, h->spread, B);
    ssm_product(q, q, r * r, e->W, B, h->slopes);
    for (int a = 0; a < q; a++) {
        ssm_transpose_square(r, B + a * area);
        traces[a] = 0;
        for (int k = 0; k < r; k++) {
            traces[a] += B[a * area + k * r + k];
        }
    }
    const double A1 = quadratic(q, e->W, traces, work);
    const double A2 = fmax(ssm_inner_product(q * area, B, h->slopes), 2 * r / MOST_DF);
    const double g = ((r + 1) * A1 - (r + 4) * A2) / ((r + 2) * A2);
    const double b = (A1 + 6 * A2) / (2 * r) / (3 * r + 2 - 2 * g), mean = 1 / (1 - A2 / r);
    const double ratio = (1 + g * b) / (pow(mean * (1 - (r - g) * b), 2) * (1 - (r + 2 - g) * b));
    const double df = 4 + (r + 2) / (ratio - 1);
    *factor = df / (mean * (df - 2));
    /* The moments that are matched do not exist below 4 df. This df is exact for balanced data. */
    if (r == 1 || !(df > 4 && df < MOST_DF && mean > 0)) {
        *factor = 1;
        return 2 * r / A2;
    }
    return df;
}

static size_t total_area(const ssm_hypotheses *h)
{
    size_t total = 0;
    for (int i = 0; i < h->count; i++) {
        total += (size_t)(h->first[i + 1] - h->first[i]) * (h->first[i + 1] - h->first[i]);
    }
    return total;
}

size_t ssm_tests_scratch(int p, int q, const ssm_hypotheses *h)
{
    const size_t rows = h->first[h->count];
    return 2 * rows * p + (2 * q + 3) * total_area(h) + 5 * rows + 2 * q;
}

/* Each hypothesis has q + 2 matrices in `blocks`. Sets the one at `slot` to its part of a b'. */
static void fill_blocks(const ssm_estimates *e, const ssm_hypotheses *h, int slot, const double *a,
                        const double *b, double *blocks)
{
    for (int i = 0; i < h->count; i++) {
        const size_t r = h->first[i + 1] - h->first[i], offset = (size_t)h->first[i] * e->p;
        memset(blocks + slot * r * r, 0, sizeof(double) * r * r);
        ssm_add_outer((int)r, e->p, (int)r, 1, a + offset, b + offset, blocks + slot * r * r);
        blocks += (e->q + 2) * r * r;
    }
}

void ssm_run_tests(const ssm_estimates *e, const ssm_hypotheses *h, double *scratch,
                   ssm_test *tests)
{
    const int p = e->p, rows = h->first[h->count];
    double *LC = scratch, *other = LC + (size_t)rows * p, *estimates = other + (size_t)rows * p;
    double *blocks = estimates + rows, *rest = blocks + (e->q + 2) * total_area(h);
    ssm_product(rows, p, 1, h->L, e->beta, estimates);
    ssm_product(rows, p, p, h->L, e->adjusted, other);
    fill_blocks(e, h, 0, other, h->L, blocks);
    if (e->method != SSM_NO_DF) {
        ssm_product(rows, p, p, h->L, e->C, LC);
        fill_blocks(e, h, 1, LC, h->L, blocks);
        for (int a = 0; a < e->q; a++) {
            ssm_product(rows, p, p, LC, e->P + (size_t)a * p * p, other);
            fill_blocks(e, h, 2 + a, other, LC, blocks);
        }
    }
    for (int i = 0; i < h->count; i++) {
        const int r = h->first[i + 1] - h->first[i];
        const size_t area = (size_t)r * r;
        const hypothesis one = {r, blocks + area, blocks + 2 * area, rest};
        double log_determinant, factor = 1;
        tests[i] = (ssm_test){NAN, NAN};
        if (r > 0 && ssm_invert_symmetric(r, blocks, rest, &log_determinant) > 0) {
            const double F = quadratic(r, blocks, estimates + h->first[i], rest) / r;
            tests[i].df = e->method == SSM_NO_DF           ? NAN
                          : e->method == SSM_SATTERTHWAITE ? satterthwaite(e, &one)
                                                           : kenward_roger(e, &one, &factor);
            tests[i].F = factor * F;
        }
        blocks += (e->q + 2) * area;
    }
}
