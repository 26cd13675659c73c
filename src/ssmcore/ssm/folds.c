#include "ssm/folds.h"

#include <string.h>

/* True if the values could be fitted: at least 3, and not all but equal. */
static bool can_be_fitted(int samples, const double *y)
{
    double low = INFINITY, high = -INFINITY;
    int observed = 0;
    for (int n = 0; n < samples; n++) {
        observed += !isnan(y[n]);
        low = y[n] < low ? y[n] : low;
        high = y[n] > high ? y[n] : high;
    }
    return observed >= 3 && high - low > fmax(1e-12 * fabs(high), 1e-100);
}

const double *ssm_hide_fold(ssm_arena *arena, const ssm_data *data, uint64_t seed, int fold)
{
    const size_t samples = data->samples;
    double *kept = SSM_NEW(arena, double, data->genes *samples);
    int *cells = SSM_NEW(arena, int, samples);
    if (arena->failed) {
        return NULL;
    }
    ssm_random stream = ssm_random_stream(seed, "folds", 0);
    memcpy(kept, data->values, sizeof(double) * data->genes * samples);
    /* The cells are dealt to the folds in turn, and the deal runs on from gene to gene. */
    for (size_t gene = 0, next = fold; gene < (size_t)data->genes; gene++) {
        double *y = kept + gene * samples;
        size_t observed = 0;
        for (int n = 0; n < data->samples; n++) {
            cells[observed] = n;
            observed += !isnan(y[n]);
        }
        ssm_random_shuffle(&stream, (int)observed, cells);
        for (; next < observed; next += SSM_FOLDS) {
            y[cells[next]] = NAN;
        }
        next -= observed;
        if (!can_be_fitted(data->samples, y)) {
            memcpy(y, data->values + gene * samples, sizeof(double) * samples);
        }
    }
    return kept;
}

static double variance(int samples, const double *y, double *mean)
{
    double observed = 0, sum = 0, squares = 0;
    for (int n = 0; n < samples; n++) {
        observed += !isnan(y[n]);
        sum += isnan(y[n]) ? 0 : y[n];
    }
    *mean = sum / observed;
    for (int n = 0; n < samples; n++) {
        squares += isnan(y[n]) ? 0 : (y[n] - *mean) * (y[n] - *mean);
    }
    return squares / observed;
}

ssm_held_out ssm_held_out_error(const ssm_em *em, const double *values)
{
    const int k = em->k, samples = em->data.samples;
    ssm_held_out total = {0};
    double hidden = 0;
    for (int gene = 0; gene < em->data.genes; gene++) {
        const double *y = values + (size_t)gene * samples;
        const double *kept = em->data.values + (size_t)gene * samples;
        const double *H = em->points[0].genes + ssm_panel_index(k + 1, gene, 0);
        double mean;
        const double weight = 1 / variance(samples, y, &mean);
        variance(samples, kept, &mean);
        for (int n = 0; n < samples; n++) {
            if (isnan(kept[n]) && !isnan(y[n])) {
                double signal = 0;
                for (int j = 0; j < k; j++) {
                    signal += H[j * SSM_PANEL] * em->estep.moments.states[n * k + j];
                }
                const double error =
                    y[n] - em->components.mean[gene] - signal * em->components.sd[gene];
                const double plain = y[n] - (em->options.center ? mean : 0);
                total.model += weight * error * error;
                total.baseline += weight * plain * plain;
                hidden++;
            }
        }
    }
    return (ssm_held_out){total.model / hidden, total.baseline / hidden};
}
