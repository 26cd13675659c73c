"""Fitting and applying the state space model."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor

import numpy as np


cdef extern from "ssm/fits.h" nogil:
    ctypedef struct ssm_data:
        int genes, samples, series, steps
        const double *values
        const int *series_of
        const int *step_of

    ctypedef struct ssm_parameters:
        double *mean
        double *H
        double *r
        double *F
        double *mu

    ctypedef struct ssm_paths:
        double *mean
        double *covariance
        double *partial_mean
        double *partial_covariance

    ctypedef struct ssm_options:
        bint center, prior, free_mu
        double tol
        int max_iter

    ctypedef struct ssm_fit_job:
        pass

    ctypedef struct ssm_fit_result:
        pass

    ctypedef struct ssm_fit_detail:
        ssm_parameters parameters
        double *scatter
        double *history

    ctypedef struct ssm_fits:
        ssm_data data
        ssm_options options
        uint64_t seed
        int64_t count
        const ssm_fit_job *jobs
        ssm_fit_result *results
        const ssm_fit_detail *detail

    int ssm_fits_run(const ssm_fits *fits, int threads, ssm_monitor *monitor)
    int ssm_apply(const ssm_data *data, int k, const ssm_parameters *parameters,
                  const double *initial_precision, const ssm_paths *paths, double *loglik)


FIT_JOB = np.dtype([("g", "f8"), ("k", "i4"), ("fold", "i4"), ("restart", "i4")], align=True)
FIT_RESULT = np.dtype([(name, "f8") for name in (
    "objective", "loglik", "iterations", "converged", "monotone", "error", "baseline")])
assert (FIT_JOB.itemsize, FIT_RESULT.itemsize) == (sizeof(ssm_fit_job), sizeof(ssm_fit_result))


cdef ssm_data data_of(layout) except *:
    return ssm_data(
        layout.values.shape[0], layout.values.shape[1], layout.series, layout.steps,
        doubles(layout.values),
        <int *> address(layout.series_of, np.intc),
        <int *> address(layout.step_of, np.intc),
    )


cdef ssm_options options_of(options) except *:
    return ssm_options(options.center, options.prior, options.initial == "fit", options.tol,
                       options.max_iter)


cdef ssm_parameters parameters_of(mean, H, r, F, mu) except *:
    return ssm_parameters(doubles(mean), doubles(H), doubles(r),
                          doubles(F), doubles(mu))


cdef run(layout, options, jobs, const ssm_fit_detail *detail, int threads, monitor):
    results = np.empty(len(jobs), FIT_RESULT)
    cdef ssm_fits fits = ssm_fits(
        data_of(layout), options_of(options), options.seed, len(jobs),
        <ssm_fit_job *> address(jobs, FIT_JOB), <ssm_fit_result *> address(results, FIT_RESULT),
        detail,
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_fits_run(&fits, threads, watched)
    check(status)
    return results


def fit_many(layout, options, jobs, threads, monitor):
    """A FIT_RESULT for each FIT_JOB."""
    return run(layout, options, jobs, NULL, threads, monitor)


def fit_one(layout, options, jobs, threads, monitor):
    """The result of the only job, and its arrays by name."""
    genes, k = len(layout.values), jobs["k"].item()
    shapes = {"mean": genes, "H": (genes, k), "r": genes, "F": (k, k), "mu": k,
              "scatter": (k, k), "history": options.max_iter}
    out = {name: np.zeros(shape) for name, shape in shapes.items()}
    cdef ssm_fit_detail detail = ssm_fit_detail(
        parameters_of(out["mean"], out["H"], out["r"], out["F"], out["mu"]),
        doubles(out["scatter"]), doubles(out["history"]),
    )
    return run(layout, options, jobs, &detail, threads, monitor)[0], out


def apply(layout, model, initial_precision):
    """The log-likelihood less its term in det(initial_precision), and the arrays of ssm_paths."""
    cdef int k = model.k
    cdef double loglik
    shape = (layout.series, layout.steps, k)
    out = np.empty(shape), np.empty((*shape, k)), np.empty(shape), np.empty((*shape, k))
    cdef ssm_data data = data_of(layout)
    cdef ssm_parameters parameters = parameters_of(
        model.mean, model.H, model.r, model.F, model.initial_mean)
    cdef ssm_paths paths = ssm_paths(doubles(out[0]), doubles(out[1]),
                                     doubles(out[2]), doubles(out[3]))
    cdef double *precision = doubles(initial_precision)
    with nogil:
        status = ssm_apply(&data, k, &parameters, precision, &paths, &loglik)
    check(status)
    return loglik, out
