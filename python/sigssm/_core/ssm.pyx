"""Fitting and applying the state space model."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor
from .engine cimport data_of, options_of, parameters_of, ssm_data, ssm_options, ssm_parameters

import numpy as np


cdef extern from "ssm/fits.h" nogil:
    ctypedef struct ssm_paths:
        double *mean
        double *covariance
        double *partial_mean
        double *partial_covariance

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
        const ssm_parameters *start

    int ssm_fits_run(const ssm_fits *fits, int threads, ssm_monitor *monitor)
    int ssm_apply(const ssm_data *data, int k, const ssm_parameters *parameters,
                  const double *initial_precision, const ssm_paths *paths, double *loglik)


cdef extern from "ssm/filter.h" nogil:
    ctypedef struct ssm_gaussians:
        double *mean
        double *covariance

    ctypedef struct ssm_filtered:
        int steps
        ssm_gaussians predicted, filtered

    int ssm_filter(const ssm_data *data, int k, const double *F, const double *mu,
                   const double *initial_covariance, const ssm_paths *paths,
                   const ssm_filtered *out)


FIT_JOB = np.dtype([("g", "f8"), ("k", "i4"), ("fold", "i4"), ("restart", "i4")], align=True)
FIT_RESULT = np.dtype([(name, "f8") for name in (
    "objective", "loglik", "iterations", "converged", "monotone", "error", "baseline")])
assert (FIT_JOB.itemsize, FIT_RESULT.itemsize) == (sizeof(ssm_fit_job), sizeof(ssm_fit_result))


cdef run(layout, options, jobs, const ssm_fit_detail *detail, const ssm_parameters *start,
         int threads, monitor):
    results = np.empty(len(jobs), FIT_RESULT)
    cdef ssm_fits fits = ssm_fits(
        data_of(layout), options_of(options), options.seed, len(jobs),
        <ssm_fit_job *> address(jobs, FIT_JOB), <ssm_fit_result *> address(results, FIT_RESULT),
        detail, start,
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_fits_run(&fits, threads, watched)
    check(status)
    return results


def fit_many(layout, options, jobs, threads, monitor):
    """A FIT_RESULT for each FIT_JOB."""
    return run(layout, options, jobs, NULL, NULL, threads, monitor)


def fit_one(layout, options, jobs, threads, monitor, start=None):
    """The result of the only job, and its arrays by name. `start` is mean, H, r, F and mu."""
    genes, k = len(layout.values), jobs["k"].item()
    shapes = {"mean": genes, "H": (genes, k), "r": genes, "F": (k, k), "mu": k,
              "scatter": (k, k), "history": options.max_iter}
    out = {name: np.zeros(shape) for name, shape in shapes.items()}
    cdef ssm_fit_detail detail = ssm_fit_detail(
        parameters_of(out["mean"], out["H"], out["r"], out["F"], out["mu"]),
        doubles(out["scatter"]), doubles(out["history"]),
    )
    cdef ssm_parameters first
    if start is not None:
        first = parameters_of(start[0], start[1], start[2], start[3], start[4])
    results = run(layout, options, jobs, &detail, NULL if start is None else &first, threads,
                  monitor)
    return results[0], out


cdef ssm_paths paths_of(arrays) except *:
    return ssm_paths(doubles(arrays[0]), doubles(arrays[1]), doubles(arrays[2]), doubles(arrays[3]))


cdef two_gaussians(shape):
    """Room for two sets of means and covariances; `shape` is series x steps x k."""
    square = (*shape, shape[2])
    return np.empty(shape), np.empty(square), np.empty(shape), np.empty(square)


def apply(layout, model, initial_precision):
    """The log-likelihood less its term in det(initial_precision), and the arrays of ssm_paths."""
    cdef int k = model.k
    cdef double loglik
    out = two_gaussians((layout.series, layout.steps, k))
    cdef ssm_data data = data_of(layout)
    cdef ssm_parameters parameters = parameters_of(
        model.mean, model.H, model.r, model.F, model.initial_mean)
    cdef ssm_paths paths = paths_of(out)
    cdef double *precision = doubles(initial_precision)
    with nogil:
        status = ssm_apply(&data, k, &parameters, precision, &paths, &loglik)
    check(status)
    return loglik, out


def filter(layout, model, paths, int steps):
    """From the paths of `apply`, the predicted means and covariances, and the filtered ones."""
    cdef int k = model.k
    out = two_gaussians((layout.series, steps, k))
    cdef ssm_data data = data_of(layout)
    cdef ssm_paths given = paths_of(paths)
    cdef ssm_filtered wanted = ssm_filtered(steps, ssm_gaussians(doubles(out[0]), doubles(out[1])),
                                            ssm_gaussians(doubles(out[2]), doubles(out[3])))
    check(ssm_filter(&data, k, doubles(model.F), doubles(model.initial_mean),
                     doubles(model.initial_cov), &given, &wanted))
    return out
