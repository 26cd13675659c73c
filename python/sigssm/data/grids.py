"""Rows of cells, not yet interpreted, from delimited text or from a DataFrame."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse, islice
from typing import Any

import pandas as pd

from sigssm.data.cells import is_missing, label, texts
from sigssm.errors import InputError

MOST_CELLS = 200_000_000
COMMENT = re.compile(r'"?[#!^$]')

_TOP_ROWS, _TOP_CHARACTERS, _SAMPLE_CELLS = 200, 100_000, 20_000
# Before 3.1, pandas' quick parser is right to 12 digits. Small tables can afford its exact one.
_EXACT_CELLS = 500_000 if pd.__version__ < "3.1" else -1
_NO_CONTENT = re.compile(r"""[\s,;|"\x1a]*\Z|"?(?:```|sep=.?\W*\Z|!\w+_table_end)""", re.I)
_SPACES = "  "  # as a separator: any run of them


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(f"{rows:,} x {columns:,} is over the limit of {MOST_CELLS:,} cells.")


class TextGrid:
    """Lines of delimited text, without the blank ones. They may differ in length.

    A layout is decided from `top`, the first rows. The rest is parsed once that is known.
    """

    def __init__(self, text: str, separator: str | None = None) -> None:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.split("\n")
        self.notes: list[str] = []
        self.ends_whole = not lines[-1]
        sample = _first(
            line for line in lines if not COMMENT.match(line) and not _NO_CONTENT.match(line)
        )
        self.separator = separator or _separator(sample)
        self.aligned = self.separator == _SPACES
        if self.separator.startswith(" "):
            lines = [_with_tabs(line, self.separator) for line in lines]
            self.separator = "\t"
        if '"' in text:
            lines = self._records(lines)
        lines = list(filterfalse(_NO_CONTENT.match, lines))
        above = next((n for n, line in enumerate(lines) if not COMMENT.match(line)), len(lines))
        remark = re.compile(rf'"?(?:# |#[^{self.separator}]*\Z)')
        self.lines = lines[:above] + list(filterfalse(remark.match, lines[above:]))
        self.top = self._split(self.lines[:above] + _first(islice(self.lines, above, None)))

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def _split(self, lines: Iterable[str]) -> list[list[str]]:
        """Each line's cells, trimmed unless an apostrophe guards their spaces."""
        rows: Iterator[list[str]] = (next(self._reader([line]), []) for line in lines)
        return [[cell if cell[:1] == "'" else cell.strip() for cell in row] for row in rows]

    def _records(self, lines: list[str]) -> list[str]:
        """Join the lines of a quoted cell, but let no stray quote swallow whole rows."""
        paired = _first(line for line in lines if line and line.count('"') % 2 == 0)
        width = _commonest(map(len, self._split(paired)))[0]
        records, end = [], 0
        for number, line in enumerate(lines):
            if number < end:
                continue
            if '"' in line and line.count('"') % 2:
                reader = self._reader([*lines[number : number + 50], ""])
                next(reader)
                spanned = lines[number : number + reader.line_num]
                whole = sum(each.count(self.separator) >= width - 1 for each in spanned)
                if reader.line_num > len(lines[number : number + 50]) or whole > 1:
                    line = self.separator.join(map(_quoted, line.split(self.separator)))
                else:
                    line, end = "\n".join(spanned), number + len(spanned)
            records.append(line)
        return records

    def cells(
        self, start: int, numeric: Sequence[int] = (), decimal: str | None = None
    ) -> pd.DataFrame:
        """The rows from `start` on, as text. The `numeric` columns hold numbers where they can."""
        lines = self.lines[start:]
        width = max(map(len, self.top), default=0) + 1  # one to spare shows a row that is too long
        if not numeric:
            width = max([width, *(line.count(self.separator) + 1 for line in lines)])
        check_size(len(lines), width)
        textual = set(range(width)).difference(numeric)
        sample = islice(chain.from_iterable(self.top[start:]), _SAMPLE_CELLS)
        named = (re.fullmatch(r"\$NA\s+(\S+)\s*", " ".join(row)) for row in self.top[:start])  # EDF
        missing = {"", "NA", *filter(is_missing, sample), *(word[1] for word in named if word)}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                _Stream([self.separator.join(map(str, range(width))), *lines]),
                sep=self.separator,
                header=0,
                names=range(width),
                usecols=range(width),
                converters=dict.fromkeys(textual, cache(label)),
                decimal=decimal or ".",
                na_values=dict.fromkeys(numeric, missing),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                **({"float_precision": "round_trip"} if len(lines) * width <= _EXACT_CELLS else {}),
            )


class _Stream(io.TextIOBase):
    """Lines as a file, without another copy of the text."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = iter(lines)

    def read(self, _: int | None = None) -> str:
        return "\n".join([*islice(self.lines, 200), ""])


class FrameGrid:
    """A DataFrame as it would be saved: a row for each level of its columns, its index first."""

    def __init__(self, frame: pd.DataFrame) -> None:
        check_size(*frame.shape)
        if frame.empty:
            raise InputError("The DataFrame is empty.")
        index = pd.DataFrame(index=frame.index).reset_index(allow_duplicates=True)
        names = ["" if name is None else str(name) for name in frame.index.names]
        corners = texts(frame.columns.names) if frame.columns.nlevels > 1 else names[-1:]
        header = [
            [*names[:-1], corner, *texts(frame.columns.get_level_values(level))]
            for level, corner in enumerate(corners)
        ]
        self.frame = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
        self.above = len(header)
        self.notes: list[str] = []
        first = self.frame.iloc[: max(5, min(_TOP_ROWS, _SAMPLE_CELLS // self.frame.shape[1]))]
        self.top = header + [texts(row) for row in first.to_numpy(object)]

    def cells(self, start: int, *_: object) -> pd.DataFrame:
        return self.frame.iloc[start - self.above :].reset_index(drop=True)


Grid = TextGrid | FrameGrid


def _first(lines: Iterable[str]) -> list[str]:
    """Enough lines to decide a layout from."""
    first = list(islice(lines, _TOP_ROWS))
    return first[: max(20, _TOP_CHARACTERS // max(map(len, first), default=1))]


def _commonest(widths: Iterable[int]) -> tuple[int, int]:
    """The commonest width, the greater of two, and how often it occurs."""
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))


def _fields(line: str, separator: str) -> Sequence[str]:
    runs = separator == _SPACES
    if '"' not in line:
        return line.split(None if runs else separator)
    line = line.strip() if runs else line
    return next(csv.reader([line], delimiter=separator[0], skipinitialspace=separator != " "))


def _separator(lines: list[str]) -> str:
    """The separator that splits the most lines evenly. Tabs are seldom anything else."""

    def evenly_split(separator: str) -> int:
        widths: Iterator[int] = (len(_fields(line, separator)) for line in lines)
        several = [width for width in widths if width > 1]
        return len(several) if separator == "\t" else _commonest(several)[1]

    for separators in (("\t", ";", "|", ","), (_SPACES, " ")):
        best = max(separators, key=evenly_split)
        if 2 * evenly_split(best) >= len(lines):
            return best
    best = max(("\t", ";", ","), key=lambda mark: sum(mark in line for line in lines))
    return best if 3 * sum(best in line for line in lines) >= len(lines) else "\t"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if '"' in cell or "\t" in cell else cell


def _with_tabs(line: str, separator: str) -> str:
    if line.startswith("# "):
        return line
    fields = _fields(line, separator)
    return "\t".join(map(_quoted, fields) if '"' in line else fields)
