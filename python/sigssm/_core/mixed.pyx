"""Fitting and testing longitudinal mixed models."""

from libc.stdint cimport int64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor

import numpy as np


cdef extern from "base/dense.h" nogil:
    void ssm_independent_columns(int n, double *gram, const double *least, void *kept)


cdef extern from "mixed/fits.h" nogil:
    ctypedef struct ssm_structure:
        pass

    ctypedef struct ssm_power:
        pass

    ctypedef struct ssm_test:
        pass

    ctypedef struct ssm_mixed_summary:
        double outcome, iterations, f, free, estimable

    ctypedef struct ssm_visits:
        int n
        const int *level
        const double *time
        const double *z

    ctypedef struct ssm_mixed_design:
        int subjects, columns, width
        const int *first
        const int *group
        const int *level
        const double *time
        const int *column
        const double *entry
        const double *z

    ctypedef struct ssm_mixed_problem:
        ssm_mixed_design design
        int method, df_method, max_iter

    ctypedef struct ssm_hypotheses:
        int count
        const int *first
        const double *L

    ctypedef struct ssm_estimates:
        int p, q, method
        const double *beta
        const double *C
        const double *adjusted
        const double *W
        const double *P

    ctypedef struct ssm_mixed_fits:
        ssm_mixed_problem problem
        const double *responses
        int structures
        const ssm_structure *structure
        ssm_hypotheses hypotheses
        int64_t count
        const int64_t *jobs
        ssm_mixed_summary *summaries
        ssm_test *tests

    ctypedef struct ssm_mixed_fit:
        ssm_mixed_summary summary
        double *point
        int *state
        double *theta
        double *beta
        double *C

    void ssm_covariance(const ssm_structure *s, const ssm_visits *at, const double *theta,
                        ssm_power *powers, double *out)
    int ssm_mixed_fits_run(const ssm_mixed_fits *fits, int threads, ssm_monitor *monitor)
    int ssm_mixed_fit_one(const ssm_mixed_problem *problem, const ssm_structure *s,
                          const double *y, ssm_mixed_fit *fit, ssm_monitor *monitor)
    int ssm_mixed_uncertainty(const ssm_mixed_problem *problem, const ssm_structure *s,
                              const double *y, const double *point, const int *state, double *W,
                              double *P, double *adjusted)
    size_t ssm_tests_scratch(int p, int q, const ssm_hypotheses *h)
    void ssm_run_tests(const ssm_estimates *e, const ssm_hypotheses *h, double *scratch,
                       ssm_test *tests)


STRUCTURE = np.dtype([("unit", "f8")] + [(name, np.intc) for name in (
    "kind", "levels", "groups", "random", "diagonal")], align=True)
SUMMARY = np.dtype([(name, "f8") for name in ("outcome", "iterations", "f", "free", "estimable")])
assert (STRUCTURE.itemsize, SUMMARY.itemsize) == (sizeof(ssm_structure), sizeof(ssm_mixed_summary))


cdef int *ints(array) except NULL:
    return <int *> address(array, np.intc)


cdef ssm_structure *structures_of(array) except NULL:
    return <ssm_structure *> address(array, STRUCTURE)


cdef ssm_mixed_problem problem_of(problem) except *:
    return ssm_mixed_problem(
        ssm_mixed_design(
            len(problem.group), problem.columns, problem.column.shape[1], ints(problem.first),
            ints(problem.group), ints(problem.level), doubles(problem.time), ints(problem.column),
            doubles(problem.entry), doubles(problem.z),
        ),
        problem.method, problem.df_method, problem.max_iter,
    )


cdef ssm_hypotheses hypotheses_of(hypotheses) except *:
    return ssm_hypotheses(len(hypotheses.first) - 1, ints(hypotheses.first),
                          doubles(hypotheses.rows))


def independent_columns(gram, least):
    """Which columns add more than `least` to those before them. Destroys `gram`."""
    kept = np.empty(len(gram), bool)
    ssm_independent_columns(len(gram), doubles(gram), doubles(least), address(kept, bool))
    return kept


def covariance(structure, theta, level, time, z):
    """V for one subject, from its group's parameters."""
    out, powers = np.empty((len(level), len(level))), np.empty(2 * len(theta))
    cdef ssm_visits at = ssm_visits(len(level), ints(level), doubles(time), doubles(z))
    ssm_covariance(structures_of(structure), &at, doubles(theta), <ssm_power *> doubles(powers),
                   doubles(out))
    return out


def fit_many(problem, responses, structures, hypotheses, jobs, threads, monitor):
    """For each job, a SUMMARY, and (F, df) for each hypothesis."""
    summaries = np.empty(len(jobs), SUMMARY)
    tests = np.empty((len(jobs), len(hypotheses.first) - 1, 2))
    cdef ssm_mixed_fits fits = ssm_mixed_fits(
        problem_of(problem), doubles(responses), len(structures), structures_of(structures),
        hypotheses_of(hypotheses), len(jobs), <int64_t *> address(jobs, "i8"),
        <ssm_mixed_summary *> address(summaries, SUMMARY), <ssm_test *> doubles(tests),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    cdef int count = threads
    with nogil:
        status = ssm_mixed_fits_run(&fits, count, watched)
    check(status)
    return summaries, tests


def fit_one(problem, response, structure, parameters, monitor):
    """The summary's fields and the arrays of ssm_mixed_fit, by name."""
    p = problem.columns
    shapes = {"point": parameters, "theta": parameters, "beta": p, "C": (p, p)}
    out = {name: np.zeros(shape) for name, shape in shapes.items()}
    out["state"] = np.zeros(parameters, np.intc)
    cdef ssm_mixed_fit fit
    fit.point, fit.state = doubles(out["point"]), ints(out["state"])
    fit.theta, fit.beta, fit.C = doubles(out["theta"]), doubles(out["beta"]), doubles(out["C"])
    cdef ssm_mixed_problem posed = problem_of(problem)
    cdef ssm_structure *s = structures_of(structure)
    cdef double *y = doubles(response)
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_mixed_fit_one(&posed, s, y, &fit, watched)
    check(status)
    return out | <object> fit.summary


def uncertainty(problem, response, structure, point, state):
    """W, P and the adjusted C of ssm_estimates."""
    p, q = problem.columns, len(point)
    out = np.empty((q, q)), np.empty((q, p, p)), np.empty((p, p))
    cdef ssm_mixed_problem posed = problem_of(problem)
    cdef ssm_structure *s = structures_of(structure)
    cdef double *y = doubles(response)
    cdef double *at = doubles(point)
    cdef int *states = ints(state)
    cdef double *W = doubles(out[0])
    cdef double *P = doubles(out[1])
    cdef double *adjusted = doubles(out[2])
    with nogil:
        status = ssm_mixed_uncertainty(&posed, s, y, at, states, W, P, adjusted)
    check(status)
    return out


def run_tests(method, beta, C, W, P, adjusted, hypotheses):
    """(F, df) for each hypothesis."""
    cdef ssm_estimates e = ssm_estimates(len(beta), len(W), method, doubles(beta), doubles(C),
                                         doubles(adjusted), doubles(W), doubles(P))
    cdef ssm_hypotheses h = hypotheses_of(hypotheses)
    tests, scratch = np.empty((h.count, 2)), np.empty(ssm_tests_scratch(e.p, e.q, &h))
    cdef double *room = doubles(scratch)
    cdef ssm_test *out = <ssm_test *> doubles(tests)
    with nogil:
        ssm_run_tests(&e, &h, room, out)
    return tests
