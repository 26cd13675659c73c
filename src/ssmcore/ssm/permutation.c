#include "ssm/permutation.h"

#include "base/dense.h"
#include "base/status.h"

enum { MOST_PAIRS = 1 << 16 };

typedef struct {
    const ssm_permutations *permutations;
    int32_t *rows;
} batch;

/* The gaps stay where they are. NULL if the arena fails. */
static const double *shuffle_genes(ssm_arena *arena, const ssm_data *data, ssm_random *stream)
{
    const size_t samples = data->samples;
    double *shuffled = SSM_NEW(arena, double, data->genes *samples);
    int *cells = SSM_NEW(arena, int, samples);
    for (size_t gene = 0; !arena->failed && gene < (size_t)data->genes; gene++) {
        const double *y = data->values + gene * samples;
        int observed = 0;
        for (int n = 0; n < data->samples; n++) {
            cells[observed] = n;
            observed += !isnan(y[n]);
        }
        ssm_random_shuffle(stream, observed, cells);
        for (size_t n = 0; n < samples; n++) {
            shuffled[gene * samples + n] = isnan(y[n]) ? y[n] : y[cells[--observed]];
        }
    }
    return arena->failed ? NULL : shuffled;
}

/* Psi = W F (W'W)^-1 W', where W is the loadings over the noise's sd. */
static int count_sizes(const ssm_em *em, ssm_arena *arena, int32_t *row)
{
    const size_t k = em->k, genes = em->data.genes;
    double *targets = SSM_NEW(arena, double, genes *k), *sources = SSM_NEW(arena, double, genes *k);
    double *gram = SSM_NEW(arena, double, 3 * k * k);
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    for (size_t gene = 0; gene < genes; gene++) {
        const double *own = em->points[0].genes + ssm_panel_index(em->k + 1, (int)gene, 0);
        const double factor = exp(-own[k * SSM_PANEL] / 2);
        double *w = targets + gene * k;
        for (size_t i = 0; i < k; i++) {
            w[i] = own[i * SSM_PANEL] * factor;
            for (size_t j = 0; j <= i; j++) {
                gram[i * k + j] += w[i] * w[j];
            }
        }
    }
    double *inverse = gram + k * k, *core = inverse + k * k;
    for (size_t i = 0; i < k; i++) {
        gram[i * k + i] += 1e-12; /* a state may have no genes at all */
    }
    if (!ssm_invert(em->k, gram, inverse)) {
        return SSM_OK;
    }
    ssm_multiply(em->k, em->points[0].dynamics, inverse, core);
    for (size_t gene = 0; gene < genes; gene++) {
        for (size_t i = 0; i < k; i++) {
            for (size_t j = 0; j < k; j++) {
                sources[gene * k + i] += core[i * k + j] * targets[gene * k + j];
            }
        }
    }
    for (size_t shift = 0; shift < genes && shift <= 1 + MOST_PAIRS / genes; shift++) {
        for (size_t target = 0; target < genes; target++) {
            const size_t source = target + shift - (target + shift < genes ? 0 : genes);
            double psi = 0;
            for (size_t j = 0; j < k; j++) {
                psi += targets[target * k + j] * sources[source * k + j];
            }
            row[(shift == 0) * SSM_BINS + ssm_level(psi * psi) / SSM_BIN_LEVELS]++;
        }
    }
    return SSM_OK;
}

static int run_permutation(const void *untyped, int64_t index, ssm_worker *worker)
{
    const batch *b = untyped;
    const ssm_permutations *p = b->permutations;
    int32_t *row = b->rows + index * 2 * SSM_BINS;
    ssm_random stream = ssm_random_stream(p->seed, "permutation", p->jobs[index]);
    ssm_data data = p->data;
    ssm_em em;
    ssm_summary summary;
    memset(row, 0, sizeof(int32_t) * 2 * SSM_BINS);
    ssm_arena_free(&worker->arena);
    if ((data.values = shuffle_genes(&worker->arena, &p->data, &stream)) == NULL) {
        return SSM_ERR_NO_MEMORY;
    }
    int status = ssm_em_init(&em, &worker->arena, &data, p->k, &p->options, 1, worker->monitor);
    if (status != SSM_OK) {
        return status;
    }
    ssm_em_start(&em, p->g, NULL);
    status = ssm_em_run(&em, p->g, worker->monitor, &summary, NULL);
    return status == SSM_OK && isfinite(summary.objective) ? count_sizes(&em, &worker->arena, row)
                                                           : status;
}

int ssm_permute(const ssm_permutations *permutations, int32_t *rows, int threads,
                ssm_monitor *monitor)
{
    const batch b = {permutations, rows};
    return ssm_run_jobs(run_permutation, &b, permutations->count, threads, monitor);
}
