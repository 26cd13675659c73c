#include "ssm/components.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum {
    FILLING_ROUNDS = 30,
    BLOCK = 128,      /* genes handled while they are in cache */
    LAPACK_WORK = 64, /* workspace for each row of a matrix */
};

typedef struct {
    int genes, samples, k;
    double *Z;         /* genes x samples: standardised, filled and centred */
    double *shift;     /* genes: what centring the filled values took off */
    double *axes;      /* k x samples, orthonormal rows */
    double *next;      /* k x samples */
    double *scores;    /* genes x k */
    int *gaps;         /* the samples that each gene misses */
    size_t *first_gap; /* genes + 1 offsets into gaps */
    double *work;
} problem;

static void standardise(const problem *p, const double *values, ssm_components *out)
{
    size_t gaps = 0;
    for (int gene = 0; gene < p->genes; gene++) {
        const double *y = values + (size_t)gene * p->samples;
        double *z = p->Z + (size_t)gene * p->samples, sum = 0, squares = 0;
        for (int n = 0; n < p->samples; n++) {
            if (isnan(y[n])) {
                p->gaps[gaps++] = n;
            } else {
                sum += y[n];
            }
        }
        p->first_gap[gene + 1] = gaps;
        const double observed = p->samples - (double)(gaps - p->first_gap[gene]);
        const double mean = sum / observed;
#pragma omp simd reduction(+ : squares)
        for (int n = 0; n < p->samples; n++) {
            z[n] = isnan(y[n]) ? 0 : y[n] - mean;
            squares += z[n] * z[n];
        }
        out->mean[gene] = mean;
        out->sd[gene] = sqrt(squares / observed);
        const double factor = 1 / out->sd[gene];
        for (int n = 0; n < p->samples; n++) {
            z[n] *= factor;
        }
    }
}

/* Makes the axes an orthonormal basis of the rows of `next`. */
static void orthonormalise(const problem *p)
{
    double *tau = p->work, *work = tau + p->k;
    const int size = (LAPACK_WORK - 1) * p->k;
    memcpy(p->axes, p->next, sizeof(double) * p->k * p->samples);
    scipy_LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, p->samples, p->k, p->axes, p->samples, tau, work,
                              size);
    scipy_LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, p->samples, p->k, p->k, p->axes, p->samples, tau,
                              work, size);
}

/* scores = Z axes', for a block of genes. */
static void project(const problem *p, int first, int count)
{
    scipy_cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, p->k, p->samples, 1,
                      p->Z + (size_t)first * p->samples, p->samples, p->axes, p->samples, 0,
                      p->scores + (size_t)first * p->k, p->k);
}

/* The leading right singular vectors of Z, through the Gram matrix of its shorter side. */
static int leading_axes(const problem *p, ssm_arena *arena)
{
    const bool by_sample = p->samples <= p->genes;
    const int n = by_sample ? p->samples : p->genes, k = p->k;
    double *gram = SSM_NEW(arena, double, (size_t)n *n), *values = SSM_NEW(arena, double, n);
    double *vectors = by_sample ? p->axes : p->scores;
    int *support = SSM_NEW(arena, int, 2 * k), *work = SSM_NEW(arena, int, 10 * (size_t)n), found;
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    scipy_cblas_dsyrk(CblasColMajor, CblasLower, by_sample ? CblasNoTrans : CblasTrans, n,
                      by_sample ? p->genes : p->samples, 1, p->Z, p->samples, 0, gram, n);
    if (scipy_LAPACKE_dsyevr_work(LAPACK_COL_MAJOR, 'V', 'I', 'L', n, gram, n, 0, 0, n - k + 1, n,
                                  0, &found, values, vectors, n, support, p->work, LAPACK_WORK * n,
                                  work, 10 * n) != 0) {
        return SSM_ERR_NUMERICAL;
    }
    for (int j = 0; j < k / 2; j++) { /* largest first */
        scipy_cblas_dswap(n, vectors + (size_t)j * n, 1, vectors + (size_t)(k - 1 - j) * n, 1);
    }
    if (!by_sample) {
        scipy_cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, k, p->samples, n, 1, vectors,
                          n, p->Z, p->samples, 0, p->next, p->samples);
        orthonormalise(p);
    }
    return SSM_OK;
}

static inline double fitted(const problem *p, int gene, int sample)
{
    double sum = 0;
    for (int j = 0; j < p->k; j++) {
        sum += p->scores[(size_t)gene * p->k + j] * p->axes[j * p->samples + sample];
    }
    return sum;
}

/* Sets a gene's gaps to their fitted values, and centres it again. */
static void refill(const problem *p, int gene)
{
    double *z = p->Z + (size_t)gene * p->samples, moved = 0;
    for (size_t gap = p->first_gap[gene]; gap < p->first_gap[gene + 1]; gap++) {
        const double value = fitted(p, gene, p->gaps[gap]);
        moved += value - z[p->gaps[gap]];
        z[p->gaps[gap]] = value;
    }
    moved /= p->samples;
    p->shift[gene] += moved;
    for (int n = 0; moved != 0 && n < p->samples; n++) {
        z[n] -= moved;
    }
}

/* Refills the gaps, and takes one step of subspace iteration. */
static void filling_round(const problem *p)
{
    for (int first = 0; first < p->genes; first += BLOCK) {
        const int count = p->genes - first < BLOCK ? p->genes - first : BLOCK;
        project(p, first, count);
        for (int gene = first; gene < first + count; gene++) {
            refill(p, gene);
        }
        project(p, first, count);
        scipy_cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, p->k, p->samples, count, 1,
                          p->scores + (size_t)first * p->k, p->k, p->Z + (size_t)first * p->samples,
                          p->samples, first > 0, p->next, p->samples);
    }
    orthonormalise(p);
}

static double residual_variance(const problem *p, int gene)
{
    const double *z = p->Z + (size_t)gene * p->samples, *scores = p->scores + (size_t)gene * p->k;
    double squares =
        scipy_cblas_ddot(p->samples, z, 1, z, 1) - scipy_cblas_ddot(p->k, scores, 1, scores, 1);
    int observed = p->samples;
    for (size_t gap = p->first_gap[gene]; gap < p->first_gap[gene + 1]; gap++, observed--) {
        const double residual = z[p->gaps[gap]] - fitted(p, gene, p->gaps[gap]);
        squares -= residual * residual;
    }
    return squares / fmax(observed - 1 - p->k, 1);
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int ssm_components_init(ssm_components *components, ssm_arena *arena, const ssm_data *data, int k,
                        ssm_monitor *monitor)
{
    const size_t genes = data->genes, samples = data->samples, gaps = ssm_count_gaps(data);
    ssm_arena temporary = {0};
    *components = (ssm_components){
        .mean = SSM_NEW(arena, double, genes),
        .sd = SSM_NEW(arena, double, genes),
        .scores = SSM_NEW(arena, double, genes *k),
    };
    const problem p = {
        .genes = data->genes,
        .samples = data->samples,
        .k = k,
        .Z = SSM_NEW(&temporary, double, genes *samples),
        .shift = SSM_NEW(&temporary, double, genes),
        .axes = SSM_NEW(&temporary, double, k *samples),
        .next = SSM_NEW(&temporary, double, k *samples),
        .scores = components->scores,
        .gaps = SSM_NEW(&temporary, int, gaps),
        .first_gap = SSM_NEW(&temporary, size_t, genes + 1),
        .work = SSM_NEW(&temporary, double, LAPACK_WORK *samples),
    };
    double *variances = SSM_NEW(&temporary, double, genes);
    int status = SSM_ERR_NO_MEMORY;
    if (arena->failed || temporary.failed) {
        goto out;
    }
    standardise(&p, data->values, components);
    if ((status = leading_axes(&p, &temporary)) != SSM_OK) {
        goto out;
    }
    for (int round = 0; gaps > 0 && round < FILLING_ROUNDS; round++) {
        if (ssm_cancelled(monitor)) {
            status = SSM_ERR_CANCELLED;
            goto out;
        }
        filling_round(&p);
    }
    project(&p, 0, p.genes);
    for (int gene = 0; gene < p.genes; gene++) {
        components->mean[gene] += p.shift[gene] * components->sd[gene];
        variances[gene] = residual_variance(&p, gene);
    }
    qsort(variances, genes, sizeof(double), ascending);
    components->noise = fmax((variances[(genes - 1) / 2] + variances[genes / 2]) / 2, 1e-6);
out:
    ssm_arena_free(&temporary);
    return status;
}
