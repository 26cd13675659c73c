"""The samples' descriptions in GEO's series matrix and SOFT files."""

import re
from collections import defaultdict

import pandas as pd

from sigssm.data.cells import to_numbers
from sigssm.data.grids import FrameGrid, Grid, TextGrid
from sigssm.errors import InputError

_ENTRY = re.compile(r'"?([\^!#][^\s=]+) = (.*)')


def is_family(grid: Grid) -> bool:
    """Whether this is a SOFT file with a table for each sample."""
    return (
        isinstance(grid, TextGrid)
        and grid.top[0][0].startswith("^")
        and any(line.startswith("^SAMPLE") for line in grid.lines)
    )


def family(grid: TextGrid) -> tuple[Grid, pd.DataFrame]:
    """The samples' VALUE columns side by side, and their descriptions."""
    starts = [n for n, line in enumerate(grid.lines) if line.startswith("^")]
    columns, entries = {}, []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        if not grid.lines[start].startswith("^SAMPLE"):
            continue
        part = TextGrid("\n".join(grid.lines[start:end]), grid.separator)
        name = part.top[0][0].partition("=")[2].strip()
        entries += part.top
        first = next((n for n, row in enumerate(part.top) if "VALUE" in row), None)
        if first is not None:
            value = [part.top[first].index("VALUE")]
            rows = part.cells(first + 1, value)
            probes = pd.Index(rows[0], name="ID_REF")
            cells = to_numbers(rows, value, None, lambda *_, name=name: f"of {name}")
            if not probes.is_unique:
                raise InputError(f"The table of {name} repeats an ID_REF.")
            columns[name] = pd.Series(cells[:, 0], probes)
    if not columns:
        raise InputError(NO_VALUES)
    return FrameGrid(pd.concat(columns, axis=1, sort=False)), descriptions(entries)


NO_VALUES = (
    "This GEO file holds no values, as is usual for RNA-seq. Read the table of counts among the "
    "series' supplementary files."
)


def descriptions(rows: list[list[str]]) -> pd.DataFrame:
    """A row for each sample accession, from the lines above the table; empty if there are none."""
    facts: dict[str, dict[str, str]] = defaultdict(dict)

    def add(sample: str, key: str, value: str) -> None:
        if key == "!sample_title":
            facts[sample]["title"] = value
        elif key == "!sample_characteristics_ch1" and ":" in value:
            name, _, text = value.partition(":")
            facts[sample][name.strip()] = text.strip()

    accessions = next((row[1:] for row in rows if row[0].lower() == "!sample_geo_accession"), [])
    block: dict[str, str] = {}
    for row in rows:
        if (entry := _ENTRY.match(",".join(filter(None, row)))) is None:  # a series matrix
            for sample, value in zip(accessions, row[1:], strict=False):
                add(sample, row[0].lower(), value)
            continue
        key, value = entry[1].lower(), entry[2]
        block = {key: value} if key.startswith("^") else block | {key: value}
        if "^sample" in block:
            add(block["^sample"], key, value)
        elif key.startswith("#gsm"):
            add(entry[1][1:], "!sample_title", re.split("[;,] ?src:", value.partition(": ")[2])[0])
        elif {"!subset_type", "!subset_sample_id", "!subset_description"} <= set(block):
            for sample in block["!subset_sample_id"].split(","):
                facts[sample.strip()][block["!subset_type"]] = block["!subset_description"]
    return pd.DataFrame.from_dict(facts, "index").fillna("none")
