#include "ssm/panels.h"

#include <math.h>

#include "base/status.h"

#define LOG_TWO_PI 1.8378770664093453

int ssm_panels_init(ssm_panels *panels, ssm_arena *arena, const ssm_data *data, const double *mean,
                    const double *scale)
{
    const int samples = data->samples, rows = ssm_round_up(samples, 4);
    const size_t padded = ssm_round_up(data->genes, SSM_PANEL);
    *panels = (ssm_panels){
        .genes = data->genes,
        .samples = samples,
        .count = (int)(padded / SSM_PANEL),
        .rows = rows,
        .scale = scale,
        .values = SSM_NEW(arena, double, padded *rows),
        .observed = SSM_NEW(arena, double, padded),
        .squares = SSM_NEW(arena, double, padded),
        .gaps = SSM_NEW(arena, ssm_gap, ssm_count_gaps(data)),
        .first_gap = SSM_NEW(arena, size_t, padded / SSM_PANEL + 1),
    };
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }

    size_t gaps = 0;
    for (int gene = 0; gene < data->genes; gene++) {
        const double *in = data->values + (size_t)gene * samples, factor = 1 / scale[gene];
        double *out = panels->values + ssm_panel_index(rows, gene, 0), squares = 0;
        int observed = 0;
        for (int n = 0; n < samples; n++) {
            if (isnan(in[n])) {
                panels->gaps[gaps++] = (ssm_gap){gene % SSM_PANEL, n};
            } else {
                const double z = (in[n] - mean[gene]) * factor;
                out[n * SSM_PANEL] = z;
                squares += z * z;
                observed++;
            }
        }
        panels->observed[gene] = observed;
        panels->squares[gene] = squares;
        panels->first_gap[gene / SSM_PANEL + 1] = gaps;
        panels->constant -= observed * (LOG_TWO_PI / 2 + log(scale[gene]));
    }
    return SSM_OK;
}
