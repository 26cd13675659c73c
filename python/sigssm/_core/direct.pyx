"""Sampling the regulators of each target."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, doubles, monitor_of, ssm_monitor

import numpy as np


cdef extern from "direct/targets.h" nogil:
    enum:
        SSM_OWN_LAGS

    ctypedef struct ssm_targets:
        int samples, covariates, inputs, regulators, views, kinds, most_inputs
        int grid[3]
        const void *starts
        const double *values
        const double *covariate
        const double *input
        const double *precision
        const double *odds
        const double *slope
        const int *kind
        const double *edge_odds
        const double *step
        const double *linger
        const double *share
        const double *setting_prior
        int least_rounds, most_rounds
        double tolerance
        uint64_t seed, stage

    int ssm_target_width(const ssm_targets *batch)
    int ssm_targets_run(const ssm_targets *batch, int64_t count, const int64_t *targets,
                        double *rows, int threads, ssm_monitor *monitor)


OWN_LAGS = SSM_OWN_LAGS


def sample(batch, targets, int threads, monitor):
    """An ssm_target_row for each of the numbered targets."""
    cdef ssm_targets c = ssm_targets(
        len(batch.starts), len(batch.covariates), len(batch.inputs), batch.edge_odds.shape[1],
        batch.views, batch.kinds, batch.most_inputs,
        [len(batch.steps), len(batch.lingers), len(batch.shares)],
        address(batch.starts, bool), doubles(batch.values), doubles(batch.covariates),
        doubles(batch.inputs), doubles(batch.precision), doubles(batch.odds), doubles(batch.slope),
        <int *> address(batch.kind, np.intc), doubles(batch.edge_odds), doubles(batch.steps),
        doubles(batch.lingers), doubles(batch.shares), doubles(batch.setting_prior),
        batch.rounds[0], batch.rounds[1], batch.tolerance, batch.seed, batch.stage,
    )
    cdef int64_t count = len(targets)
    rows = np.zeros((count, ssm_target_width(&c)))
    cdef int64_t *numbers = <int64_t *> address(targets, "i8")
    cdef double *out = doubles(rows)
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_targets_run(&c, count, numbers, out, threads, watched)
    check(status)
    return rows
