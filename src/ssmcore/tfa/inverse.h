/* Inverses of matrices with a row a factor, which may be large enough to need LAPACK. */
#ifndef SSM_TFA_INVERSE_H
#define SSM_TFA_INVERSE_H

/* Replaces a positive definite matrix, read from its lower triangle, by all of its inverse.
 * Returns the inverse's log determinant, or NaN if there is no inverse. */
double ssm_tfa_invert(int n, double *a);

#endif
