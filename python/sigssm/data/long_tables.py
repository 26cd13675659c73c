"""Tables with a row for each gene and sample, or for each gene and series."""

import re

import numpy as np
import pandas as pd

from sigssm.arrays import Integers
from sigssm.data.cells import distinct, spelling, texts, to_numbers
from sigssm.data.grids import check_size
from sigssm.data.header import Header
from sigssm.data.hints import Hints, Table
from sigssm.data.roles import DESIGN
from sigssm.errors import InputError, some_of

_REPLICATE = re.compile(r"(?:r|.*rep\D*)\d+", re.IGNORECASE)
_REPEAT = -1  # the column that numbers rows which agree in all else


def long_table(cells: pd.DataFrame, header: Header, hints: Hints) -> Table | None:
    """The table spread into genes x samples, or None if its genes do not recur across samples."""
    names, roles = distinct(header.names), [hints.role(name) for name in header.names]
    keys = [n for n, kind in enumerate(roles) if kind in (*DESIGN, "sample")]
    rest = [n for n in sorted(set(range(len(names))) - set(keys)) if not hints.ignores(names[n])]
    numeric = [n for n in rest if roles[n] in (None, "value") and header.shares[n] > 0.8]
    gene = header.gene_column(sorted(set(rest) - set(numeric)), hints)
    valued = [n for n in rest if roles[n] == "value"]
    means = [n for n in rest if names[n].lower() in ("mean", "average", "median")]
    valued = [n for n in valued if names[n].lower() == "value"] or valued or numeric or means
    timed = any(roles[n] in ("time", "age", "sample") for n in keys)
    if gene is None or not valued or (timed and len(valued) > 1 and roles[gene] != "gene"):
        return None
    labels = _unmerged(cells[gene])
    codes = pd.DataFrame({gene: pd.factorize(labels)[0]})
    if 1.2 * (genes := _count(codes, gene)) > len(codes):
        return None
    spare = [n for n in sorted(set(rest) - {gene, *valued}) if roles[n] in (None, "detail", "name")]
    for n in (*keys, *spare):
        codes[n] = pd.factorize(cells[n])[0]
    if not keys:  # R's melt leaves a column that gives every gene the same few labels
        crossed = (n for n in spare if genes * _count(codes, n) <= 1.1 * _count(codes, gene, n))
        keys = [n for n in crossed if _count(codes, n) > 1 and n not in numeric][:1]
        if keys and len(valued) == 1:
            names[keys[0]], roles[keys[0]] = "sample", "sample"
    if _count(codes, gene, *keys) < 1.2 * genes:
        return None
    if timed and len(valued) > 1 and not all(_REPLICATE.fullmatch(names[n]) for n in valued):
        raise InputError(
            f"The values of this long table may be {' or '.join(names[n] for n in valued[:9])}. "
            "Choose with --column value=NAME."
        )
    for n in spare:  # a column with few levels describes the samples if it tells many rows apart
        if n not in keys and _count(codes, n) * genes < 2 * len(codes):
            per_sample = _count(codes, *keys, n) == _count(codes, *keys)
            if per_sample or _count(codes, gene, *keys, n) >= 1.2 * _count(codes, gene, *keys):
                keys.append(n)
    for n in keys:  # one WT among wt is no sample of its own
        exact, levels = pd.factorize(cells[n], use_na_sentinel=False)
        merged, spellings = pd.factorize(np.array([*map(spelling, texts(levels))], object))
        if len(spellings) < len(levels):
            folded = codes.copy()
            folded[n] = merged[exact]
            if _count(folded, gene, *keys) == _count(codes, gene, *keys):
                codes = folded

    # Rows that agree in all of these are replicates if most genes have them and no column names
    # them, or else repeats of a gene.
    codes[_REPEAT] = codes.groupby([gene, *keys]).cumcount()
    named = len(valued) > 1 or any(roles[n] in ("replicate", "subject", "sample") for n in keys)
    named |= 2 * codes.loc[codes[_REPEAT] > 0, gene].nunique() < genes
    row, row_starts = _groups(codes, [gene] + [_REPEAT] * named)
    column, column_starts = _groups(codes, keys + [_REPEAT] * (not named))
    check_size(len(row_starts), len(column_starts) * len(valued))
    values = np.full((len(row_starts), len(column_starts), len(valued)), np.nan)
    values[row, column] = to_numbers(
        cells, valued, hints.decimal, lambda i, j: f"of {labels[i]} ({names[valued[j]]})"
    )

    firsts = cells.iloc[column_starts.repeat(len(valued))]
    sheet = pd.DataFrame({names[n]: texts(firsts[n]) for n in keys})
    samples = sheet[hints.named(sheet, "sample")[:1] or list(sheet)].agg(" ".join, axis=1).tolist()
    headings = [names[n] for n in valued] * len(column_starts)
    if len(valued) > 1:
        samples, sheet = (samples, sheet.assign(replicate=headings)) if timed else (headings, sheet)
    note = f"A long table of {some_of(names[n] for n in valued)}, by {names[gene] or 'row name'}."
    found = texts(labels.iloc[row_starts])
    return Table(found, values.reshape(len(found), -1), samples, sheet, [note])


def _unmerged(genes: pd.Series) -> pd.Series:
    """Repeat the names, if each stands only on the first of an equal number of rows."""
    named = np.flatnonzero(genes != "")
    if len(named) > 1 and np.array_equal(named, np.arange(0, len(genes), named[1])):
        return genes.mask(genes == "").ffill() if named[1] > 1 else genes
    return genes


def _count(codes: pd.DataFrame, *columns: int) -> int:
    return codes.groupby(list(columns), sort=False).ngroups


def _groups(codes: pd.DataFrame, columns: list[int]) -> tuple[Integers, Integers]:
    """Each row's group, numbered in order of appearance, and each group's first row."""
    groups = codes.groupby(columns, sort=False).ngroup()
    return groups.to_numpy(), np.flatnonzero(~groups.duplicated())
