"""The state space engine's structures, for the bindings that use it."""

from .common cimport address, doubles


cdef extern from "ssm/em.h" nogil:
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

    ctypedef struct ssm_options:
        bint center, prior, free_mu
        double tol
        int max_iter


cdef inline ssm_data data_of(layout) except *:
    return ssm_data(
        layout.values.shape[0], layout.values.shape[1], layout.series, layout.steps,
        doubles(layout.values),
        <int *> address(layout.series_of, "i4"),
        <int *> address(layout.step_of, "i4"),
    )


cdef inline ssm_options options_of(options) except *:
    return ssm_options(options.center, options.prior, options.initial == "fit", options.tol,
                       options.max_iter)


cdef inline ssm_parameters parameters_of(mean, H, r, F, mu) except *:
    return ssm_parameters(doubles(mean), doubles(H), doubles(r), doubles(F), doubles(mu))
