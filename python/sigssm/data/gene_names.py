"""Giving each row of a table a gene name of its own, and saying what was odd about the names."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from sigssm.data.cells import distinct
from sigssm.data.hints import Table
from sigssm.errors import InputError, some_of

TALLY = re.compile(  # a spreadsheet's, a plate reader's, HTSeq's and STAR's
    r"(?i:(grand )?totals?|total[ _](reads|counts)|sum|mean|average|median|stdev):?|SD|SEM"
    r"|Cycle Nr\.?|T°.*|Temp(erature)?\W+C\W*"
    r"|__(no_feature|ambiguous|too_low_aQual|not_aligned"
    r"|alignment_not_unique)|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_MONTH = "(?:Feb|Mar|Mrz|Apr|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
_DATE = re.compile(
    rf"^(?:\d\d?[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d?|\d+([-/.])\d\d?\1\d+(?: 00:00:00)?"
    r"|(?P<serial>(?:3[6-9]|4\d)\d{3}))$",
    re.IGNORECASE | re.MULTILINE,
)


def with_distinct_genes(table: Table, average: bool) -> Table:
    """The table without tallies and footnotes, its blank and repeated names made distinct."""
    notes = list(table.notes)
    if rows := _not_genes(table):
        names = (table.genes[n] or "the totals" for n in rows)
        notes.append(f"Left out rows that are no genes: {some_of(names)}.")
        table = table.without(rows)
    genes, values = table.genes, table.values
    if not genes:
        raise InputError("There are no rows of values.")
    if blank := genes.count(""):
        notes.append(f"Rows without a name ({blank:,}) are named like row{genes.index('') + 1}.")
        genes = [name or f"row{number}" for number, name in enumerate(genes, 1)]
    if dates := _dates(genes):
        notes.append(
            f"A spreadsheet seems to have turned gene names into dates: {some_of(dates)}. "
            "They are kept as they are."
        )
    if repeated := [name for name, count in Counter(genes).items() if count > 1]:
        done = f"kept as {repeated[0]}#2 and so on; see --average-duplicates"
        if average:
            means = pd.DataFrame(values).groupby(np.array(genes, object), sort=False).mean()
            genes, values, done = means.index.tolist(), means.to_numpy(), "averaged"
        notes.append(f"Repeated names, on several rows: {some_of(repeated)}. The rows are {done}.")
    return replace(table, genes=distinct(genes), values=values, notes=notes)


def _not_genes(table: Table) -> list[int]:
    """Tallies at either end, and lines of prose below the last value."""
    rows = range(len(table.genes))
    found = {row for row in (*rows[:4], *rows[-6:]) if TALLY.fullmatch(table.genes[row])}
    if len(rows) > 2 and not table.genes[-1]:  # its label may stand in another column
        sums = np.nansum(table.values[:-1], axis=0)
        if sums.any() and np.allclose(table.values[-1], sums, rtol=1e-4):
            found.add(rows[-1])
    for row in reversed(rows):
        if " " not in table.genes[row] or not np.isnan(table.values[row]).all():
            break
        found.add(row)
    return sorted(found)


def _dates(genes: list[str]) -> list[str]:
    """Names such as 1-Mar, and a date's serial number unless most genes are numbered."""
    numbered = 2 * sum(map(str.isdigit, genes)) > len(genes)
    matches = _DATE.finditer("\n".join(genes))
    return list(dict.fromkeys(match[0] for match in matches if not (numbered and match["serial"])))
