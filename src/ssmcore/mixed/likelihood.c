#include "mixed/likelihood.h"

#include <math.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

#define LOG_2_PI 1.8378770664093453
#define LEAST_PIVOT 1e-13 /* below it an inverse is rounding error */

static void clear(size_t count, double *values)
{
    memset(values, 0, sizeof(double) * count);
}

static void multiply(size_t count, double factor, double *values)
{
    for (size_t i = 0; i < count; i++) {
        values[i] *= factor;
    }
}

static int freedom(const ssm_likelihood *l)
{
    return l->layout.values - (l->reml ? l->p : 0);
}

int ssm_likelihood_init(ssm_likelihood *l, ssm_arena *arena, const ssm_mixed_design *design,
                        const ssm_structure *s, bool reml, const double *y)
{
    *l = (ssm_likelihood){.structure = *s, .reml = reml, .p = design->columns, .arena = arena};
    l->each = ssm_parameter_count(s);
    l->q = l->each * s->groups;
    const int status = ssm_mixed_lay_out(&l->layout, arena, design, s, y);
    if (status != SSM_OK) {
        return status;
    }
    const size_t p = l->p, q = l->q, each = l->each, n = l->layout.longest;
    l->y = SSM_NEW(arena, double, l->layout.values);
    l->u = SSM_NEW(arena, double, l->layout.values);
    l->least_squares = SSM_NEW(arena, double, p);
    l->beta = SSM_NEW(arena, double, p);
    l->C = SSM_NEW(arena, double, (size_t)p *p);
    l->theta = SSM_NEW(arena, double, q);
    l->gradient = SSM_NEW(arena, double, q);
    l->gross = SSM_NEW(arena, double, q);
    l->average = SSM_NEW(arena, double, (size_t)q *q);
    l->powers = SSM_NEW(arena, ssm_power, each);
    l->vector = SSM_NEW(arena, double, n + p + q);
    l->stacks[0] = SSM_NEW(arena, double, each * n * n);
    l->block = SSM_NEW(arena, double, (size_t)each *each);
    for (int i = 0; i < 3; i++) {
        l->squares[i] = SSM_NEW(arena, double, (size_t)n *n);
    }
    for (int i = 0; i < 2; i++) {
        l->moved[i] = SSM_NEW(arena, double, each * l->layout.fullest);
        l->scores[i] = SSM_NEW(arena, double, (size_t)q *p);
    }
    l->S = SSM_NEW(arena, double *, l->layout.patterns);
    for (int i = 0; i < l->layout.patterns && !arena->failed; i++) {
        const size_t size = l->layout.pattern[i].visits.n;
        l->S[i] = SSM_NEW(arena, double, (size_t)size *size);
    }
    return arena->failed ? SSM_ERR_NO_MEMORY : SSM_OK;
}

/* C, beta and u from the stored S. Returns ssm_invert_symmetric's measure for X'SX. */
static double fit_mean(ssm_likelihood *l, double *log_determinant, double *squares)
{
    double *scores = l->scores[0], *residuals = l->moved[0];
    clear((size_t)l->p * l->p, l->C);
    clear(l->p, scores);
    for (int i = 0; i < l->layout.patterns; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        ssm_add_sandwich(at, l->p, l->S[i], l->vector, l->C);
        ssm_product(at->count, at->visits.n, at->visits.n, l->y + at->offset, l->S[i], residuals);
        ssm_add_scores(at, residuals, l->vector, scores);
    }
    ssm_mirror(l->p, l->C);
    const double conditioning = ssm_invert_symmetric(l->p, l->C, l->vector, log_determinant);
    ssm_product(1, l->p, l->p, scores, l->C, l->beta);
    *squares = 0;
    for (int i = 0; i < l->layout.patterns; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        const int n = at->visits.n;
        ssm_residuals(at, l->y + at->offset, l->beta, l->vector, residuals);
        ssm_product(at->count, n, n, residuals, l->S[i], l->u + at->offset);
        *squares += ssm_inner_product(at->count * n, residuals, l->u + at->offset);
    }
    return conditioning;
}

bool ssm_likelihood_load(ssm_likelihood *l, const double *y)
{
    const int count = l->layout.values;
    double log_determinant, squares;
    for (int i = 0; i < count; i++) {
        l->y[i] = y[l->layout.row[i]];
    }
    for (int i = 0; i < l->layout.patterns; i++) {
        ssm_identity(l->layout.pattern[i].visits.n, 1, l->S[i]);
    }
    if (fit_mean(l, &log_determinant, &squares) < 100 * LEAST_PIVOT) {
        return false;
    }
    const bool varies = squares > 1e-24 * ssm_inner_product(count, l->y, l->y);
    l->spread = varies ? sqrt(squares / (count - l->p)) : 0;
    memcpy(l->least_squares, l->beta, sizeof(double) * l->p);
    memcpy(l->y, l->u, sizeof(double) * count);
    multiply(count, varies ? 1 / l->spread : 0, l->y);
    return true;
}

bool ssm_likelihood_value(ssm_likelihood *l, double *scale)
{
    double logs = 0, log_determinant = 0, squares;
    l->conditioning = 1;
    for (int i = 0; i < l->layout.patterns; i++) {
        const ssm_pattern *at = &l->layout.pattern[i];
        ssm_covariance(&l->structure, &at->visits, l->theta + at->group * l->each, l->powers,
                       l->S[i]);
        const double left =
            ssm_invert_symmetric(at->visits.n, l->S[i], l->vector, &log_determinant);
        if (left < LEAST_PIVOT) {
            return false;
        }
        l->conditioning = left < l->conditioning ? left : l->conditioning;
        logs += at->count * log_determinant;
    }
    if (fit_mean(l, &log_determinant, &squares) < LEAST_PIVOT) {
        return false;
    }
    l->f = logs + (l->reml ? log_determinant : 0) + freedom(l) * LOG_2_PI;
    if (scale == NULL) {
        l->f += squares;
        return isfinite(l->f);
    }
    *scale = squares / freedom(l);
    l->f += freedom(l) * (1 + log(*scale));
    multiply((size_t)l->p * l->p, *scale, l->C);
    multiply(l->layout.values, 1 / *scale, l->u);
    for (int i = 0; i < l->layout.patterns; i++) {
        const size_t n = l->layout.pattern[i].visits.n;
        multiply(n * n, 1 / *scale, l->S[i]);
    }
    return isfinite(l->f);
}

double ssm_likelihood_reported(const ssm_likelihood *l)
{
    return l->f + 2 * freedom(l) * log(l->spread);
}

/* A group's diagonal block of a q x q matrix += a b', where both are each x inner. */
static void add_to_block(ssm_likelihood *l, int group, int inner, const double *a, const double *b,
                         double *matrix)
{
    const size_t each = l->each;
    clear(each * each, l->block);
    ssm_add_outer(l->each, inner, l->each, 1, a, b, l->block);
    for (size_t i = 0; i < each; i++) {
        for (size_t j = 0; j < each; j++) {
            matrix[(group * each + i) * l->q + group * each + j] += l->block[i * each + j];
        }
    }
}

/* A pattern's share of the exact matrices. `A` is the sum of A's blocks, and stacks[0] has V_a. */
static void add_exact(ssm_likelihood *l, const ssm_pattern *at, const double *S, double *A,
                      bool with_P)
{
    const int n = at->visits.n, first = at->group * l->each;
    const size_t area = (size_t)n * n;
    double *V = l->stacks[0], *SV = l->stacks[1], *VM = l->stacks[2], *M = l->squares[1];
    /* tr(A V_a A V_b) = tr(V_a S V_b M) + tr(C P_a C P_b), with M = count S - 2 S X C X'S. */
    for (size_t i = 0; i < area; i++) {
        M[i] = 2 * A[i] - at->count * S[i];
    }
    ssm_product(l->each * n, n, n, V, S, SV);
    ssm_product(l->each * n, n, n, V, M, VM);
    for (int a = 0; a < l->each; a++) {
        ssm_transpose_square(n, SV + a * area);
        if (with_P) {
            ssm_product(n, n, n, SV + a * area, S, M);
            ssm_add_sandwich(at, l->p, M, l->vector, l->P + (size_t)(first + a) * l->p * l->p);
        }
    }
    add_to_block(l, at->group, n * n, SV, VM, l->expected);

    for (const double *u = l->u + at->offset; u < l->u + at->offset + at->count * n; u += n) {
        for (int j = 0; j < n; j++) {
            for (int k = 0; k < j; k++) {
                A[j * n + k] -= u[j] * u[k];
            }
        }
    }
    ssm_add_curvature_traces(&l->structure, &at->visits, l->theta + first, l->powers, A, l->q,
                             l->observed + (size_t)first * l->q + first);
}

static void add_pattern(ssm_likelihood *l, const ssm_pattern *at, const double *S, ssm_order order)
{
    const int n = at->visits.n, size = at->count * n, first = at->group * l->each;
    const size_t area = (size_t)n * n;
    const double *u = l->u + at->offset;
    double *V = l->stacks[0], *A = l->squares[0], *Vu = l->moved[0], *SVu = l->moved[1];
    ssm_covariance_slopes(&l->structure, &at->visits, l->theta + first, l->powers, V);
    if (l->reml) {
        ssm_leverages(at, l->p, l->C, l->vector, l->squares[1]);
        ssm_product(n, n, n, S, l->squares[1], l->squares[2]);
        ssm_product(n, n, n, l->squares[2], S, A);
    }
    for (size_t i = 0; i < area; i++) {
        A[i] = at->count * S[i] - (l->reml ? A[i] : 0);
    }
    for (size_t a = 0; a < (size_t)l->each; a++) {
        ssm_product(at->count, n, n, u, V + a * area, Vu + a * size);
        l->gradient[first + a] +=
            ssm_inner_product(area, A, V + a * area) - ssm_inner_product(size, u, Vu + a * size);
    }
    ssm_product(l->each * at->count, n, n, Vu, S, SVu);
    add_to_block(l, at->group, size, Vu, SVu, l->average);
    for (size_t a = 0; a < (size_t)l->each; a++) {
        ssm_add_scores(at, SVu + a * size, l->vector, l->scores[0] + (first + a) * l->p);
    }
    if (order > SSM_AVERAGE) {
        add_exact(l, at, S, A, order == SSM_EXACT);
    }
}

static int make_room_for_exact(ssm_likelihood *l, ssm_order order)
{
    const size_t p = l->p, q = l->q, n = l->layout.longest;
    if (order == SSM_EXACT && l->P == NULL) {
        l->P = SSM_NEW(l->arena, double, q * p * p);
        l->CP = SSM_NEW(l->arena, double, (q + 2) * p * p);
    }
    if (l->expected == NULL) {
        l->expected = SSM_NEW(l->arena, double, (size_t)q *q);
        l->observed = SSM_NEW(l->arena, double, (size_t)q *q);
        l->stacks[1] = SSM_NEW(l->arena, double, l->each * n * n);
        l->stacks[2] = SSM_NEW(l->arena, double, l->each * n * n);
    }
    return l->arena->failed ? SSM_ERR_NO_MEMORY : SSM_OK;
}

static void finish_P(ssm_likelihood *l)
{
    const int p = l->p;
    const size_t q = l->q, area = (size_t)p * p;
    for (size_t a = 0; a < q; a++) {
        ssm_mirror(p, l->P + a * area);
        if (l->reml) {
            ssm_product(p, p, p, l->C, l->P + a * area, l->CP + q * area);
            ssm_product(p, p, p, l->CP + q * area, l->C, l->CP + a * area);
        }
    }
    if (l->reml) {
        ssm_add_outer(l->q, p * p, l->q, 1, l->CP, l->P, l->expected);
    }
}

int ssm_likelihood_derivatives(ssm_likelihood *l, ssm_order order)
{
    const size_t p = l->p, q = l->q;
    if (order > SSM_AVERAGE) {
        if (make_room_for_exact(l, order) != SSM_OK) {
            return SSM_ERR_NO_MEMORY;
        }
        clear(q * q, l->expected);
        clear(q * q, l->observed);
    }
    if (order == SSM_EXACT) {
        clear(q * p * p, l->P);
    }
    clear(q, l->gradient);
    clear(q * q, l->average);
    clear(q * p, l->scores[0]);
    for (int i = 0; i < l->layout.patterns; i++) {
        add_pattern(l, &l->layout.pattern[i], l->S[i], order);
    }
    for (size_t a = 0; a < q; a++) {
        l->gross[a] = l->average[a * q + a];
    }
    ssm_product(l->q, l->p, l->p, l->scores[0], l->C, l->scores[1]);
    ssm_add_outer(l->q, l->p, l->q, -1, l->scores[0], l->scores[1], l->average);
    if (order == SSM_EXACT) {
        finish_P(l);
    }
    for (size_t i = 0; i < q * q && order > SSM_AVERAGE; i++) {
        l->observed[i] += 2 * l->average[i] - l->expected[i];
    }
    return SSM_OK;
}
