"""Where a network's nodes and their labels go."""

from unicodedata import east_asian_width

import numpy as np

from sigssm.arrays import Floats, Integers

ROUNDS = 120
AMPLE = 6.0  # points between a label and the nodes that it does not name
LETTER_WIDTH = 0.68  # in font sizes; generous for the capitals and digits of gene names


def place_nodes(ends: Integers, radii: Floats, size: Floats) -> Floats:
    """Centres, within a box of `size`, that keep linked nodes close and no two overlapping.

    Stress majorisation (Gansner, Koren and North 2004), from classical scaling.
    """
    count = len(radii)
    if count == 1:
        return size[None] / 2
    distance = _distances(ends, count)
    squares = np.square(distance)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    jitter = np.random.default_rng(0).normal(0, 0.1, (count, 2))  # twins would stay together
    points = (vectors[:, -2:] * np.sqrt(np.abs(values[-2:])))[:, ::-1] + jitter
    z = points @ [1, 1j]
    weight = (1 - np.eye(count)) / (squares + np.eye(count))
    for _ in range(ROUNDS):
        z = (weight * (z + distance * _unit(z[:, None] - z))).sum(axis=1) / weight.sum(axis=1)

    points = np.column_stack([z.real, z.imag])
    margin = np.minimum(radii.max() + 0.06 * size, size / 3)
    points = margin + (points - points.min(axis=0)) / np.ptp(points, axis=0) * (size - 2 * margin)
    z, apart = points @ [1, 1j], radii[:, None] + radii + 5
    for _ in range(ROUNDS // 4):
        gaps = z[:, None] - z
        z = z + (_unit(gaps) * np.maximum(apart - np.abs(gaps), 0)).sum(axis=1) / 2
    return np.column_stack([z.real, z.imag]).clip(radii[:, None], size - radii[:, None])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.abs(vectors), 1e-12)


def _distances(ends: Integers, count: int) -> Floats:
    """Shortest paths. Edges between well-linked nodes are longer, which opens up a dense core."""
    degree = np.bincount(ends.ravel(), minlength=count)
    distance = np.full((count, count), np.inf)
    distance[ends[0], ends[1]] = distance[ends[1], ends[0]] = degree[ends].prod(axis=0) ** 0.2
    np.fill_diagonal(distance, 0)
    for via in range(count):
        np.minimum(distance, distance[:, via, None] + distance[via], out=distance)
    connected = np.isfinite(distance)
    return np.where(connected, distance, 0.75 * distance[connected].max() + 1)


def place_labels(
    labels: dict[int, str], needed: int, centres: Floats, radii: Floats, size: Floats, font: float
) -> dict[int, Floats]:
    """The centre of each label that has room beside its node; the first have the first choice.

    All lengths are in points. No label covers another, and only the first `needed` may come as
    near to another node as to their own.
    """
    angles = np.pi / 8 * np.array([0, 8, 4, 12, 2, 6, 10, 14, 1, 7, 9, 15, 3, 5, 11, 13])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    placed, middles, halves = {}, np.empty((0, 2)), np.empty((0, 2))
    for rank, (node, text) in enumerate(labels.items()):
        letters = sum(1.5 if c in "MWmw@%" or east_asian_width(c) in "WF" else 1 for c in text)
        half = font * np.array([LETTER_WIDTH * letters, 1.25]) / 2
        spots = centres[node] + directions * (half + radii[node])
        gaps = (np.abs(spots[:, None] - centres) - half).max(axis=2) - radii
        room = np.delete(gaps, node, axis=1).min(axis=1, initial=AMPLE)
        free = (np.abs(spots[:, None] - middles) >= halves + half).any(axis=2).all(axis=1)
        free &= ((spots >= half) & (spots <= size - half)).all(axis=1)
        free &= (room > 1) | (rank < needed)
        if free.any():
            placed[node] = spots[free][room[free].argmax()]
            middles, halves = np.vstack([middles, placed[node]]), np.vstack([halves, half])
    return placed
