/* Small row-major matrices in plain C: tiny LAPACK calls contend for a lock between threads.
 * No output may overlap an input unless the function works in place. */
#ifndef SSM_DENSE_H
#define SSM_DENSE_H

#include <stdbool.h>
#include <stddef.h>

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

/* The rest take any size: they are plain C where small, and BLAS or LAPACK where large. */

double ssm_inner_product(size_t n, const double *a, const double *b);

/* out (rows x columns) = a b, where a is rows x inner. */
void ssm_product(int rows, int inner, int columns, const double *a, const double *b, double *out);

/* out (rows x columns) += scale a b', where a is rows x inner. */
void ssm_add_outer(int rows, int inner, int columns, double scale, const double *a, const double *b,
                   double *out);

void ssm_transpose_square(int n, double *a);

/* Copies the lower triangle over the upper. */
void ssm_mirror(int n, double *a);

/* Inverts a symmetric matrix in place, with n doubles of scratch. Returns the least share of a
 * diagonal entry that earlier columns leave unexplained, or 0 if it is not positive definite. */
double ssm_invert_symmetric(int n, double *a, double *scratch, double *log_determinant);

/* Marks each column of a Gram matrix, which is destroyed, as kept if the earlier kept columns
 * leave more of its diagonal entry than its `least`. */
void ssm_independent_columns(int n, double *gram, const double *least, bool *kept);

#endif
