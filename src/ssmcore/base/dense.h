/* Small row-major matrices in plain C: tiny LAPACK calls contend for a lock between threads.
 * No output may overlap an input unless the function works in place. */
#ifndef SSM_DENSE_H
#define SSM_DENSE_H

#include <stdbool.h>

/* out = a b, all n x n. */
void ssm_multiply(int n, const double *a, const double *b, double *out);

/* out = a b', all n x n. */
void ssm_multiply_transposed(int n, const double *a, const double *b, double *out);

/* Replaces a symmetric matrix, read from its lower triangle, by its lower Cholesky factor.
 * False if it is not positive definite. */
bool ssm_cholesky(int n, double *a);

/* Replaces b (n x columns) by L^-1 b. */
void ssm_solve_lower(int n, const double *lower, int columns, double *b);

/* Replaces b (n x columns) by L'^-1 b. */
void ssm_solve_lower_transposed(int n, const double *lower, int columns, double *b);

/* The inverse of a positive definite matrix, which is left as its Cholesky factor. */
bool ssm_invert(int n, double *a, double *inverse);

void ssm_identity(int n, double diagonal, double *out);

#endif
