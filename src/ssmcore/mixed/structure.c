#include "mixed/structure.h"

#include <math.h>
#include <string.h>

#include "base/dense.h"

static bool heterogeneous(const ssm_structure *s)
{
    return s->kind == SSM_CSH || s->kind == SSM_ARH || s->kind == SSM_TOEPH || s->kind == SSM_ANTE;
}

bool ssm_is_linear(const ssm_structure *s)
{
    return s->kind == SSM_IND || s->kind == SSM_CS || s->kind == SSM_TOEP || s->kind == SSM_UN;
}

int ssm_variance_count(const ssm_structure *s)
{
    return heterogeneous(s) || s->kind == SSM_UN ? s->levels : 1;
}

int ssm_residual_count(const ssm_structure *s)
{
    switch (s->kind) {
    case SSM_IND:
        return 1;
    case SSM_TOEP:
    case SSM_TOEPH:
    case SSM_ANTE:
        return ssm_variance_count(s) + s->levels - 1;
    case SSM_UN:
        return s->levels * (s->levels + 1) / 2;
    default:
        return ssm_variance_count(s) + 1;
    }
}

int ssm_parameter_count(const ssm_structure *s)
{
    return ssm_residual_count(s) + (s->diagonal ? s->random : s->random * (s->random + 1) / 2);
}

int ssm_random_parameter(const ssm_structure *s, int i, int j)
{
    if (s->diagonal) {
        return i == j ? ssm_residual_count(s) + i : -1;
    }
    return ssm_residual_count(s) + i * (i + 1) / 2 + j;
}

ssm_role ssm_role_of(const ssm_structure *s, int parameter)
{
    if (parameter >= ssm_residual_count(s)) {
        return SSM_RANDOM;
    }
    if (ssm_is_linear(s) && s->kind != SSM_IND) {
        return SSM_COVARIANCE;
    }
    if (parameter < ssm_variance_count(s)) {
        return SSM_VARIANCE;
    }
    return s->kind == SSM_POW || s->kind == SSM_EXP ? SSM_DECAY : SSM_CORRELATION;
}

double ssm_least_correlation(const ssm_structure *s)
{
    return s->kind == SSM_CSH && s->levels > 2 ? -1.0 / (s->levels - 1) : -1;
}

int ssm_powers(const ssm_structure *s, const ssm_visits *at, int j, int k, ssm_power *powers)
{
    const int late = at->level[j], early = at->level[k], first = ssm_variance_count(s);
    int count = 0;
    if (j == k) {
        powers[count++] = (ssm_power){first > 1 ? late : 0, 1};
        return count;
    }
    if (heterogeneous(s)) {
        powers[count++] = (ssm_power){early, 0.5};
        powers[count++] = (ssm_power){late, 0.5};
    } else if (!ssm_is_linear(s)) {
        powers[count++] = (ssm_power){0, 1};
    }
    switch (s->kind) {
    case SSM_CS:
    case SSM_CSH:
        powers[count++] = (ssm_power){first, 1};
        break;
    case SSM_AR:
    case SSM_ARH:
        powers[count++] = (ssm_power){first, late - early};
        break;
    case SSM_POW:
    case SSM_EXP:
        powers[count++] = (ssm_power){first, (at->time[late] - at->time[early]) / s->unit};
        break;
    case SSM_TOEP:
    case SSM_TOEPH:
        powers[count++] = (ssm_power){first + late - early - 1, 1};
        break;
    case SSM_ANTE:
        for (int level = early; level < late; level++) {
            powers[count++] = (ssm_power){first + level, 1};
        }
        break;
    case SSM_UN:
        powers[count++] = (ssm_power){first + late * (late - 1) / 2 + early, 1};
        break;
    }
    return count;
}

/* Derivatives divide an entry by its parameters, so a zero gives way to a negligible number. */
static inline double base_of(const double *theta, ssm_power power)
{
    return theta[power.parameter] == 0 ? 1e-30 : theta[power.parameter];
}

static inline double product_of(const double *theta, const ssm_power *powers, int count)
{
    double product = count > 0;
    for (int f = 0; f < count; f++) {
        const double base = base_of(theta, powers[f]), exponent = powers[f].exponent;
        product *= exponent == 1 ? base : exponent == 0.5 ? sqrt(base) : pow(base, exponent);
    }
    return product;
}

/* The factor of D[a, b] in V[j, k]. */
static inline double random_slope(const ssm_structure *s, const ssm_visits *at, int j, int k, int a,
                                  int b)
{
    const double *zj = at->z + j * s->random, *zk = at->z + k * s->random;
    return a == b ? zj[a] * zk[a] : zj[a] * zk[b] + zj[b] * zk[a];
}

void ssm_covariance(const ssm_structure *s, const ssm_visits *at, const double *theta,
                    ssm_power *powers, double *out)
{
    const int n = at->n;
    for (int j = 0; j < n; j++) {
        for (int k = 0; k <= j; k++) {
            double sum = product_of(theta, powers, ssm_powers(s, at, j, k, powers));
            sum += s->kind == SSM_CS && j == k ? theta[1] : 0;
            for (int a = 0; a < s->random; a++) {
                for (int b = s->diagonal ? a : 0; b <= a; b++) {
                    sum += theta[ssm_random_parameter(s, a, b)] * random_slope(s, at, j, k, a, b);
                }
            }
            out[j * n + k] = out[k * n + j] = sum;
        }
    }
}

void ssm_covariance_slopes(const ssm_structure *s, const ssm_visits *at, const double *theta,
                           ssm_power *powers, double *out)
{
    const int n = at->n;
    const size_t area = (size_t)n * n;
    memset(out, 0, sizeof(double) * area * ssm_parameter_count(s));
    for (int j = 0; j < n; j++) {
        for (int k = 0; k <= j; k++) {
            const int count = ssm_powers(s, at, j, k, powers);
            const double product = product_of(theta, powers, count);
            for (int f = 0; f < count; f++) {
                double *slope = out + powers[f].parameter * area;
                slope[j * n + k] = slope[k * n + j] =
                    product * powers[f].exponent / base_of(theta, powers[f]);
            }
            for (int a = 0; a < s->random; a++) {
                for (int b = s->diagonal ? a : 0; b <= a; b++) {
                    double *slope = out + ssm_random_parameter(s, a, b) * area;
                    slope[j * n + k] = slope[k * n + j] = random_slope(s, at, j, k, a, b);
                }
            }
        }
        if (s->kind == SSM_CS) {
            out[area + j * n + j] = 1;
        }
    }
}

/* The second derivative of a product in its factors f and g, over the product. */
static inline double relative_curvature(const double *theta, const ssm_power *powers, int f, int g)
{
    return powers[f].exponent / base_of(theta, powers[f]) * (powers[g].exponent - (f == g)) /
           base_of(theta, powers[g]);
}

void ssm_add_curvature_traces(const ssm_structure *s, const ssm_visits *at, const double *theta,
                              ssm_power *powers, const double *G, int stride, double *hessian)
{
    for (int j = 0; j < at->n && !ssm_is_linear(s); j++) {
        for (int k = 0; k < j; k++) {
            const int count = ssm_powers(s, at, j, k, powers);
            const double weight = 2 * G[j * at->n + k] * product_of(theta, powers, count);
            for (int f = 0; f < count; f++) {
                for (int g = 0; g < count; g++) {
                    hessian[powers[f].parameter * stride + powers[g].parameter] +=
                        weight * relative_curvature(theta, powers, f, g);
                }
            }
        }
    }
}

void ssm_add_mean_curvature(const ssm_structure *s, const ssm_visits *at, const double *theta,
                            ssm_power *powers, const double *W, int stride, double scale,
                            double *out)
{
    /* SAS reports t = phi^(1 / unit) or t = -unit / log phi, which adds -V_phi t'' / t'. */
    const double bend = s->kind == SSM_POW   ? (1 - 1 / s->unit) / theta[1]
                        : s->kind == SSM_EXP ? (1 + 2 / log(theta[1])) / theta[1]
                                             : 0;
    for (int j = 0; j < at->n && !ssm_is_linear(s); j++) {
        for (int k = 0; k < j; k++) {
            const int count = ssm_powers(s, at, j, k, powers);
            double sum = bend == 0 ? 0 : W[stride + 1] * bend * powers[1].exponent / theta[1];
            for (int f = 0; f < count; f++) {
                for (int g = 0; g < count; g++) {
                    sum += W[powers[f].parameter * stride + powers[g].parameter] *
                           relative_curvature(theta, powers, f, g);
                }
            }
            out[j * at->n + k] += scale * sum * product_of(theta, powers, count);
        }
    }
    ssm_mirror(at->n, out);
}
