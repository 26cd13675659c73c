#include "tfa/lbfgs.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/dense.h"
#include "base/status.h"

enum { MEMORY = 8, WINDOW = 10, MOST_HALVINGS = 40 };

/* The latest steps s and the changes y of the gradient over them, in a ring. */
typedef struct {
    int size, count;
    double *s, *y, sy[MEMORY], scale;
} history;

/* Replaces v by the inverse Hessian times v (Nocedal and Wright, algorithm 7.4). */
static void solve(const history *h, const double *curvature, double *v)
{
    const int n = h->size, oldest = h->count < MEMORY ? 0 : h->count - MEMORY;
    double alpha[MEMORY];
    for (int i = h->count - 1; i >= oldest; i--) {
        const size_t k = i % MEMORY;
        alpha[k] = ssm_inner_product(n, h->s + k * n, v) / h->sy[k];
        scipy_cblas_daxpy(n, -alpha[k], h->y + k * n, 1, v, 1);
    }
    for (int i = 0; i < n; i++) {
        v[i] *= h->scale / curvature[i];
    }
    for (int i = oldest; i < h->count; i++) {
        const size_t k = i % MEMORY;
        scipy_cblas_daxpy(n, alpha[k] - ssm_inner_product(n, h->y + k * n, v) / h->sy[k],
                          h->s + k * n, 1, v, 1);
    }
}

static void remember(history *h, const double *curvature, const double *s, const double *y)
{
    const size_t n = h->size, k = h->count % MEMORY;
    const double sy = ssm_inner_product(n, s, y);
    double yy = 0;
    for (size_t i = 0; i < n; i++) {
        yy += y[i] * y[i] / curvature[i];
    }
    if (sy > 1e-10 * yy) {
        memcpy(h->s + k * n, s, sizeof(double) * n);
        memcpy(h->y + k * n, y, sizeof(double) * n);
        h->sy[k] = sy;
        h->scale = sy / yy;
        h->count++;
    } else { /* the cost curves downward here, so what was learnt no longer holds */
        h->count = 0;
        h->scale = fmin(2 * h->scale, 1e3);
    }
}

int ssm_lbfgs(const ssm_lbfgs_problem *p, double *x, ssm_lbfgs_result *result, ssm_worker *worker)
{
    const int n = p->size;
    ssm_arena *arena = &worker->arena;
    history h = {.size = n, .scale = 1};
    h.s = SSM_NEW(arena, double, (size_t)MEMORY *n);
    h.y = SSM_NEW(arena, double, (size_t)MEMORY *n);
    double *gradient = SSM_NEW(arena, double, n), *step = SSM_NEW(arena, double, n);
    double *trial = SSM_NEW(arena, double, n), *trial_gradient = SSM_NEW(arena, double, n);
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    *result = (ssm_lbfgs_result){0};
    int status = p->evaluate(p->context, x, &result->cost, gradient);
    double checkpoint = result->cost;
    while (status == SSM_OK && !result->converged && result->iterations < p->max_iter) {
        solve(&h, p->curvature, memcpy(step, gradient, sizeof(double) * n));
        const double descent = ssm_inner_product(n, step, gradient);
        /* No variable moves by more than 1, which suits logarithms and standardised data. */
        double length = fmin(1, 1 / fabs(step[scipy_cblas_idamax(n, step, 1)])), cost = INFINITY;
        for (int halvings = 0; status == SSM_OK; length /= 2) {
            for (int i = 0; i < n; i++) {
                trial[i] = x[i] - length * step[i];
            }
            status = p->evaluate(p->context, trial, &cost, trial_gradient);
            if (cost <= result->cost - 1e-4 * length * descent || ++halvings == MOST_HALVINGS) {
                break;
            }
        }
        if (!(cost < result->cost)) { /* rounding error hides any further gain */
            result->converged = true;
            break;
        }
        for (int i = 0; i < n; i++) {
            step[i] = trial[i] - x[i];
            gradient[i] = trial_gradient[i] - gradient[i];
        }
        remember(&h, p->curvature, step, gradient);
        memcpy(x, trial, sizeof(double) * n);
        memcpy(gradient, trial_gradient, sizeof(double) * n);
        result->cost = cost;
        if (++result->iterations % WINDOW == 0) {
            result->converged = checkpoint - cost < WINDOW * p->tol;
            checkpoint = cost;
        }
        status = ssm_cancelled(worker->monitor) ? SSM_ERR_CANCELLED : status;
    }
    return status == SSM_OK && !isfinite(result->cost) ? SSM_ERR_NUMERICAL : status;
}
