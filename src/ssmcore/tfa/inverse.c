#include "tfa/inverse.h"

#include <lapacke.h>
#include <math.h>

double ssm_tfa_invert(int n, double *a)
{
    if (scipy_LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, a, n) != 0) {
        return NAN;
    }
    double log_det = 0;
    for (int i = 0; i < n; i++) {
        log_det -= 2 * log(a[i * n + i]);
    }
    scipy_LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', n, a, n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            a[j * n + i] = a[i * n + j];
        }
    }
    return log_det;
}
