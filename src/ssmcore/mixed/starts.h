/* Values of the covariance parameters that take no iteration. Each is written to l->theta. */
#ifndef SSM_MIXED_STARTS_H
#define SSM_MIXED_STARTS_H

#include "mixed/likelihood.h"

typedef struct {
    double rho;
    double shift; /* added to the residuals, whose variance is 1, before variances are taken */
} ssm_guess;

/* Variances from the least-squares residuals, with the correlation `rho` between neighbours, or
 * the residuals' own correlations if it is NaN. Scratch holds 4 q. */
void ssm_start(ssm_likelihood *l, ssm_guess guess, double *scratch);

/* Whether the structure has a variance for each time, and the residuals differ in mean by time. */
bool ssm_misses_trend(const ssm_likelihood *l, double *scratch);

/* MIVQUE0 for a linear structure, and otherwise the residuals' moments. V may come out
 * indefinite. Marks the parameters that the data determine; scratch holds q (q + 4). */
int ssm_mivque0(ssm_likelihood *l, double *scratch, bool *estimable);

#endif
