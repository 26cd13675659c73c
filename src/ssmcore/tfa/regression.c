#include "tfa/regression.h"

#include <math.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

#define RIDGE 1e-10 /* of the diagonal: it settles only what the genes leave open */
#define NEGLIGIBLE 1e-4

typedef struct {
    const double *weights; /* those that `inverse` was made for */
    double *inverse, *ridge, *scratch;
} workspace;

static double along(const ssm_tfa_links *x, int gene, const double *by_factor)
{
    double sum = 0;
    for (int l = x->first[gene]; l < x->first[gene + 1]; l++) {
        sum += x->weight[l] * by_factor[x->factor_of[l]];
    }
    return sum;
}

static bool invert_design(const ssm_tfa_links *x, const double *weights, workspace *work)
{
    const int q = x->factors;
    double *gram = memset(work->inverse, 0, sizeof(double) * q * q);
    for (int n = 0; n < x->genes; n++) {
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            double *row = gram + x->factor_of[l] * q;
            for (int k = x->first[n]; k < x->first[n + 1]; k++) {
                row[x->factor_of[k]] += weights[n] * x->weight[l] * x->weight[k];
            }
        }
    }
    for (int j = 0; j < q; j++) {
        work->ridge[j] = gram[j * q + j] > 0 ? RIDGE * gram[j * q + j] : 1;
        gram[j * q + j] += work->ridge[j];
    }
    work->weights = weights;
    double log_det;
    return ssm_invert_symmetric(q, gram, work->scratch, &log_det) > 0;
}

/* activity += (X' W X)^-1 X' W (y - X activity). A second call removes the ridge's bias. */
static void improve(const ssm_tfa_links *x, const double *y, workspace *work, double *activity)
{
    const int q = x->factors;
    double *pull = memset(work->scratch, 0, sizeof(double) * q);
    for (int n = 0; n < x->genes; n++) {
        const double residual = work->weights[n] * (y[n] - along(x, n, activity));
        for (int l = x->first[n]; l < x->first[n + 1]; l++) {
            pull[x->factor_of[l]] += x->weight[l] * residual;
        }
    }
    for (int j = 0; j < q; j++) {
        for (int k = 0; k < q; k++) {
            activity[k] += work->inverse[j * q + k] * pull[j];
        }
    }
}

/* activity - (X' W X)^-1 x w residual / (1 - leverage); 0 where it rests on this gene alone. */
static void hold_out(const ssm_tfa_links *x, int n, double residual, const workspace *work,
                     const double *activity, double *out)
{
    double rest = 1;
    for (int l = x->first[n]; l < x->first[n + 1]; l++) {
        out[l] = work->weights[n] * along(x, n, work->inverse + x->factor_of[l] * x->factors);
        rest -= x->weight[l] * out[l];
    }
    for (int l = x->first[n]; l < x->first[n + 1]; l++) {
        const double with_gene = activity[x->factor_of[l]];
        out[l] = rest > NEGLIGIBLE ? with_gene - out[l] * residual / rest
                                   : with_gene * (fabs(x->weight[l] * out[l]) < NEGLIGIBLE);
    }
}

static int regress_column(const void *untyped, int64_t column, ssm_worker *worker)
{
    const ssm_tfa_regressions *batch = untyped;
    const ssm_tfa_links *x = &batch->links;
    const int q = x->factors;
    if (worker->state == NULL) {
        const workspace fresh = {NULL, SSM_NEW(&worker->arena, double, (size_t)q *q),
                                 SSM_NEW(&worker->arena, double, q),
                                 SSM_NEW(&worker->arena, double, q)};
        if ((worker->state = SSM_NEW(&worker->arena, workspace, 1)) == NULL) {
            return SSM_ERR_NO_MEMORY;
        }
        *(workspace *)worker->state = fresh;
    }
    workspace *work = worker->state;
    const double *y = batch->values + column * x->genes;
    const double *weights = batch->weights + column * x->genes;
    const bool same = work->weights && !memcmp(work->weights, weights, sizeof(double) * x->genes);
    if (!same && !invert_design(x, weights, work)) {
        return SSM_ERR_NUMERICAL;
    }
    double *activity = memset(batch->activity + column * q, 0, sizeof(double) * q);
    improve(x, y, work, activity);
    improve(x, y, work, activity);
    for (int j = 0; j < q; j++) {
        batch->inverse[column * q + j] = work->inverse[j * q + j];
        batch->unknown[column * q + j] = work->inverse[j * q + j] * work->ridge[j];
    }
    double squares = 0;
    for (int n = 0; n < x->genes; n++) {
        const double residual = y[n] - along(x, n, activity);
        squares += weights[n] * residual * residual;
        if (batch->held_out != NULL) {
            hold_out(x, n, residual, work, activity, batch->held_out + column * x->first[x->genes]);
        }
    }
    batch->squares[column] = squares;
    return SSM_OK;
}

int ssm_tfa_regress(const ssm_tfa_regressions *batch, int threads, ssm_monitor *monitor)
{
    return ssm_run_jobs(regress_column, batch, batch->count, threads, monitor);
}
