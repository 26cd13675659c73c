#include "ssm/draws.h"

#include <string.h>

#include "ssm/products.h"

static inline vec square_root(vec x)
{
    for (int lane = 0; lane < LANES; lane++) {
        x[lane] = sqrt(x[lane]);
    }
    return x;
}

/* The low 32 bits, as a number in the open interval (0, 1). */
static inline vec uniform(vec_bits bits)
{
    return (vec)((bits & 0xffffffffu) << 20 | 0x3ff0000000080000u) - 1;
}

/* Fills an even number of rows with normal deviates, by Box and Muller's method. A lane takes the
 * bits that the stream would give its cell, so the deviates do not depend on the vectors' width. */
static void draw_normals(int rows, ssm_random *stream, vec *out)
{
    for (int n = 0; n < rows; n += 2) {
        _Alignas(vec) uint64_t drawn[SSM_PANEL];
        ssm_random own = *stream;
        for (int gene = 0; gene < SSM_PANEL; gene++) {
            drawn[gene] = ssm_random_bits(&own);
        }
        *stream = own;
        EACH_VECTOR(v) {
            vec_bits bits;
            memcpy(&bits, drawn + v * LANES, sizeof(bits));
            const vec radius = square_root(-2 * vec_log(uniform(bits)));
            /* Half of the angle, whose series are good to 1e-10. */
            const vec half = (uniform(bits >> 32) - 0.5) * 3.141592653589793, z = half * half;
            vec sine = vec_all(1), cosine = vec_all(1);
#pragma GCC unroll 8
            for (int power = 14; power > 0; power -= 2) {
                sine = 1 - sine * z * (1.0 / (power * (power + 1)));
                cosine = 1 - cosine * z * (1.0 / (power * (power - 1)));
            }
            sine *= half;
            out[n * ROW + v] = radius * (2 * sine * cosine);
            out[(n + 1) * ROW + v] = radius * (1 - 2 * sine * sine);
        }
    }
}

static void clear_gaps(const ssm_panels *panels, int panel, vec *rows)
{
    for (size_t gap = panels->first_gap[panel]; gap < panels->first_gap[panel + 1]; gap++) {
        ((double *)rows)[(size_t)panels->gaps[gap].sample * SSM_PANEL + panels->gaps[gap].gene] = 0;
    }
}

static void centre_batches(const ssm_draw *draw, int samples, vec *y, vec *sums)
{
    memset(sums, 0, sizeof(vec) * 2 * draw->batches * ROW);
    vec *counts = sums + draw->batches * ROW;
    for (int n = 0; n < samples; n++) {
        counts[draw->batch_of[n]] += 1;
        EACH_VECTOR(v) {
            sums[draw->batch_of[n] * ROW + v] += y[n * ROW + v];
        }
    }
    for (int n = 0; n < samples; n++) {
        const vec share = 1 / counts[draw->batch_of[n]];
        EACH_VECTOR(v) {
            y[n * ROW + v] -= sums[draw->batch_of[n] * ROW + v] * share;
        }
    }
}

static void centre(const ssm_draw *draw, int samples, vec *y, vec *mean)
{
    EACH_VECTOR(v) {
        vec sum = {0};
        for (int n = 0; draw->find_mean && n < samples; n++) {
            sum += y[n * ROW + v];
        }
        mean[v] = draw->find_mean ? sum / (double)samples : mean[v];
        for (int n = 0; n < samples; n++) {
            y[n * ROW + v] -= mean[v];
        }
    }
}

static void standardise(const ssm_panels *panels, const ssm_draw *draw, int panel, vec *y)
{
    const vec *observed = (const vec *)panels->observed + panel * ROW;
    vec *squares = (vec *)panels->squares + panel * ROW, *scale = (vec *)draw->scale + panel * ROW;
    EACH_VECTOR(v) {
        vec sum = {0};
        for (int n = 0; n < panels->samples; n++) {
            sum += y[n * ROW + v] * y[n * ROW + v];
        }
        if (draw->find_scale) {
            scale[v] = VEC_WHERE(sum > 0, square_root(sum / observed[v]), vec_all(1));
        }
        const vec factor = 1 / scale[v];
        squares[v] = sum * factor * factor;
        for (int n = 0; n < panels->samples; n++) {
            y[n * ROW + v] *= factor;
        }
    }
}

void SSM_VARIANT(ssm_draw_panels)(const ssm_panels *panels, const ssm_draw *draw,
                                  ssm_random *stream, double *scratch)
{
    const int k = draw->k, samples = panels->samples;
    vec *noise = (vec *)scratch;
    for (int panel = 0; panel < panels->count; panel++) {
        const vec *H = (const vec *)draw->genes + (size_t)panel * (k + 1) * ROW, *sd = H + k * ROW;
        vec *y = (vec *)panels->values + (size_t)panel * panels->rows * ROW;
        combine_rows(k, H, draw->states, samples, y);
        draw_normals(samples + samples % 2, stream, noise);
        clear_gaps(panels, panel, noise); /* a fit fills gaps with the signal, to take means */
        for (int n = 0; n < samples; n++) {
            EACH_VECTOR(v) {
                y[n * ROW + v] += sd[v] * noise[n * ROW + v];
            }
        }
        if (draw->batches > 0) {
            centre_batches(draw, samples, y, noise);
        } else {
            centre(draw, samples, y, (vec *)draw->mean + panel * ROW);
        }
        clear_gaps(panels, panel, y);
        standardise(panels, draw, panel, y);
    }
}

void SSM_VARIANT(ssm_misfit_panels)(const ssm_panels *panels, int k, const double *genes,
                                    const double *mean, const double *covariance, double *scratch,
                                    float *misfit)
{
    const int samples = panels->samples;
    vec *errors = (vec *)scratch, *variances = errors + samples * ROW;
    vec *products = variances + samples * ROW;
    for (int panel = 0; panel < panels->count; panel++) {
        const vec *H = (const vec *)genes + (size_t)panel * (k + 1) * ROW;
        const vec *y = (const vec *)panels->values + (size_t)panel * panels->rows * ROW;
        for (int i = 0; i < k; i++) {
            for (int j = 0; j <= i; j++) {
                EACH_VECTOR(v) {
                    products[ssm_packed(i, j) * ROW + v] =
                        H[i * ROW + v] * H[j * ROW + v] * (i == j ? 1.0 : 2.0);
                }
            }
        }
        combine_rows(ssm_packed(k, 0), products, covariance, samples, variances);
        combine_rows(k, H, mean, samples, errors);
        for (int i = 0; i < samples * ROW; i++) {
            errors[i] -= y[i];
        }
        clear_gaps(panels, panel, errors);
        EACH_VECTOR(v) {
            const vec r = vec_exp(H[k * ROW + v]);
            vec sum = {0};
            for (int n = 0; n < samples; n++) {
                sum += errors[n * ROW + v] * errors[n * ROW + v] / (variances[n * ROW + v] + r);
            }
            const int first = panel * SSM_PANEL + v * LANES;
            for (int lane = 0; lane < LANES && first + lane < panels->genes; lane++) {
                misfit[first + lane] = (float)sum[lane];
            }
        }
    }
}
