/* A subject's covariance V = R + Z D Z', and its derivatives.
 *
 * Every entry of R is a product of powers of parameters (CS adds one more on its diagonal), so one
 * piece of code differentiates all structures. A group's parameters are those of R, variances
 * first, and then the lower triangle or the diagonal of D. */
#ifndef SSM_MIXED_STRUCTURE_H
#define SSM_MIXED_STRUCTURE_H

#include <stdbool.h>

typedef enum {
    SSM_IND,
    SSM_CS,
    SSM_CSH,
    SSM_AR,
    SSM_ARH,
    SSM_POW, /* POW and EXP both work with the correlation across `unit` of time */
    SSM_EXP,
    SSM_TOEP,
    SSM_TOEPH,
    SSM_ANTE,
    SSM_UN,
} ssm_structure_kind;

typedef struct {
    double unit; /* the shortest gap within any subject */
    int kind;
    int levels;   /* of time */
    int groups;   /* each has its own copy of every parameter */
    int random;   /* the columns of Z */
    int diagonal; /* whether D is */
} ssm_structure;

/* Where one subject was observed. */
typedef struct {
    int n;
    const int *level;   /* n, ascending */
    const double *time; /* for each level */
    const double *z;    /* n x random */
} ssm_visits;

typedef enum {
    SSM_VARIANCE,    /* positive */
    SSM_COVARIANCE,  /* enters linearly, and is free as long as V is positive definite */
    SSM_CORRELATION, /* between ssm_least_correlation and 1 */
    SSM_DECAY,       /* a correlation that may rest at 0 */
    SSM_RANDOM,      /* an entry of D */
} ssm_role;

/* One factor of an entry of R. */
typedef struct {
    int parameter;
    double exponent;
} ssm_power;

/* Counts for one group. */
int ssm_variance_count(const ssm_structure *s);
int ssm_residual_count(const ssm_structure *s);
int ssm_parameter_count(const ssm_structure *s);

/* The parameter that is D[i, j], for i >= j, or -1 where D is fixed at 0. */
int ssm_random_parameter(const ssm_structure *s, int i, int j);

ssm_role ssm_role_of(const ssm_structure *s, int parameter);
double ssm_least_correlation(const ssm_structure *s);
bool ssm_is_linear(const ssm_structure *s);

/* The factors of R[j, k], for j >= k, and their number: at most ssm_residual_count. */
int ssm_powers(const ssm_structure *s, const ssm_visits *at, int j, int k, ssm_power *powers);

/* The functions below take one group's parameters, and room for ssm_powers. */

/* out = V, n x n. */
void ssm_covariance(const ssm_structure *s, const ssm_visits *at, const double *theta,
                    ssm_power *powers, double *out);

/* out[a] = V_a, each n x n. */
void ssm_covariance_slopes(const ssm_structure *s, const ssm_visits *at, const double *theta,
                           ssm_power *powers, double *out);

/* hessian[a, b] += tr(G V_ab), where `hessian` has rows of length `stride`. */
void ssm_add_curvature_traces(const ssm_structure *s, const ssm_visits *at, const double *theta,
                              ssm_power *powers, const double *G, int stride, double *hessian);

/* out += scale sum of W[a, b] V_ab, differentiated in the parameters that SAS reports. */
void ssm_add_mean_curvature(const ssm_structure *s, const ssm_visits *at, const double *theta,
                            ssm_power *powers, const double *W, int stride, double scale,
                            double *out);

#endif
