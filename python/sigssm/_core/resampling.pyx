"""Resampling the state space model, and scanning all pairs of genes."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor
from .engine cimport data_of, options_of, parameters_of, ssm_data, ssm_options, ssm_parameters

import numpy as np


cdef extern from "ssm/bootstrap.h" nogil:
    ctypedef struct ssm_design:
        ssm_data data
        int batches
        const int *batch_of

    ctypedef struct ssm_bootstrap:
        int k
        ssm_parameters model
        const double *own
        const double *shared
        double g, prior_scale
        ssm_options options
        ssm_design fitted
        uint64_t seed
        int64_t count
        const int64_t *jobs

    int ssm_bootstrap_dynamics(const ssm_bootstrap *bootstrap, double *rows, int threads,
                               ssm_monitor *monitor)
    int ssm_bootstrap_predictions(const ssm_bootstrap *bootstrap, const ssm_design *other,
                                  float *rows, int threads, ssm_monitor *monitor)


cdef extern from "ssm/permutation.h" nogil:
    enum:
        SSM_BINS

    ctypedef struct ssm_permutations:
        ssm_data data
        ssm_options options
        int k
        double g
        uint64_t seed
        int64_t count
        const int64_t *jobs

    int ssm_permute(const ssm_permutations *permutations, int32_t *rows, int threads,
                    ssm_monitor *monitor)


cdef extern from "ssm/pairs.h" nogil:
    enum:
        SSM_PANEL
        SSM_LEVEL_SHIFT
        SSM_FIRST_LEVEL
        SSM_LEVELS

    ctypedef struct ssm_factors:
        int rank
        const double *targets
        const double *sources

    ctypedef struct ssm_pairs:
        int genes
        ssm_factors weight, estimate, variance

    ctypedef struct ssm_edge:
        pass

    ctypedef struct ssm_scan:
        int least_evidence, least_size
        int64_t *counts
        ssm_edge *edges

    int ssm_scan_pairs(const ssm_pairs *pairs, const ssm_scan *scan, int threads,
                       ssm_monitor *monitor)


EDGE = np.dtype([("pair", "i8"), ("level", "i8"), ("weight", "f8")])
assert EDGE.itemsize == sizeof(ssm_edge)

# The least square of each level; the first also takes all below it.
LEVELS = (np.arange(SSM_LEVELS) + SSM_FIRST_LEVEL << SSM_LEVEL_SHIFT).view(float)


cdef double g_of(g):
    return np.nan if g is None else g


cdef ssm_design design_of(design) except *:
    return ssm_design(data_of(design.layout), design.batches,
                      <int *> address(design.batch_of, "i4"))


cdef ssm_bootstrap bootstrap_of(source, jobs) except *:
    # Draws are centred, so no mean is read, and r fills its place.
    return ssm_bootstrap(
        len(source.F), parameters_of(source.r, source.H, source.r, source.F, source.mu),
        doubles(source.own), doubles(source.shared), g_of(source.g), source.prior_scale,
        options_of(source.options), design_of(source.fitted), source.options.seed, len(jobs),
        <int64_t *> address(jobs, "i8"),
    )


def dynamics(source, jobs, int threads, monitor):
    """Jobs x 3 x k x k: see ssm_bootstrap_dynamics."""
    rows = np.empty((len(jobs), 3, *source.F.shape))
    cdef ssm_bootstrap bootstrap = bootstrap_of(source, jobs)
    cdef double *out = doubles(rows)
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_bootstrap_dynamics(&bootstrap, out, threads, watched)
    check(status)
    return rows


def predictions(source, design, jobs, int threads, monitor):
    """Jobs x genes: see ssm_bootstrap_predictions."""
    rows = np.empty((len(jobs), len(source.r)), "f4")
    cdef ssm_bootstrap bootstrap = bootstrap_of(source, jobs)
    cdef ssm_design other = design_of(design)
    cdef float *out = <float *> address(rows, "f4")
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_bootstrap_predictions(&bootstrap, &other, out, threads, watched)
    check(status)
    return rows


def permute(layout, options, k, g, jobs, int threads, monitor):
    """Jobs x 2 x bins: see ssm_permute."""
    rows = np.empty((len(jobs), 2, SSM_BINS), "i4")
    cdef ssm_permutations permutations = ssm_permutations(
        data_of(layout), options_of(options), k, g_of(g), options.seed, len(jobs),
        <int64_t *> address(jobs, "i8"),
    )
    cdef int32_t *out = <int32_t *> address(rows, "i4")
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_permute(&permutations, out, threads, watched)
    check(status)
    return rows


cdef in_panels(factor):
    padded = np.pad(factor, ((0, -len(factor) % SSM_PANEL), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, SSM_PANEL, factor.shape[1]).swapaxes(1, 2))


cdef ssm_factors factors_of(panels) except *:
    return ssm_factors(panels[0].shape[1], doubles(panels[0]), doubles(panels[1]))


def scan(matrices, least_evidence, least_size, room, int threads, monitor):
    """The pairs that reach both levels, counted by evidence and by size, and as EDGE rows.

    `matrices` holds the factors of the weight, the estimate and the variance. `room` must be at
    least the number of such pairs, or 0 to list none.
    """
    panels = [(in_panels(targets), in_panels(sources)) for targets, sources in matrices]
    counts, edges = np.zeros((threads, 2, SSM_LEVELS), "i8"), np.empty(room, EDGE)
    cdef ssm_pairs pairs = ssm_pairs(
        len(matrices[0][0]), factors_of(panels[0]), factors_of(panels[1]), factors_of(panels[2]))
    cdef ssm_scan wanted = ssm_scan(least_evidence, least_size, <int64_t *> address(counts, "i8"),
                                    NULL)
    if room:
        wanted.edges = <ssm_edge *> address(edges, EDGE)
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_scan_pairs(&pairs, &wanted, threads, watched)
    check(status)
    counts = counts.sum(axis=0)
    return counts, edges[: counts[0].sum()]
