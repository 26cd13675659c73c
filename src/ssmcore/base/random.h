/* Random streams that depend only on a seed and a job's identity (SplitMix64). */
#ifndef SSM_RANDOM_H
#define SSM_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} ssm_random;

static inline uint64_t ssm_random_bits(ssm_random *stream)
{
    uint64_t z = stream->state += 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

/* `purpose` keeps apart the different uses of one seed; `index` numbers the jobs of one use. */
static inline ssm_random ssm_random_stream(uint64_t seed, const char *purpose, uint64_t index)
{
    ssm_random stream = {seed};
    for (; *purpose != '\0'; purpose++) {
        stream.state = ssm_random_bits(&stream) ^ (uint64_t)*purpose;
    }
    stream.state = ssm_random_bits(&stream) ^ index;
    stream.state = ssm_random_bits(&stream);
    return stream;
}

/* In the open interval (0, 1). */
static inline double ssm_random_uniform(ssm_random *stream)
{
    return ((double)(int64_t)(ssm_random_bits(stream) >> 12) + 0.5) * 0x1p-52;
}

/* From 0 to bound - 1. */
static inline int ssm_random_below(ssm_random *stream, int bound)
{
    return (int)(ssm_random_uniform(stream) * bound);
}

/* Marsaglia's polar method. */
static inline double ssm_random_normal(ssm_random *stream)
{
    double x, radius;
    do {
        x = 2 * ssm_random_uniform(stream) - 1;
        const double y = 2 * ssm_random_uniform(stream) - 1;
        radius = x * x + y * y;
    } while (radius >= 1);
    return x * sqrt(-2 * log(radius) / radius);
}

static inline void ssm_random_shuffle(ssm_random *stream, int count, int *items)
{
    for (int i = count - 1; i > 0; i--) {
        const int j = ssm_random_below(stream, i + 1), item = items[j];
        items[j] = items[i];
        items[i] = item;
    }
}

#endif
