#include "base/dense.h"

#include <math.h>

static inline double dot(int n, const double *a, const double *b, int b_stride)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        sum += a[i] * b[i * b_stride];
    }
    return sum;
}

void ssm_multiply(int n, const double *a, const double *b, double *out)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            out[i * n + j] = dot(n, a + i * n, b + j, n);
        }
    }
}

void ssm_multiply_transposed(int n, const double *a, const double *b, double *out)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            out[i * n + j] = dot(n, a + i * n, b + j * n, 1);
        }
    }
}

bool ssm_cholesky(int n, double *a)
{
    for (int j = 0; j < n; j++) {
        const double pivot = a[j * n + j] - dot(j, a + j * n, a + j * n, 1);
        if (!(pivot > 0 && isfinite(pivot))) {
            return false;
        }
        a[j * n + j] = sqrt(pivot);
        const double scale = 1 / a[j * n + j];
        for (int i = j + 1; i < n; i++) {
            a[i * n + j] = (a[i * n + j] - dot(j, a + i * n, a + j * n, 1)) * scale;
            a[j * n + i] = 0;
        }
    }
    return true;
}

void ssm_solve_lower(int n, const double *lower, int columns, double *b)
{
    for (int i = 0; i < n; i++) {
        const double scale = 1 / lower[i * n + i];
        for (int j = 0; j < columns; j++) {
            b[i * columns + j] =
                (b[i * columns + j] - dot(i, lower + i * n, b + j, columns)) * scale;
        }
    }
}

void ssm_solve_lower_transposed(int n, const double *lower, int columns, double *b)
{
    for (int i = n - 1; i >= 0; i--) {
        const double scale = 1 / lower[i * n + i];
        for (int j = 0; j < columns; j++) {
            double rest = b[i * columns + j];
            for (int l = i + 1; l < n; l++) {
                rest -= lower[l * n + i] * b[l * columns + j];
            }
            b[i * columns + j] = rest * scale;
        }
    }
}

bool ssm_invert(int n, double *a, double *inverse)
{
    if (!ssm_cholesky(n, a)) {
        return false;
    }
    ssm_identity(n, 1, inverse);
    ssm_solve_lower(n, a, n, inverse);
    ssm_solve_lower_transposed(n, a, n, inverse);
    return true;
}

void ssm_identity(int n, double diagonal, double *out)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            out[i * n + j] = i == j ? diagonal : 0;
        }
    }
}
