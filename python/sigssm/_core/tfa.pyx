"""The models of transcription factor activity, and the tests of their links."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor

import numpy as np


cdef extern from "tfa/data.h":
    ctypedef struct ssm_tfa_links:
        int genes, factors
        const int *first
        const int *factor_of
        const double *weight

    ctypedef struct ssm_tfa_data:
        ssm_tfa_links links
        int samples, times
        const double *values
        const double *variances
        const int *time_of
        const double *gaps


cdef extern from "tfa/regression.h" nogil:
    ctypedef struct ssm_tfa_regressions:
        ssm_tfa_links links
        int64_t count
        const double *values
        const double *weights
        double *activity
        double *inverse
        double *unknown
        double *held_out
        double *squares

    int ssm_tfa_regress(const ssm_tfa_regressions *batch, int threads, ssm_monitor *monitor)


cdef extern from "tfa/specific.h" nogil:
    ctypedef struct ssm_tfa_specific:
        ssm_tfa_data data
        ssm_tfa_links sets

    ctypedef struct ssm_lbfgs_result:
        double cost
        int iterations
        bint converged

    ctypedef struct ssm_tfa_posterior:
        double gamma, noise, loglik
        double *gradient
        double *covariance
        double *mean
        double *variance
        double *slope
        double *rest
        double *score

    int ssm_tfa_specific_fit(const ssm_tfa_specific *model, const double *curvature, double tol,
                             int max_iter, double *parameters, ssm_lbfgs_result *result,
                             int threads, ssm_monitor *monitor)
    int ssm_tfa_specific_posterior(const ssm_tfa_specific *model, const double *parameters,
                                   ssm_tfa_posterior *out)


cdef extern from "tfa/concentration.h" nogil:
    ctypedef struct ssm_tfa_summary:
        pass

    ctypedef struct ssm_tfa_estimate:
        ssm_tfa_summary *summary
        double *gamma
        double *curve
        double *strength
        double *strength_variance
        double *level

    ctypedef struct ssm_tfa_fit_job:
        int restart, fold
        ssm_tfa_estimate estimate
        double *history

    ctypedef struct ssm_tfa_fits:
        ssm_tfa_data data
        const int *fold_of
        bint has_levels
        double tol
        int max_iter
        uint64_t seed
        int64_t count
        const ssm_tfa_fit_job *jobs

    int ssm_tfa_fits_run(const ssm_tfa_fits *fits, int threads, ssm_monitor *monitor)
    int ssm_tfa_refine(const ssm_tfa_data *data, bint has_levels, const ssm_tfa_estimate *estimate,
                       double *curve_variance, ssm_monitor *monitor)


cdef extern from "tfa/gene_tests.h" nogil:
    ctypedef struct ssm_tfa_residual:
        pass

    ctypedef struct ssm_tfa_addition:
        pass

    ctypedef struct ssm_tfa_gene_tests:
        ssm_tfa_data data
        double noise
        int batches
        const int *batch_of
        const double *curves
        const int *decoy_row
        const int *decoy_curves
        int waves
        ssm_tfa_residual *own
        ssm_tfa_residual *with_waves
        ssm_tfa_addition *links
        ssm_tfa_addition *decoys

    int ssm_tfa_tests_run(const ssm_tfa_gene_tests *tests, int threads, ssm_monitor *monitor)


cdef int *ints(array) except NULL:
    return <int *> address(array, np.intc)


cdef double *doubles_or_null(array) except? NULL:
    if array is None:
        return NULL
    return doubles(array)


cdef ssm_tfa_links links_of(links) except *:
    return ssm_tfa_links(links.genes, links.factors, ints(links.first), ints(links.factor_of),
                         doubles(links.weight))


cdef ssm_tfa_data data_of(layout) except *:
    return ssm_tfa_data(
        links_of(layout.links), len(layout.time_of), len(layout.gaps), doubles(layout.values),
        doubles_or_null(layout.variances), ints(layout.time_of), doubles(layout.gaps),
    )


def as_rows(arrays):
    """Arrays of one length, by name, as the fields of one array."""
    fields = [(name, "f8", array.shape[1:]) for name, array in arrays.items()]
    return np.rec.fromarrays(list(arrays.values()), fields).view(fields, np.ndarray)


def regress(links, values, weights, bint hold_out, int threads, monitor):
    """A row for each row of values, with the results of ssm_tfa_regressions."""
    count = len(values)
    out = {name: np.empty((count, links.factors)) for name in ("activity", "inverse", "unknown")}
    out |= {"held_out": np.zeros((count, len(links) if hold_out else 1)),
            "squares": np.empty(count)}
    cdef ssm_tfa_regressions batch = ssm_tfa_regressions(
        links_of(links), count, doubles(values), doubles(weights),
        doubles(out["activity"]), doubles(out["inverse"]), doubles(out["unknown"]),
        doubles_or_null(out["held_out"] if hold_out else None), doubles(out["squares"]),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_tfa_regress(&batch, threads, watched)
    check(status)
    return as_rows(out)


def fit_specific(layout, sets, start, curvature, double tol, int max_iter, int threads, monitor):
    """One row: the parameters, the iterations and whether they converged."""
    parameters = np.array([start])
    cdef ssm_tfa_specific model = ssm_tfa_specific(data_of(layout), links_of(sets))
    cdef double *x = doubles(parameters)
    cdef double *scales = doubles(curvature)
    cdef ssm_lbfgs_result result
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_tfa_specific_fit(&model, scales, tol, max_iter, x, &result, threads, watched)
    check(status)
    return as_rows({"parameters": parameters, "iterations": np.array([result.iterations]),
                    "converged": np.array([result.converged])})


def specific_posterior(layout, sets, parameters):
    """The members of ssm_tfa_posterior, by name."""
    links, cells = layout.links, (layout.links.genes, len(layout.gaps))
    shapes = {"gradient": len(parameters), "covariance": (links.factors, links.factors),
              "mean": cells, "variance": cells,
              "slope": len(links), "rest": len(links), "score": len(links)}
    out = {name: np.empty(shape) for name, shape in shapes.items()}
    cdef ssm_tfa_specific model = ssm_tfa_specific(data_of(layout), links_of(sets))
    cdef ssm_tfa_posterior posterior = ssm_tfa_posterior(
        0, 0, 0, doubles(out["gradient"]), doubles(out["covariance"]), doubles(out["mean"]),
        doubles(out["variance"]), doubles(out["slope"]), doubles(out["rest"]),
        doubles(out["score"]),
    )
    cdef double *x = doubles(parameters)
    with nogil:
        status = ssm_tfa_specific_posterior(&model, x, &posterior)
    check(status)
    return out | {"gamma": posterior.gamma, "noise": posterior.noise, "loglik": posterior.loglik}


def estimates(layout, count):
    """Zeroed rows with the members of ssm_tfa_summary, and the arrays of ssm_tfa_estimate."""
    links = layout.links
    shapes = dict.fromkeys(("bound", "iterations", "converged", "noise", "spread"), ())
    shapes |= {"gamma": (links.factors,), "curve": (links.factors, len(layout.gaps)),
               "strength": (len(links),), "strength_variance": (len(links),),
               "level": (links.genes,)}
    return np.zeros(count, [(name, "f8", shape) for name, shape in shapes.items()])


cdef ssm_tfa_estimate estimate_of(rows, index) except *:
    row = rows[index:index + 1]
    return ssm_tfa_estimate(
        <ssm_tfa_summary *> doubles(row["bound"]), doubles(row["gamma"]), doubles(row["curve"]),
        doubles(row["strength"]), doubles(row["strength_variance"]), doubles(row["level"]),
    )


def search(batch, restarts, folds, int threads, monitor, history=None):
    """An estimate for each restart and fold. `history`, jobs x max_iter, receives the bounds."""
    rows, fold_of = estimates(batch.layout, len(folds)), batch.fold_of
    room = np.empty((len(rows), sizeof(ssm_tfa_fit_job)), "u1")
    cdef ssm_tfa_fit_job *jobs = <ssm_tfa_fit_job *> address(room, "u1")
    for i in range(len(rows)):
        jobs[i] = ssm_tfa_fit_job(restarts[i], folds[i], estimate_of(rows, i),
                                  doubles_or_null(None if history is None else history[i]))
    cdef ssm_tfa_fits fits = ssm_tfa_fits(
        data_of(batch.layout), ints(fold_of), batch.has_levels, batch.tol, batch.max_iter,
        batch.seed, len(rows), jobs,
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_tfa_fits_run(&fits, threads, watched)
    check(status)
    return rows


def refine(layout, bint has_levels, start, monitor):
    """The estimate after the joint updates, and the variances of its curves."""
    rows = np.array([start])
    variance = np.empty_like(start["curve"])
    cdef ssm_tfa_data data = data_of(layout)
    cdef ssm_tfa_estimate estimate = estimate_of(rows, 0)
    cdef double *out = doubles(variance)
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_tfa_refine(&data, has_levels, &estimate, out, watched)
    check(status)
    return rows[0], variance


def regress_genes(layout, double noise, curves, decoy_row, decoy_curves, int waves, int threads,
                  monitor):
    """The four results of ssm_tfa_gene_tests, each as a pair of arrays."""
    links = layout.links
    own, with_waves = np.empty((2, links.genes, 2))
    each, decoys = np.zeros((len(links), 2)), np.empty((decoy_row.max() + 1, links.factors, 2))
    cdef ssm_tfa_gene_tests tests = ssm_tfa_gene_tests(
        data_of(layout), noise, layout.batch_of.max() + 1, ints(layout.batch_of), doubles(curves),
        ints(decoy_row), ints(decoy_curves), waves,
        <ssm_tfa_residual *> doubles(own), <ssm_tfa_residual *> doubles(with_waves),
        <ssm_tfa_addition *> doubles(each), <ssm_tfa_addition *> doubles(decoys),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_tfa_tests_run(&tests, threads, watched)
    check(status)
    return [np.moveaxis(pairs, -1, 0) for pairs in (own, with_waves, each, decoys)]
