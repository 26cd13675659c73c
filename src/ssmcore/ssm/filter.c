#include "ssm/filter.h"

#include <string.h>

#include "base/arena.h"
#include "base/dense.h"
#include "base/status.h"

static void transform(int k, const double *matrix, const double *x, double *out)
{
    for (int i = 0; i < k; i++) {
        out[i] = 0;
        for (int j = 0; j < k; j++) {
            out[i] += matrix[i * k + j] * x[j];
        }
    }
}

/* The partial moments also hold the precision F'F of x_{t+1} = 0: takes it out. `work` holds
 * k x k + k. False on a numerical failure. */
static bool unlink_next(int k, const double *F, double *mean, double *covariance, double *work)
{
    double *precision = work, *side = work + k * k;
    if (!ssm_invert(k, covariance, precision)) {
        return false;
    }
    transform(k, precision, mean, side);
    for (int i = 0; i < k; i++) {
        for (int j = 0; j <= i; j++) {
            for (int l = 0; l < k; l++) {
                precision[i * k + j] -= F[l * k + i] * F[l * k + j];
            }
        }
    }
    if (!ssm_invert(k, precision, covariance)) {
        return false;
    }
    transform(k, covariance, side, mean);
    return true;
}

static ssm_gaussians at(ssm_gaussians all, size_t index, size_t k)
{
    return (ssm_gaussians){all.mean + index * k, all.covariance + index * k * k};
}

static void copy(size_t k, const double *mean, const double *covariance, ssm_gaussians to)
{
    memcpy(to.mean, mean, sizeof(double) * k);
    memcpy(to.covariance, covariance, sizeof(double) * k * k);
}

static void advance(int k, const double *F, ssm_gaussians from, ssm_gaussians to, double *work)
{
    transform(k, F, from.mean, to.mean);
    ssm_multiply(k, F, from.covariance, work);
    ssm_multiply_transposed(k, work, F, to.covariance);
    for (int i = 0; i < k; i++) {
        to.covariance[i * k + i] += 1;
    }
}

int ssm_filter(const ssm_data *data, int k, const double *F, const double *mu,
               const double *initial_covariance, const ssm_paths *paths, const ssm_filtered *out)
{
    const size_t steps = out->steps;
    ssm_arena arena = {0};
    double *work = SSM_NEW(&arena, double, (size_t)k *(k + 1));
    bool *sampled = SSM_NEW(&arena, bool, data->series *steps);
    int *last = SSM_NEW(&arena, int, data->series);
    int status = arena.failed ? SSM_ERR_NO_MEMORY : SSM_OK;
    for (int n = 0; status == SSM_OK && n < data->samples; n++) {
        const int series = data->series_of[n], t = data->step_of[n];
        sampled[series * steps + t] = true;
        last[series] = t > last[series] ? t : last[series];
    }
    const ssm_gaussians partial = {paths->partial_mean, paths->partial_covariance};
    for (size_t index = 0; status == SSM_OK && index < data->series * steps; index++) {
        const size_t series = index / steps, t = index % steps;
        const ssm_gaussians before = at(out->predicted, index, k);
        const ssm_gaussians after = at(out->filtered, index, k);
        if (t == 0) {
            copy(k, mu, initial_covariance, before);
        } else {
            advance(k, F, at(out->filtered, index - 1, k), before, work);
        }
        const ssm_gaussians from =
            sampled[index] ? at(partial, series * data->steps + t, k) : before;
        copy(k, from.mean, from.covariance, after);
        if (sampled[index] && (int)t < last[series] &&
            !unlink_next(k, F, after.mean, after.covariance, work)) {
            status = SSM_ERR_NUMERICAL;
        }
    }
    ssm_arena_free(&arena);
    return status;
}
