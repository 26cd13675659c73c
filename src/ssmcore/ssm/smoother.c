/* Each lane of a vector holds one series, so a group of LANES series costs as much as one. */
#include "ssm/smoother.h"

#include <math.h>
#include <string.h>

#include "base/simd.h"
#include "ssm/sweep.h"

struct ssm_smoother {
    const ssm_data *data;
    const ssm_panels *panels;
    int k, groups;
    bool shared;    /* all series are observed alike, so one covariance recursion serves them */
    int *first;     /* groups + 1 offsets into `members` */
    int *members;   /* the samples, by group */
    vec *count;     /* groups x steps: samples on the step */
    vec *last;      /* groups: the last step with a sample, or -1 */
    double *square; /* k x k: F'F */

    /* One group's arrays, by step. */
    vec *side;    /* k: b, then the eliminated right-hand side */
    vec *lost;    /* packed: what missing cells take from A */
    vec *partial; /* k: S side */
    vec *mean;    /* k */
    vec *S;       /* k x k: the inverse of the eliminated diagonal block */
    vec *G;       /* k x k: S F', or 0 from a series' last step on */
    vec *P;       /* k x k: the covariance */

    vec *lag, *lag_total; /* k x k: Cov(x_{t+1}, x_t), and its sum over the steps */
    vec *totals;          /* the moments' sums: four k x k, then k */
};

static inline vec indicator(vec_bits mask)
{
    return VEC_WHERE(mask, vec_all(1), vec_all(0));
}

/* 1 for the series that reach step t. */
static inline vec reaches(const ssm_smoother *s, int group, int t)
{
    return indicator((vec_bits)(s->last[group] >= (double)t));
}

static bool observed_alike(const ssm_smoother *s)
{
    const int steps = s->data->steps;
    for (int series = 1; series < s->data->series; series++) {
        for (int t = 0; t < steps; t++) {
            if (s->count[series / LANES * steps + t][series % LANES] != s->count[t][0]) {
                return false;
            }
        }
    }
    return !ssm_panels_have_gaps(s->panels);
}

ssm_smoother *SSM_VARIANT(ssm_smoother_new)(ssm_arena *arena, const ssm_data *data,
                                            const ssm_panels *panels, int k)
{
    const int groups = (data->series + LANES - 1) / LANES;
    const size_t steps = data->steps, square = (size_t)k * k;
    const ssm_smoother made = {
        .data = data,
        .panels = panels,
        .k = k,
        .groups = groups,
        .first = SSM_NEW(arena, int, groups + 1),
        .members = SSM_NEW(arena, int, data->samples),
        .count = SSM_NEW(arena, vec, groups * steps),
        .last = SSM_NEW(arena, vec, groups),
        .square = SSM_NEW(arena, double, square),
        .side = SSM_NEW(arena, vec, steps * k),
        .lost = SSM_NEW(arena, vec, steps * ssm_packed(k, 0)),
        .partial = SSM_NEW(arena, vec, steps * k),
        .mean = SSM_NEW(arena, vec, steps * k),
        .S = SSM_NEW(arena, vec, steps * square),
        .G = SSM_NEW(arena, vec, steps * square),
        .P = SSM_NEW(arena, vec, steps * square),
        .lag = SSM_NEW(arena, vec, square),
        .lag_total = SSM_NEW(arena, vec, square),
        .totals = SSM_NEW(arena, vec, 4 * square + k),
    };
    ssm_smoother *s = SSM_NEW(arena, ssm_smoother, 1);
    if (arena->failed) {
        return NULL;
    }
    *s = made;
    for (int group = 0, member = 0; group < groups; group++) {
        s->last[group] = vec_all(-1);
        for (int n = 0; n < data->samples; n++) {
            const int lane = data->series_of[n] % LANES, t = data->step_of[n];
            if (data->series_of[n] / LANES == group) {
                s->members[member++] = n;
                s->count[group * steps + t][lane] += 1;
                s->last[group][lane] = fmax(s->last[group][lane], t);
            }
        }
        s->first[group + 1] = member;
    }
    s->shared = observed_alike(s);
    return s;
}

/* Moves the samples' sums into their series' lanes. */
SPECIALISED void load_samples(int k, const ssm_smoother *s, int group, const double *sums)
{
    const ssm_sum_offsets at = ssm_sum_layout(s->panels, k);
    const int packed = ssm_packed(k, 0), rows = s->panels->rows;
    const bool gaps = ssm_panels_have_gaps(s->panels);
    const int *series_of = s->data->series_of, *step_of = s->data->step_of, *members = s->members;
    double *side = (double *)s->side, *lost = (double *)s->lost;
    memset(side, 0, sizeof(vec) * s->data->steps * k);
    memset(lost, 0, gaps ? sizeof(vec) * s->data->steps * packed : 0);
    for (int member = s->first[group]; member < s->first[group + 1]; member++) {
        const size_t n = members[member], t = step_of[n], lane = (size_t)series_of[n] % LANES;
        for (int j = 0; j < k; j++) {
            side[(t * k + j) * LANES + lane] += sums[at.evidence + j * rows + n];
        }
        for (int q = 0; gaps && q < packed; q++) {
            lost[(t * packed + q) * LANES + lane] += sums[at.lost + n * ssm_packed_stride(k) + q];
        }
    }
}

/* Inverts a symmetric matrix, given as its lower triangle, by the sweep operator. Returns its log
 * determinant: NaN unless it is positive definite. `column` is scratch. */
SPECIALISED vec invert(int k, vec *restrict a, vec *restrict column)
{
    vec log_det = {0}, product = vec_all(1);
    for (int p = 0; p < k; p++) {
        for (int i = 0; i < k; i++) {
            column[i] = i < p ? a[p * k + i] : a[i * k + p];
        }
        const vec pivot = column[p], scale = 1 / pivot;
        for (int i = 0; i < k; i++) {
            const vec factor = column[i] * scale;
            for (int j = 0; j <= i; j++) {
                a[i * k + j] -= factor * column[j];
            }
        }
        for (int i = 0; i < k; i++) {
            a[i < p ? p * k + i : i * k + p] = i == p ? -scale : column[i] * scale;
        }
        product *= pivot;
        log_det = VEC_WHERE(pivot > 0, log_det, vec_all(NAN));
        if (p % 8 == 7 || p == k - 1) { /* a longer product might overflow */
            log_det += vec_log(product);
            product = vec_all(1);
        }
    }
    for (int i = 0; i < k; i++) {
        for (int j = 0; j <= i; j++) {
            a[i * k + j] = a[j * k + i] = -a[i * k + j];
        }
    }
    return log_det;
}

/* Defines `sum` as that of a term in l over the k states. */
#define SUM_OVER_STATES(sum, l, term)                                                              \
    vec sum = {0};                                                                                 \
    for (int l = 0; l < k; l++) {                                                                  \
        sum += term;                                                                               \
    }

/* S_t = (I + F'F + A_t - F S_{t-1} F')^-1. Returns the joint precision's log determinant. */
SPECIALISED vec eliminate(int k, const ssm_smoother *s, int group, const ssm_smoother_input *in)
{
    const double *restrict F = in->F, *restrict square = s->square;
    const double *A = in->sums + ssm_sum_layout(s->panels, k).information;
    const size_t steps = s->data->steps;
    vec log_det = {0};
    for (size_t t = 0; t < steps; t++) {
        vec *restrict S = s->S + t * k * k, *restrict G = s->G + t * k * k;
        const vec *lost = s->lost + t * ssm_packed(k, 0);
        const vec count = s->count[group * steps + t], linked = reaches(s, group, (int)t + 1);
        for (int i = 0; i < k; i++) {
            for (int j = 0; j <= i; j++) {
                const double identity = i == j;
                vec entry = count * (A[i * ssm_round_up(k, 4) + j] + identity * in->shrinkage) -
                            lost[ssm_packed(i, j)] + linked * square[i * k + j];
                if (t == 0) {
                    entry += in->initial_precision[i * k + j];
                } else {
                    SUM_OVER_STATES(carried, l, F[i * k + l] * (G - k * k)[l * k + j])
                    entry += identity - carried;
                }
                S[i * k + j] = entry;
            }
        }
        log_det += invert(k, S, s->lag);
        for (int i = 0; i < k; i++) {
            for (int j = 0; j < k; j++) {
                SUM_OVER_STATES(gain, l, S[i * k + l] * F[j * k + l])
                G[i * k + j] = linked * gain;
            }
        }
    }
    return log_det;
}

/* P_t = S_t + G_t P_{t+1} G_t'. */
SPECIALISED void substitute_covariances(int k, const ssm_smoother *s)
{
    const size_t last = s->data->steps - 1, square = (size_t)k * k;
    vec *restrict lag = s->lag, *restrict lag_total = s->lag_total;
    memcpy(s->P + last * square, s->S + last * square, sizeof(vec) * square);
    memset(lag_total, 0, sizeof(vec) * square);
    for (size_t t = last; t-- > 0;) {
        const vec *restrict S = s->S + t * square, *restrict G = s->G + t * square;
        vec *restrict P = s->P + t * square;
        for (int j = 0; j < k; j++) {
            for (int i = 0; i < k; i++) {
                SUM_OVER_STATES(entry, l, P[square + i * k + l] * G[j * k + l])
                lag[j * k + i] = entry; /* transposed, for the next product */
                lag_total[i * k + j] += entry;
            }
        }
        for (int i = 0; i < k; i++) {
            for (int j = 0; j <= i; j++) {
                SUM_OVER_STATES(spread, l, G[i * k + l] * lag[j * k + l])
                P[i * k + j] = P[j * k + i] = S[i * k + j] + spread;
            }
        }
    }
}

/* Returns the quadratic part of twice the log-likelihood. */
SPECIALISED vec solve_means(int k, const ssm_smoother *s, int group, const ssm_smoother_input *in)
{
    const size_t steps = s->data->steps;
    const double *restrict F = in->F;
    vec quadratic = {0};
    for (int i = 0; i < k; i++) {
        SUM_OVER_STATES(prior, l, vec_all(in->initial_precision[i * k + l] * in->mu[l]))
        s->side[i] += reaches(s, group, 0) * prior;
        quadratic -= prior * in->mu[i];
    }
    for (size_t t = 0; t < steps; t++) {
        vec *restrict side = s->side + t * k, *restrict x = s->partial + t * k;
        const vec *restrict S = s->S + t * k * k, live = reaches(s, group, (int)t);
        for (int i = 0; t > 0 && i < k; i++) {
            SUM_OVER_STATES(carried, l, F[i * k + l] * (x - k)[l])
            side[i] += live * carried;
        }
        for (int i = 0; i < k; i++) {
            SUM_OVER_STATES(solved, l, S[i * k + l] * side[l])
            x[i] = solved;
            quadratic += solved * side[i];
        }
    }
    memcpy(s->mean, s->partial, sizeof(vec) * steps * k);
    for (size_t t = steps - 1; t-- > 0;) {
        vec *restrict x = s->mean + t * k;
        const vec *restrict G = s->G + t * k * k;
        for (int i = 0; i < k; i++) {
            SUM_OVER_STATES(pull, l, G[i * k + l] * x[k + l])
            x[i] += pull;
        }
    }
    return quadratic;
}

SPECIALISED void add_moments(int k, const ssm_smoother *s, int group, ssm_moments *moments)
{
    const int steps = s->data->steps;
    vec *restrict sampled = s->totals, *restrict all = sampled + k * k;
    vec *restrict earlier = all + k * k, *restrict lagged = earlier + k * k;
    for (int t = 0; t < steps; t++) {
        const vec *restrict x = s->mean + t * k, *restrict P = s->P + (size_t)t * k * k;
        const vec count = s->count[(size_t)group * steps + t];
        const vec live = reaches(s, group, t), linked = reaches(s, group, t + 1);
        for (int i = 0; i < k; i++) {
            for (int j = 0; j <= i; j++) {
                const vec second = P[i * k + j] + x[i] * x[j];
                sampled[i * k + j] += count * second;
                all[i * k + j] += live * second;
                earlier[i * k + j] += linked * second;
            }
        }
    }
    const vec used = reaches(s, group, 0), *restrict x = s->mean;
    for (int i = 0; i < k; i++) {
        vec *restrict row = lagged + i * k;
        for (int j = 0; j < k; j++) {
            row[j] += used * s->lag_total[i * k + j];
        }
        for (int t = 1; t < steps; t++) { /* the means are 0 past a series' end */
            for (int j = 0; j < k; j++) {
                row[j] += x[t * k + i] * x[(t - 1) * k + j];
            }
        }
        lagged[k * k + i] += x[i];
    }
    moments->series += vec_sum(used);
    moments->steps += vec_sum(s->last[group] + 1);
}

SPECIALISED void store_samples(int k, const ssm_smoother *s, int group, ssm_moments *moments)
{
    const bool gaps = ssm_panels_have_gaps(s->panels);
    for (int member = s->first[group]; member < s->first[group + 1]; member++) {
        const size_t n = s->members[member], t = s->data->step_of[n];
        const size_t lane = (size_t)s->data->series_of[n] % LANES;
        const double *mean = (const double *)(s->mean + t * k) + lane;
        const double *P = (const double *)(s->P + t * k * k) + lane;
        double *restrict x = moments->states + n * k;
        for (int i = 0; i < k; i++) {
            x[i] = mean[i * LANES];
        }
        for (int i = 0; gaps && i < k; i++) {
            double *restrict row = moments->scatter + n * ssm_packed_stride(k) + ssm_packed(i, 0);
            for (int j = 0; j <= i; j++) {
                row[j] = P[(i * k + j) * LANES] + x[i] * x[j];
            }
        }
    }
}

static void store_lanes(const ssm_smoother *s, int group, const vec *in, size_t size, double *out)
{
    for (int lane = 0; lane < LANES && group * LANES + lane < s->data->series; lane++) {
        for (size_t i = 0; i < size; i++) {
            out[(group * LANES + lane) * size + i] = in[i][lane];
        }
    }
}

static void store_paths(const ssm_smoother *s, int group, const ssm_paths *paths)
{
    const size_t size = (size_t)s->data->steps * s->k;
    store_lanes(s, group, s->mean, size, paths->mean);
    store_lanes(s, group, s->P, size * s->k, paths->covariance);
    store_lanes(s, group, s->partial, size, paths->partial_mean);
    store_lanes(s, group, s->S, size * s->k, paths->partial_covariance);
}

static void store_totals(const ssm_smoother *s, ssm_moments *moments)
{
    const int k = s->k;
    double *symmetric[] = {moments->sampled, moments->all, moments->earlier};
    for (int i = 0; i < k; i++) {
        for (int which = 0; which < 3; which++) {
            for (int j = 0; j <= i; j++) {
                const double sum = vec_sum(s->totals[(which * k + i) * k + j]);
                symmetric[which][i * k + j] = symmetric[which][j * k + i] = sum;
            }
        }
        for (int j = 0; j < k; j++) {
            moments->lagged[i * k + j] = vec_sum(s->totals[(3 * k + i) * k + j]);
        }
        moments->first[i] = vec_sum(s->totals[4 * k * k + i]);
    }
}

SPECIALISED double smooth(int k, ssm_smoother *s, const ssm_smoother_input *in,
                          ssm_moments *moments, const ssm_paths *paths)
{
    for (int i = 0; i < k; i++) {
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int l = 0; l < k; l++) {
                sum += in->F[l * k + i] * in->F[l * k + j];
            }
            s->square[i * k + j] = sum;
        }
    }
    memset(s->totals, 0, sizeof(vec) * (4 * k * k + k));
    moments->series = moments->steps = 0;
    vec log_det = {0}, twice_loglik = {0};
    for (int group = 0; group < s->groups; group++) {
        load_samples(k, s, group, in->sums);
        if (group == 0 || !s->shared) {
            log_det = eliminate(k, s, group, in);
            substitute_covariances(k, s);
        }
        twice_loglik += reaches(s, group, 0) * (solve_means(k, s, group, in) - log_det);
        add_moments(k, s, group, moments);
        store_samples(k, s, group, moments);
        if (paths != NULL) {
            store_paths(s, group, paths);
        }
    }
    store_totals(s, moments);
    return vec_sum(twice_loglik) / 2;
}

double SSM_VARIANT(ssm_smooth)(ssm_smoother *s, const ssm_smoother_input *input,
                               ssm_moments *moments, const ssm_paths *paths)
{
    /* A constant k lets the short loops unroll. That is slow to compile, so x86 processors older
     * than AVX2 go without. */
#define CASE(k)                                                                                    \
    case k:                                                                                        \
        return smooth(k, s, input, moments, paths)
    switch (s->k) {
#if defined(__AVX2__) || !defined(__x86_64__)
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(5);
        CASE(6);
        CASE(7);
        CASE(8);
#endif
    default:
        return smooth(s->k, s, input, moments, paths);
    }
}
