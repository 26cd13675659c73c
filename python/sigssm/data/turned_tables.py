"""Tables with a row for each sample and a column for each gene."""

import math
import re
from contextlib import suppress

import pandas as pd

from sigssm.data.cells import distinct, is_number, named_numbers, texts
from sigssm.data.gene_names import TALLY
from sigssm.data.header import Header, unmerged
from sigssm.data.hints import Hints, Table, listed
from sigssm.data.names import Design, from_names
from sigssm.data.roles import DESIGN, may_be_gene, statistics_among
from sigssm.data.times import marked_times
from sigssm.errors import InputError, some_of

_REPLICATE_SUFFIX = re.compile(r"(?i)[ _.-]rep(?:licate)?[ _]?\d+$")


def has_samples_in_rows(header: Header, hints: Hints) -> bool:
    """Whether it is the rows, more than the columns, that have times or the names of samples."""
    names, rows = header.names, header.column(_row_names(header))
    if hints.samples is not None:
        matches = [len(set(listed(each, hints.samples)[1]) - {None}) for each in (names, rows)]
        if any(matches):
            return matches[1] > matches[0]
    if hints.named(names, "gene") or hints.sample_times or statistics_among(names):
        return False
    across, down = _design_or_none(names[1:]), _design_or_none(rows)
    if across and (across.time_unit or across.replicates):
        return False
    if times := hints.named(names, "time", "age"):
        heads_a_row = times == names[:1] and across and all(map(is_number, names[1:]))
        return not heads_a_row or bool(across and 0 not in across.times and is_number(rows[0]))
    if down is None:
        return False
    if down.replicates or hints.role(names[0]) == "sample":
        return True
    from_zero = rows[0] == "0" and rows[1:3] != ["1", "2"][: len(rows) - 1]  # not row numbers
    marked = down.time_unit or from_zero or (down.conditions and len(names) > len(rows))
    return across is None and bool(marked)


def _design_or_none(names: list[str]) -> Design | None:
    with suppress(InputError):
        return from_names(names[:300]) if names else None
    return None


def _row_names(header: Header) -> int:
    """The first column of text, or else the first."""
    return next((n for n in range(len(header.names))[:10] if header.shares[n] < 0.5), 0)


def turned_table(cells: pd.DataFrame, header: Header, hints: Hints) -> Table:
    """A row for each sample and a column for each gene."""
    names = header.names
    cells = _without_footer(cells, header.margin)

    def describes_samples(n: int) -> bool:  # far to the right, "arm" or "Dose" is a gene
        roles = (*DESIGN, "sample", "unit", "name", "detail") if n < 10 else ("time", "replicate")
        kind = hints.role(names[n]) if names[n] or n <= header.margin else None
        if kind == "condition" and kind not in hints.columns and _drifts(header.column(n)):
            return False
        doubtful = kind in DESIGN and kind not in hints.columns and n > header.margin
        if kind in roles and not (doubtful and may_be_gene(names[n], header.column(n))):
            return True
        return header.shares[n] < 0.5

    facts = list(filter(describes_samples, range(len(names))))
    others = sorted(set(range(len(names))) - set(facts))
    # Numbers without a heading, right of a gene's, stand under its merged cell.
    under = unmerged([names[n] for n in others], groups=True)
    gene_of = {n: gene for n, gene in zip(others, under, strict=True) if gene}
    filled = (n for n in gene_of if names[n] or not math.isnan(header.shares[n]))
    columns = [n for n in filled if not hints.ignores(gene_of[n])]
    if not columns:
        raise InputError(
            f"The columns {some_of(names)} hold no genes or values. "
            "If this is the sample sheet, give it as --samples."
        )
    headings = distinct([names[n] or "sample" for n in facts])
    sheet = pd.DataFrame({name: texts(cells[n]) for name, n in zip(headings, facts, strict=True)})
    samples, genes = texts(cells[_row_names(header)]), [gene_of[n] for n in columns]
    values = named_numbers(cells, columns, hints.decimal, samples, genes)
    note = f"The rows are samples, described by {some_of(headings, 10) or 'their names'}."
    table = Table(genes, values.T, samples, sheet, [note])
    if not hints.named(sheet, "replicate", "subject"):
        table = _with_subcolumns(table)
    if (unnamed := [n for n in columns if not names[n]]) and table.genes == genes:
        raise InputError(f"Column {unnamed[0] + 1} holds numbers but has no name.")
    return table


def _drifts(cells: list[str]) -> bool:
    """Whether these are readings of one setting, as a plate reader's 29.9, 30.0 and 30.1 are."""
    degrees = [float(cell) for cell in cells if re.fullmatch(r"\d\d(?:\.\d+)?", cell)]
    return len(degrees) > 1 and 0 < max(degrees) - min(degrees) < 1


def _without_footer(cells: pd.DataFrame, margin: int) -> pd.DataFrame:
    """The rows above any totals and remarks, which are lone cells of text that name no time."""
    while len(cells) > 1:
        remark, *others = texts(cells.iloc[-1, margin:])
        is_sample = any(others) or any(marked_times(remark)) or remark[-1:].isdigit()
        if is_sample and not TALLY.fullmatch(remark):
            break
        cells = cells.iloc[:-1]
    return cells


def _with_subcolumns(table: Table) -> Table:
    """Replicates, if every gene has the same number of columns side by side, as in Prism."""
    genes = list(dict.fromkeys(_REPLICATE_SUFFIX.sub("", name) for name in table.genes))
    repeats = len(table.genes) // len(genes)
    suffixes = [name.removeprefix(genes[0]) for name in table.genes[:repeats]]
    if repeats == 1 or table.genes != [gene + suffix for gene in genes for suffix in suffixes]:
        return table
    sheet = pd.concat([table.sheet] * repeats, ignore_index=True)
    notes = [*table.notes, f"Each gene's {repeats} columns are taken as replicates."]
    return Table(genes, table.values.reshape(len(genes), -1), table.samples * repeats, sheet, notes)
