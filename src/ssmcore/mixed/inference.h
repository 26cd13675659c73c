/* F tests of L beta = 0, with degrees of freedom by Satterthwaite or by Kenward and Roger. */
#ifndef SSM_MIXED_INFERENCE_H
#define SSM_MIXED_INFERENCE_H

#include "mixed/likelihood.h"

typedef enum {
    SSM_NO_DF, /* the caller supplies them */
    SSM_SATTERTHWAITE,
    SSM_KENWARD_ROGER,
    SSM_FIRST_ORDER, /* Kenward-Roger without V's second derivatives */
} ssm_df_method;

/* What tests need of a fit. W and P may be NULL for SSM_NO_DF. */
typedef struct {
    int p, q, method;
    const double *beta, *C;
    const double *adjusted; /* p x p: the C that standard errors use */
    const double *W;        /* q x q */
    const double *P;        /* q x p x p */
} ssm_estimates;

/* Hypotheses as runs of rows of one matrix. */
typedef struct {
    int count;
    const int *first; /* count + 1 */
    const double *L;  /* rows x p */
} ssm_hypotheses;

typedef struct {
    double F, df; /* NaN if L C L' is singular */
} ssm_test;

/* Kenward and Roger's C (p x p), once the likelihood holds its exact derivatives. */
void ssm_adjust_covariance(ssm_likelihood *l, const double *W, bool second_order, double *adjusted);

/* The number of doubles that ssm_run_tests needs as scratch. */
size_t ssm_tests_scratch(int p, int q, const ssm_hypotheses *h);

void ssm_run_tests(const ssm_estimates *e, const ssm_hypotheses *h, double *scratch,
                   ssm_test *tests);

#endif
