#include "tfa/gene_tests.h"

#include <math.h>

#include "base/simd.h"
#include "base/status.h"

/* The share of a column's squares below which only rounding error is left. */
#define SPANNED 1e-10

/* One gene's regression, by Gram-Schmidt. Every column is weighted, and 0 where y is missing. */
typedef struct {
    const ssm_tfa_gene_tests *tests;
    int vectors; /* in a column */
    int rank, most_rank;
    double *root_weight;
    vec *y, *basis;
} regression;

static inline double dot(const regression *r, const vec *a, const vec *b)
{
    vec sum = {0};
    for (int v = 0; v < r->vectors; v++) {
        sum += a[v] * b[v];
    }
    return vec_sum(sum);
}

/* Where a column is written before it joins the basis. */
static inline double *next_column(const regression *r)
{
    return (double *)(r->basis + (size_t)r->rank * r->vectors);
}

/* Removes from a column what the basis spans, and returns the squares that are left. */
static double project_out(const regression *r, vec *column)
{
    for (const vec *u = r->basis; (const double *)u < next_column(r); u += r->vectors) {
        const double along = dot(r, u, column);
        for (int v = 0; v < r->vectors; v++) {
            column[v] -= along * u[v];
        }
    }
    return dot(r, column, column);
}

static ssm_tfa_addition add_column(regression *r)
{
    vec *column = (vec *)next_column(r);
    const double before = dot(r, column, column), after = project_out(r, column);
    if (!(after > SPANNED * before && after > 1e-200)) {
        return (ssm_tfa_addition){0, 0};
    }
    const double length = sqrt(after), scale = 1 / length;
    for (int v = 0; v < r->vectors; v++) {
        column[v] *= scale;
    }
    r->rank++;
    return (ssm_tfa_addition){dot(r, column, r->y), length};
}

static ssm_tfa_addition add_curve(regression *r, size_t row)
{
    const ssm_tfa_data *data = &r->tests->data;
    if (r->rank >= r->most_rank) {
        return (ssm_tfa_addition){0, 0};
    }
    const double *curve = r->tests->curves + row * data->times;
    double *column = next_column(r);
    for (int s = 0; s < data->samples; s++) {
        column[s] = r->root_weight[s] * curve[data->time_of[s]];
    }
    return add_column(r);
}

static void test_gene(regression *r, size_t n)
{
    const ssm_tfa_gene_tests *tests = r->tests;
    const ssm_tfa_data *data = &tests->data;
    const ssm_tfa_links *x = &data->links;
    const double *values = data->values + n * data->samples;
    int seen = 0;
    for (int s = 0; s < data->samples; s++) {
        const double known = data->variances ? data->variances[n * data->samples + s] : 0;
        const bool missing = isnan(values[s]);
        r->root_weight[s] = missing ? 0 : known > 0 ? 1 / sqrt(1 + known / tests->noise) : 1;
        ((double *)r->y)[s] = missing ? 0 : r->root_weight[s] * values[s];
        seen += !missing;
    }
    r->rank = 0;
    for (int batch = 0; batch < tests->batches; batch++) {
        for (int s = 0; s < data->samples; s++) {
            next_column(r)[s] = r->root_weight[s] * (tests->batch_of[s] == batch);
        }
        add_column(r);
    }
    const int levels = r->rank;
    r->most_rank = seen < levels + data->times - 1 ? seen : levels + data->times - 1;
    project_out(r, r->y);

    for (int l = x->first[n]; l < x->first[n + 1]; l++) {
        for (int other = x->first[n]; other < x->first[n + 1]; other++) {
            if (other != l) {
                add_curve(r, x->factor_of[other]);
            }
        }
        tests->links[l] = add_curve(r, x->factor_of[l]);
        r->rank = levels;
    }
    for (int l = x->first[n]; l < x->first[n + 1]; l++) {
        add_curve(r, x->factor_of[l]);
    }
    const int own = r->rank;
    tests->own[n] = (ssm_tfa_residual){project_out(r, r->y), seen - own};
    for (int j = 0; tests->decoy_row[n] >= 0 && j < x->factors; j++) {
        tests->decoys[(size_t)tests->decoy_row[n] * x->factors + j] =
            add_curve(r, (size_t)tests->decoy_curves[n] + j);
        r->rank = own;
    }
    for (int wave = 0; wave < tests->waves && wave < (seen - own) / 2; wave++) {
        add_curve(r, wave);
    }
    tests->with_waves[n] = (ssm_tfa_residual){project_out(r, r->y), seen - r->rank};
}

int SSM_VARIANT(ssm_tfa_test)(const void *batch, int64_t job, ssm_worker *worker)
{
    const ssm_tfa_gene_tests *tests = batch;
    const ssm_tfa_data *data = &tests->data;
    regression r = {.tests = tests, .vectors = ssm_tfa_padded(data->samples) / LANES};
    ssm_arena_free(&worker->arena);
    r.root_weight = SSM_NEW(&worker->arena, double, data->samples);
    r.y = SSM_NEW(&worker->arena, vec, r.vectors);
    r.basis = SSM_NEW(&worker->arena, vec, (size_t)(tests->batches + data->times) * r.vectors);
    if (worker->arena.failed) {
        return SSM_ERR_NO_MEMORY;
    }
    const int start = job * SSM_TFA_TESTS_A_JOB;
    for (int n = start; n < start + SSM_TFA_TESTS_A_JOB && n < data->links.genes; n++) {
        test_gene(&r, n);
    }
    return SSM_OK;
}
