/* Weighted least squares of columns of expression on the binding network, a job a column. */
#ifndef SSM_TFA_REGRESSION_H
#define SSM_TFA_REGRESSION_H

#include "base/jobs.h"
#include "tfa/data.h"

/* Every array has a row a column. */
typedef struct {
    ssm_tfa_links links;
    int64_t count;
    const double *values, *weights; /* for each gene; both 0 where it is missing */
    double *activity;               /* for each factor; the smallest where many fit equally */
    double *inverse;                /* the diagonal of (X' W X)^-1 */
    double *unknown;                /* the share of an activity that the genes leave open */
    double *held_out;               /* for each link, the activity without its gene; or NULL */
    double *squares;                /* of the residuals */
} ssm_tfa_regressions;

int ssm_tfa_regress(const ssm_tfa_regressions *batch, int threads, ssm_monitor *monitor);

#endif
