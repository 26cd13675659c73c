"""Fitting an ARIMA model to each gene, and clustering the models."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor

import numpy as np


cdef extern from "arma/fits.h" nogil:
    enum:
        SSM_ARMA_MOST

    ctypedef struct ssm_arma_job:
        pass

    ctypedef struct ssm_arma_fit:
        pass

    ctypedef struct ssm_arma_fits:
        int samples
        const double *values
        const int *series_of
        const int *step_of
        int64_t count
        const ssm_arma_job *jobs
        ssm_arma_fit *results

    int ssm_arma_fits_run(const ssm_arma_fits *fits, int threads, ssm_monitor *monitor)


cdef extern from "arma/clusters.h" nogil:
    ctypedef struct ssm_arma_clusters:
        int count, dimensions
        const double *points
        int clusters, restarts
        uint64_t seed
        int *labels
        double *scatter

    int ssm_arma_clusters_run(const ssm_arma_clusters *task, int threads, ssm_monitor *monitor)


MOST_COEFFICIENTS = SSM_ARMA_MOST
JOB = np.dtype([("gene", "i4"), ("order", "i4", 3)])
FIT = np.dtype([(name, "f8") for name in ("loglik", "variance", "converged", "boundary")]
               + [(name, "f8", MOST_COEFFICIENTS + 1) for name in ("estimates", "errors")])
assert (JOB.itemsize, FIT.itemsize) == (sizeof(ssm_arma_job), sizeof(ssm_arma_fit))


def fit_many(values, series_of, step_of, jobs, int threads, monitor):
    """A FIT for each JOB."""
    results = np.empty(len(jobs), FIT)
    cdef ssm_arma_fits fits = ssm_arma_fits(
        values.shape[1], doubles(values),
        <int *> address(series_of, np.intc), <int *> address(step_of, np.intc),
        len(jobs), <ssm_arma_job *> address(jobs, JOB), <ssm_arma_fit *> address(results, FIT),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_arma_fits_run(&fits, threads, watched)
    check(status)
    return results


def k_means(points, clusters, restarts, seed, int threads, monitor):
    """Each point's cluster, from the restart with the least scatter."""
    labels, scatter = np.empty((restarts, len(points)), np.intc), np.empty(restarts)
    cdef ssm_arma_clusters task = ssm_arma_clusters(
        points.shape[0], points.shape[1], doubles(points), clusters, restarts, seed,
        <int *> address(labels, np.intc), doubles(scatter),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_arma_clusters_run(&task, threads, watched)
    check(status)
    return labels[scatter.argmin()]
