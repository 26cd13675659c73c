"""Counting genes by set."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, one_of, whole_number
from sigssm.genesets import names
from sigssm.genesets.sets import SetSource, membership
from sigssm.statistics import q_values

GeneLists: TypeAlias = Iterable[object] | Mapping[str, Iterable[object]]

NO_SET = "(in no set)"


def enrichment(
    genes: GeneLists, sets: SetSource, background: Iterable[object], *, min_size: int = 3
) -> pd.DataFrame:
    """Test which sets hold more of a list's genes than a random draw from the background would.

    Parameters
    ----------
    genes : a list of genes, or a dict of such lists
    sets : a GMT file, a table of genes and sets, or a dict of lists
    background : the genes that the list was chosen from, such as `model.genes`
    min_size : int
        Sets with fewer genes in the background are not tested.

    Returns
    -------
    DataFrame
        A row a `list` and `set` that share a gene, the least `p` of each list first. `p` is
        hypergeometric, and `q` allows for all the lists and sets tested.

    Examples
    --------
    >>> sets = {"early": [*"abcd"], "late": [*"defgh"]}
    >>> enrichment([*"abd"], sets, [*"abcdefghij"])[["set", "overlap", "expected", "p"]]
         set  overlap  expected         p
    0  early        3       1.2  0.033333
    1   late        1       1.5  0.916667
    """
    known = _distinct(background)
    set_names, matrix = membership(sets, known)
    tested = np.flatnonzero(np.diff(matrix.indptr) >= whole_number("min_size", min_size, 1))
    set_names, matrix = set_names[tested], matrix[tested]
    sizes, by_gene, parts = np.diff(matrix.indptr), matrix.tocsc(), []
    lists = _lists(genes, known)
    in_list = [by_gene[:, rows].tocsr() for rows in lists.values()]
    ps = [_upper_tail(np.diff(each.indptr), sizes, each.shape[1], len(known)) for each in in_list]
    for (name, rows), shared, p, q in zip(lists.items(), in_list, ps, q_values(ps), strict=True):
        overlap = np.diff(shared.indptr)
        shown = np.flatnonzero(overlap)
        shown = shown[np.argsort(p[shown], kind="stable")]
        members = known[rows].astype(str).to_numpy()[shared.indices].tolist()
        spans = zip(shared.indptr[shown].tolist(), shared.indptr[shown + 1].tolist(), strict=True)
        expected = sizes[shown] * len(rows) / len(known)
        columns = {
            "list": name,
            "set": set_names[shown],
            "overlap": overlap[shown],
            "list_size": len(rows),
            "set_size": sizes[shown],
            "expected": expected,
            "fold": overlap[shown] / expected,
            "p": p[shown],
            "q": q[shown],
            "genes": np.array([", ".join(members[start:end]) for start, end in spans], object),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def breakdown(
    genes: GeneLists, sets: SetSource, background: Iterable[object] | None = None
) -> pd.DataFrame:
    """How each `list` divides among the sets: the `genes` in each `set`, and their `share`.

    A gene counts in each of its sets, or else as "(in no set)". Genes outside `background`, if it
    is given, are left out.
    """
    lists = {name: _distinct(each) for name, each in _named(genes).items()}
    everyone = (gene for each in lists.values() for gene in each)
    background = _distinct(everyone if background is None else background)
    set_names, matrix = membership(sets, background)
    by_gene, parts = matrix.tocsc(), []
    for name, rows in _lists(lists, background).items():
        shared = by_gene[:, rows]
        counts = np.append(shared.sum(axis=1), (np.diff(shared.indptr) == 0).sum())
        part = pd.DataFrame({"list": name, "set": [*set_names, NO_SET], "genes": counts})
        part = part[counts > 0].sort_values("genes", ascending=False, kind="stable")
        parts.append(part.assign(share=part["genes"] / len(rows)))
    return pd.concat(parts, ignore_index=True)


def up_and_down(
    data: TimeCourse, sets: SetSource, change: float = 1.0, baseline: str = "first"
) -> pd.DataFrame:
    """A row a `condition`, `set` and `time`: its genes that are `measured`, `up` and `down`.

    A gene is up or down if its mean over the replicates is at least `change` (1 is two-fold in
    log2) from the `baseline`: its mean at the condition's "first" time, or "zero" for log ratios.
    """
    change = number("change", change, 1e-100)
    one_of("baseline", baseline, ("first", "zero"))
    set_names, matrix = membership(sets, data.genes)
    parts = []
    for condition in data.condition_names:
        own = data.conditions == condition
        means = pd.DataFrame(data.values[:, own].T).groupby(data.times[own]).mean()
        means = means.dropna(how="all")
        if baseline == "first" and len(means):
            means = means.iloc[1:] - means.iloc[0]
        moves = means.to_numpy().T
        states = {"measured": ~np.isnan(moves), "up": moves >= change, "down": moves <= -change}
        counts = {name: (matrix @ state.astype(int)).ravel() for name, state in states.items()}
        index = pd.MultiIndex.from_product(
            [[condition], set_names, means.index], names=["condition", "set", "time"]
        )
        parts.append(pd.DataFrame(counts, index).reset_index())
    return pd.concat(parts, ignore_index=True)


def _distinct(genes: Iterable[object]) -> pd.Index:
    return pd.Index([genes] if isinstance(genes, str) else list(genes), dtype=object).unique()


def _named(genes: GeneLists) -> Mapping[str, Iterable[object]]:
    if isinstance(genes, Mapping) and not genes:
        raise InputError("genes is an empty dict. Give at least one list.")
    return genes if isinstance(genes, Mapping) else {"genes": genes}


def _lists(genes: GeneLists, background: pd.Index) -> dict[str, Integers]:
    lists = {}
    for name, listed in _named(genes).items():
        lists[name], notes = names.locate(listed, background)
        for note in notes:
            warnings.warn(note, stacklevel=3)
    return lists


def _upper_tail(overlap: Integers, sizes: Integers, drawn: int, total: int) -> Floats:
    """P(at least `overlap` of a set's genes are among those drawn), once for each distinct case."""
    from scipy.stats import hypergeom

    cases, which = np.unique(sizes.astype(int) * (drawn + 1) + overlap, return_inverse=True)
    return hypergeom.sf(cases % (drawn + 1) - 1, total, cases // (drawn + 1), drawn)[which]
