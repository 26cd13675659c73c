"""Counting and listing feed-forward loops."""

from libc.stdint cimport int64_t, uint64_t

from .common cimport address, check, monitor_of, ssm_monitor

import numpy as np


cdef extern from "network/motifs.h" nogil:
    enum:
        SSM_LOOP_PATTERNS

    ctypedef struct ssm_graph:
        int nodes, targets, edges
        const int *start
        const int *target

    ctypedef struct ssm_motifs:
        ssm_graph graph
        uint64_t seed
        int64_t count
        const int64_t *jobs
        int64_t *counts

    int ssm_motifs_run(const ssm_motifs *motifs, int threads, ssm_monitor *monitor)
    int ssm_list_loops(const ssm_graph *graph, int *loops)


cdef ssm_graph graph_of(graph) except *:
    return ssm_graph(
        len(graph.start) // 2, graph.target.max(initial=-1) + 1, len(graph.target),
        <int *> address(graph.start, np.intc), <int *> address(graph.target, np.intc),
    )


def count_loops(graph, seed, jobs, int threads, monitor):
    """For each job, the number of loops with each pattern of signs."""
    counts = np.empty((len(jobs), SSM_LOOP_PATTERNS), np.int64)
    cdef ssm_motifs motifs = ssm_motifs(
        graph_of(graph), seed, len(jobs),
        <int64_t *> address(jobs, "i8"), <int64_t *> address(counts, "i8"),
    )
    cdef ssm_monitor *watched = monitor_of(monitor)
    with nogil:
        status = ssm_motifs_run(&motifs, threads, watched)
    check(status)
    return counts


def list_loops(graph, count):
    """The three edges of each loop, given how many loops there are."""
    loops = np.empty((count, 3), np.intc)
    cdef ssm_graph viewed = graph_of(graph)
    cdef int *out = <int *> address(loops, np.intc)
    with nogil:
        status = ssm_list_loops(&viewed, out)
    check(status)
    return loops
