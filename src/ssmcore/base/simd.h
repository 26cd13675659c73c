/* The native vector of doubles, for kernel files (see cpu.h). */
#ifndef SSM_SIMD_H
#define SSM_SIMD_H

#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#elif defined(__AVX2__)
#define LANES 4
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#else
#define LANES 2
#define EVEN_LANES 0, 2
#define ODD_LANES 1, 3
#endif

/* May point into any array of doubles that is aligned to its size. */
typedef double vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t vec_bits __attribute__((vector_size(8 * LANES)));

/* For functions whose constant arguments must reach their loops, so that those unroll. */
#define SPECIALISED static inline __attribute__((always_inline))

static inline vec vec_all(double x)
{
    return x - (vec){0};
}

/* `mask` is the result of comparing vectors. */
#define VEC_WHERE(mask, yes, no)                                                                   \
    ((vec)(((vec_bits)(mask) & (vec_bits)(yes)) | (~(vec_bits)(mask) & (vec_bits)(no))))

/* A NaN in x comes through. */
static inline vec vec_at_least(vec x, double least)
{
    return VEC_WHERE(x < least, vec_all(least), x);
}

static inline vec vec_evens(vec a, vec b)
{
    return __builtin_shufflevector(a, b, EVEN_LANES);
}

static inline vec vec_odds(vec a, vec b)
{
    return __builtin_shufflevector(a, b, ODD_LANES);
}

/* The sums of neighbouring lanes: a's fill the first half, and b's the second. */
static inline vec vec_pair_sums(vec a, vec b)
{
    return vec_evens(a, b) + vec_odds(a, b);
}

static inline double vec_sum(vec x)
{
    for (int width = LANES; width > 1; width /= 2) {
        x = vec_pair_sums(x, x);
    }
    return x[0];
}

/* Adds the lane sums of four vectors to four doubles. */
static inline void vec_add_four_sums(const vec x[4], double *out)
{
    const vec low = vec_pair_sums(x[0], x[1]), high = vec_pair_sums(x[2], x[3]);
    vec sums = vec_pair_sums(low, high);
    if (LANES == 8) {
        sums = vec_pair_sums(sums, sums);
    }
    for (int i = 0; i < 4; i++) {
        out[i] += LANES == 2 ? (i < 2 ? low : high)[i % 2] : sums[i % LANES];
    }
}

/* Transposes a LANES x LANES tile; the strides are in vectors. */
static inline void vec_transpose(const vec *in, int in_stride, vec *out, int out_stride)
{
    vec rows[LANES], next[LANES];
    for (int i = 0; i < LANES; i++) {
        rows[i] = in[i * in_stride];
    }
    for (int width = LANES; width > 1; width /= 2) {
        for (int i = 0; i < LANES / 2; i++) {
            next[i] = vec_evens(rows[2 * i], rows[2 * i + 1]);
            next[i + LANES / 2] = vec_odds(rows[2 * i], rows[2 * i + 1]);
        }
        for (int i = 0; i < LANES; i++) {
            rows[i] = next[i];
        }
    }
    for (int i = 0; i < LANES; i++) {
        out[i * out_stride] = rows[i];
    }
}

/* For positive normal numbers; good to two units in the last place. */
static inline vec vec_log(vec x)
{
    /* x = 2^e m with m between 1/sqrt(2) and sqrt(2); log m = 2 atanh((m - 1) / (m + 1)). */
    const uint64_t root_half = 0x3fe6a09e667f3bcdu, one = 0x3ff0000000000000u;
    const vec_bits shifted = (vec_bits)x + (one - root_half);
    const vec e = (vec)(shifted >> 52 | 0x4330000000000000u) - (0x1p52 + 1023);
    const vec m = (vec)((shifted & 0x000fffffffffffffu) + root_half);
    const vec s = (m - 1) / (m + 1), z = s * s;
    vec series = vec_all(2.0 / 19);
    for (int power = 17; power > 0; power -= 2) {
        series = series * z + 2.0 / power;
    }
    return e * 0x1.62e42fefa39efp-1 + s * series;
}

/* Saturates beyond |x| = 700. */
static inline vec vec_exp(vec x)
{
    /* exp x = 2^n exp f with |f| <= log(2) / 2; adding 1.5 2^52 rounds to a whole number. */
    static const double inverse_factorial[] = {1.0,
                                               1.0,
                                               1.0 / 2,
                                               1.0 / 6,
                                               1.0 / 24,
                                               1.0 / 120,
                                               1.0 / 720,
                                               1.0 / 5040,
                                               1.0 / 40320,
                                               1.0 / 362880,
                                               1.0 / 3628800,
                                               1.0 / 39916800,
                                               1.0 / 479001600};
    x = -vec_at_least(-vec_at_least(x, -700), -700);
    const vec rounded = x * 0x1.71547652b82fep0 + 0x1.8p52, n = rounded - 0x1.8p52;
    const vec f = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
    vec series = vec_all(inverse_factorial[12]);
    for (int power = 11; power >= 0; power--) {
        series = series * f + inverse_factorial[power];
    }
    return series * (vec)(((vec_bits)rounded + 1023) << 52);
}

#endif
