"""Signed graphs as dense matrices, with their feed-forward loops found by trying every triple."""

from itertools import permutations

import numpy as np
import pandas as pd

from sigssm import Network

# Mangan and Alon (2003), tables 1 and 2: the signs of x -> y, y -> z and x -> z.
COHERENT = [(1, 1, 1), (-1, 1, -1), (1, -1, -1), (-1, -1, 1)]
INCOHERENT = [(1, -1, 1), (-1, -1, -1), (1, 1, -1), (-1, 1, 1)]
TYPES = {signs: f"coherent {n}" for n, signs in enumerate(COHERENT, 1)}
TYPES |= {signs: f"incoherent {n}" for n, signs in enumerate(INCOHERENT, 1)}


def random_weights(nodes, density, seed):
    """[source, target], with self-edges and mutual edges."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((nodes, nodes)) * (rng.random((nodes, nodes)) < density)


def network_of(weights):
    genes = pd.Index([f"g{n}" for n in range(len(weights))], name="gene")
    source, target = np.nonzero(weights)
    edges = {"source": genes[source], "target": genes[target], "weight": weights[source, target]}
    return Network(pd.DataFrame(edges), genes)


def loops(weights):
    """(type, x, y, z) for every loop."""
    sign = np.sign(weights).astype(int).tolist()
    return [
        (TYPES[signs], x, y, z)
        for x, y, z in permutations(range(len(sign)), 3)
        if (signs := (sign[x][y], sign[y][z], sign[x][z])) in TYPES
    ]


def counts(weights):
    """The number of loops of each type, by matrix products."""
    signed = {sign: (np.sign(weights) == sign) * (1 - np.eye(len(weights))) for sign in (1, -1)}
    return {
        name: int((signed[xy] @ signed[yz] * signed[xz]).sum())
        for (xy, yz, xz), name in TYPES.items()
    }
