/* Minimises a smooth function of thousands of variables by limited-memory BFGS. */
#ifndef SSM_TFA_LBFGS_H
#define SSM_TFA_LBFGS_H

#include "base/jobs.h"

typedef struct {
    int size;
    /* Sets the cost at x, which need not be finite, and its gradient. Returns a status. */
    int (*evaluate)(void *context, const double *x, double *cost, double *gradient);
    void *context;
    const double *curvature; /* a rough second derivative for each variable */
    double tol;              /* the mean gain of recent iterations at which to stop */
    int max_iter;
} ssm_lbfgs_problem;

typedef struct {
    double cost;
    int iterations;
    bool converged;
} ssm_lbfgs_result;

/* Moves x from the start to the minimum. */
int ssm_lbfgs(const ssm_lbfgs_problem *problem, double *x, ssm_lbfgs_result *result,
              ssm_worker *worker);

#endif
