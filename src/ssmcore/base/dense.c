#include "base/dense.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

/* Up to these sizes plain C is as quick as the library. */
enum { SMALL_PRODUCT = 4096, SMALL_INVERSE = 24 };

/* Two doubles at any address. */
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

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

double ssm_inner_product(size_t n, const double *a, const double *b)
{
    pair low = {0}, high = {0};
    size_t i = 0;
    for (; i + 4 <= n; i += 4) {
        low += *(const pair *)(a + i) * *(const pair *)(b + i);
        high += *(const pair *)(a + i + 2) * *(const pair *)(b + i + 2);
    }
    low += high;
    return low[0] + low[1] + dot((int)(n - i), a + i, b + i, 1);
}

/* A tile of a b that stays in registers. */
static inline __attribute__((always_inline)) void
tile(int rows, int pairs, int inner, int columns, const double *a, const double *b, double *out)
{
    pair sums[2][3] = {{{0}}};
    for (int l = 0; l < inner; l++) {
        for (int i = 0; i < rows; i++) {
            for (int j = 0; j < pairs; j++) {
                sums[i][j] += a[i * inner + l] * *(const pair *)(b + l * columns + 2 * j);
            }
        }
    }
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < pairs; j++) {
            *(pair *)(out + i * columns + 2 * j) = sums[i][j];
        }
    }
}

static inline __attribute__((always_inline)) void
strip(int rows, int inner, int columns, const double *a, const double *b, double *out)
{
    int j = 0;
    for (; j + 6 <= columns; j += 6) {
        tile(rows, 3, inner, columns, a, b + j, out + j);
    }
    for (; j + 2 <= columns; j += 2) {
        tile(rows, 1, inner, columns, a, b + j, out + j);
    }
    for (int i = 0; j < columns && i < rows; i++) {
        out[i * columns + j] = dot(inner, a + i * inner, b + j, columns);
    }
}

void ssm_product(int rows, int inner, int columns, const double *a, const double *b, double *out)
{
    if (rows > 1 && (size_t)rows * inner * columns > SMALL_PRODUCT) {
        scipy_cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, inner, 1, a,
                          inner, b, columns, 0, out, columns);
        return;
    }
    int i = 0;
    for (; i + 2 <= rows; i += 2) {
        strip(2, inner, columns, a + i * inner, b, out + i * columns);
    }
    if (i < rows) {
        strip(1, inner, columns, a + i * inner, b, out + i * columns);
    }
}

void ssm_add_outer(int rows, int inner, int columns, double scale, const double *a, const double *b,
                   double *out)
{
    if (rows > 3 && (size_t)rows * inner * columns > SMALL_PRODUCT) {
        scipy_cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, inner, scale, a,
                          inner, b, inner, 1, out, columns);
        return;
    }
    for (size_t i = 0; i < (size_t)rows; i++) {
        for (size_t j = 0; j < (size_t)columns; j++) {
            out[i * columns + j] += scale * ssm_inner_product(inner, a + i * inner, b + j * inner);
        }
    }
}

void ssm_transpose_square(int n, double *a)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            const double lower = a[i * n + j];
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = lower;
        }
    }
}

void ssm_mirror(int n, double *a)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            a[j * n + i] = a[i * n + j];
        }
    }
}

static inline void subtract_multiple(int n, double factor, const double *restrict x,
                                     double *restrict y)
{
    for (int i = 0; i < n; i++) {
        y[i] -= factor * x[i];
    }
}

/* Gauss-Jordan elimination, which records its pivots. */
static bool invert_small(int n, double *a, double *pivots)
{
    for (int j = 0; j < n; j++) {
        double *row = a + j * n;
        pivots[j] = row[j];
        if (!(row[j] > 0)) {
            return false;
        }
        const double scale = 1 / row[j];
        for (int i = 0; i < n; i++) {
            const double factor = a[i * n + j] * scale;
            if (i != j && factor != 0) {
                subtract_multiple(n, factor, row, a + i * n);
                a[i * n + j] = -factor;
            }
        }
        for (int i = 0; i < n; i++) {
            row[i] *= scale;
        }
        row[j] = scale;
    }
    return true;
}

double ssm_invert_symmetric(int n, double *a, double *scratch, double *log_determinant)
{
    double pivots[SMALL_INVERSE], least = 1, product = 1, logs = 0;
    const bool small = n <= SMALL_INVERSE;
    for (int j = 0; j < n; j++) {
        scratch[j] = a[j * n + j];
    }
    if (small ? !invert_small(n, a, pivots)
              : scipy_LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, a, n) != 0) {
        return 0;
    }
    for (int j = 0; j < n; j++) {
        const double pivot = small ? pivots[j] : a[j * n + j] * a[j * n + j];
        least = pivot < least * scratch[j] ? pivot / scratch[j] : least;
        product *= pivot;
        if (j == n - 1 || product < 1e-50 || product > 1e50) {
            logs += log(product);
            product = 1;
        }
    }
    if (!small) {
        scipy_LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', n, a, n);
    }
    ssm_mirror(n, a);
    *log_determinant = logs;
    return isfinite(logs) ? least : 0;
}

void ssm_independent_columns(int n, double *gram, const double *least, bool *kept)
{
    for (size_t j = 0; j < (size_t)n; j++) {
        const double *row = gram + j * n;
        kept[j] = row[j] > least[j];
        for (size_t i = j + 1; kept[j] && i < (size_t)n; i++) {
            if (row[i] != 0) {
                subtract_multiple(n - (int)i, row[i] / row[j], row + i, gram + i * n + i);
            }
        }
    }
}
