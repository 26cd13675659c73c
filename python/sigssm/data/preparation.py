"""`prepare`: from measured values to what the analyses expect."""

from collections.abc import Iterable

import numpy as np

from sigssm.data import batches, changes, filters, scales
from sigssm.data.checks import check_type
from sigssm.data.filters import LEVEL
from sigssm.data.spots import combine
from sigssm.data.steps import noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number


def prepare(
    data: TimeCourse,
    *,
    counts: bool = False,
    log: bool = False,
    as_is: bool = False,
    min_count: float = 10,
    pseudocount: float | None = None,
    spots: str | None = None,
    max_missing: float = 1,
    remove_batches: bool | str | Iterable[object] | None = None,
    genes: filters.GeneChoice = "all",
    fold_change: float | None = None,
    against: str | None = None,
    p_value: float = LEVEL,
    moderated: bool = False,
    fdr: bool = False,
    relative_to: str | None = None,
) -> TimeCourse:
    """Run the steps asked for, in the order below. Each adds a sentence to the result's `notes`.

    Parameters
    ----------
    counts : bool
        The values are read counts. Divide them by size factors, keep the genes that reach
        `min_count` in as many samples as a time has replicates, and take log2.
    log : bool
        Take log2.
    as_is : bool
        Let every analysis use the values on their own scale, even if they look raw.
    pseudocount : float, optional
        Added before the log. By default 1 for counts and for abundances with zeros, else 0.
    spots : "average" or "replicates", optional
        What to make of the rows of one gene, such as TP53 and TP53#2.
    max_missing : float
        Drop the genes that miss more than this share of their values.
    remove_batches : True, "replicate" or a label for each sample
        True takes the data's own `batches`. The result keeps the labels, for later tests.
    genes : "all", "responding", "auto", a number or a list of names
        Keep the genes that respond to time, that many of the most variable, or those listed.
        "auto", the default of `sigssm fit`, is "responding" for over 2,000 genes and else "all".
    fold_change : float, optional
        Keep the genes that at some time change this much, with a t-test's p under `p_value`.
        `moderated` shares variances between genes, and `fdr` adjusts the p-values.
    against : "start", "zero" or a condition
        What the change is from: time 0 (or the first time), a log ratio of 0, or a control at the
        same time. By default `relative_to`, or else "start".
    relative_to : "start" or a condition
        Take log ratios to that baseline.

    Examples
    --------
    >>> raw = TimeCourse([[10, 40, 80], [200, 400, 200], [30, 60, 30], [0, 2, 1]], times=[0, 1, 2])
    >>> print(*prepare(raw, counts=True).notes, sep="\\n")
    Divided the counts by size factors (median of ratios) from 0.79 to 1.50.
    Kept the 3 of 4 genes that have 10 or more reads in at least 1 of the samples; dropped 1.
    Took log2 of the values plus 1.
    """
    check_type(data)
    if as_is and (counts or log):
        raise InputError("--as-is (as_is) keeps the scale, so it cannot go with --counts or --log.")
    if fold_change is None and (against is not None or moderated or fdr or p_value != LEVEL):
        raise InputError(
            "--against, --p-value, --moderated and --fdr describe a change: give --fold-change "
            "(fold_change), or --fold-change 1 for the test alone."
        )
    if pseudocount is not None:
        if not (counts or log):
            raise InputError("--pseudocount is added before a log: give --log or --counts too.")
        pseudocount = number("pseudocount", pseudocount)
    if counts:
        data = scales.from_counts(data, number("min_count", min_count), pseudocount)
    elif log:
        data = scales.log2(data, pseudocount)
    elif as_is:
        data = noted(data, scales.AS_IS)
    if spots is not None:
        data = combine(data, spots)
    if number("max_missing", max_missing, 0, 1) < 1:
        data = filters.by_missing(data, max_missing)

    if isinstance(remove_batches, bool | np.bool_):
        remove_batches = "batch" if remove_batches else None
    by_name = genes == "all" if isinstance(genes, str) else isinstance(genes, Iterable)
    if not by_name or any(step is not None for step in (remove_batches, fold_change, relative_to)):
        scales.check_scale(data)
    if remove_batches is not None:
        data = batches.remove(data, remove_batches)
    data = filters.choose(data, genes)
    if fold_change is not None:
        fold, level = number("fold_change", fold_change, 1), number("p_value", p_value, 0, 1)
        baseline = next(str(name) for name in (against, relative_to, "start") if name is not None)
        data = changes.changing(data, baseline, fold, level, bool(moderated), bool(fdr))
    return data if relative_to is None else changes.relative(data, str(relative_to))
