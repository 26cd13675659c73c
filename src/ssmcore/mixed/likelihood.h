/* f = -2 log-likelihood of y ~ N(X beta, V), and its derivatives in V's parameters.
 *
 * With S = V^-1: C = (X'SX)^-1, beta = C X'S y, u = S (y - X beta) and P = S - S X C X'S.
 * A is P for REML and S for ML. V is block diagonal, so every sum runs over patterns. */
#ifndef SSM_MIXED_LIKELIHOOD_H
#define SSM_MIXED_LIKELIHOOD_H

#include "mixed/layout.h"

typedef struct {
    ssm_structure structure;
    ssm_mixed_layout layout;
    bool reml;
    int p, each, q; /* fixed effects; covariance parameters of a group, and of all */

    /* From ssm_likelihood_load. Working on least-squares residuals of unit variance keeps digits.
     */
    double *y, *least_squares, spread;

    /* From ssm_likelihood_value. */
    double *theta, f, *beta, *C, *u, **S;
    double conditioning; /* the least that ssm_invert_symmetric returned for a V */

    /* From ssm_likelihood_derivatives. */
    double *gradient;
    double *average;             /* q x q: u'V_a P V_b u */
    double *gross;               /* q: u'V_a S V_a u, before the fixed effects take their share */
    double *expected, *observed; /* q x q, if exact: tr(A V_a A V_b), and the Hessian */
    double *P;                   /* q x p x p, if exact: X'S V_a S X */

    /* Scratch. */
    ssm_arena *arena;
    ssm_power *powers;
    double *vector, *squares[3]; /* max(n, p, q); each n x n */
    double *stacks[3];           /* each x n x n; the last two only if exact */
    double *moved[2], *scores[2], *block;
    double *CP; /* (q + 2) x p x p, if exact */
} ssm_likelihood;

/* For responses that are missing where `y` is. All memory is the arena's, which must outlive it. */
int ssm_likelihood_init(ssm_likelihood *l, ssm_arena *arena, const ssm_mixed_design *design,
                        const ssm_structure *s, bool reml, const double *y);

/* Takes a response by the design's rows. False if X lacks full rank; `spread` is 0 if it fits y. */
bool ssm_likelihood_load(ssm_likelihood *l, const double *y);

/* Evaluates at `theta`; false if V is not positive definite. Given `scale`, it evaluates at the
 * best multiple of V and stores that multiple; the caller then scales theta to match. */
bool ssm_likelihood_value(ssm_likelihood *l, double *scale);

/* How far derivatives go. Each order costs several times the one before. */
typedef enum {
    SSM_AVERAGE, /* the gradient and average information */
    SSM_CURVED,  /* and the exact matrices but for P, which REML's Hessian then overstates */
    SSM_EXACT,
} ssm_order;

/* At the last value. */
int ssm_likelihood_derivatives(ssm_likelihood *l, ssm_order order);

/* f in the response's own unit. */
double ssm_likelihood_reported(const ssm_likelihood *l);

#endif
