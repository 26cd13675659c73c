"""Rows of cells, not yet interpreted, from delimited text or from a DataFrame."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.cells import decimal_mark, is_missing, label, to_numbers
from sigssm.errors import InputError

MOST_CELLS = 200_000_000
COMMENT = re.compile(r'"?[#!^$]')
Where = Callable[[int, int], str]  # describes the place of a cell, from its row and column

_TOP_ROWS, _TOP_CHARACTERS, _BLOCK_CHARACTERS = 200, 100_000, 400_000
_NO_CONTENT = re.compile(r"""[\s,;|"\x1a]*\Z|"?(?:```|sep=.?\W*\Z|!\w+_table_end)""", re.I)
_SPACES = "  "  # as a separator: any run of them


class Grid(Protocol):
    """A layout is decided from `top`, the first rows. The rest is parsed once that is known."""

    top: list[list[str]]

    def cells(self, start: int) -> pd.DataFrame:
        """The rows from `start` on, with numbered columns of labels or numbers."""

    def labels(self, start: int, column: int) -> list[str]:
        """One column as text."""

    def numbers(self, start: int, columns: list[int], decimal: str | None, where: Where) -> Floats:
        """Some columns as numbers."""


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(f"{rows:,} x {columns:,} is over the limit of {MOST_CELLS:,} cells.")


class TextGrid:
    """Lines of delimited text, without the blank ones. They may differ in length."""

    def __init__(self, lines: Iterable[str], separator: str | None = None) -> None:
        lines = list(lines)
        self.ends_whole = lines[-1:] == [""]
        sample = _first(
            line for line in lines if not COMMENT.match(line) and not _NO_CONTENT.match(line)
        )
        self.separator = separator or _separator(sample)
        self.aligned = self.separator == _SPACES
        if self.separator.startswith(" "):
            lines = [_with_tabs(line, self.separator) for line in lines]
            self.separator = "\t"
        if any('"' in line for line in lines):
            lines = self._records(lines)
        lines = [line for line in lines if not _NO_CONTENT.match(line)]
        above = next((n for n, line in enumerate(lines) if not COMMENT.match(line)), len(lines))
        remark = re.compile(rf'"?(?:# |#[^{self.separator}]*\Z)')
        self.lines = lines[:above] + [line for line in lines[above:] if not remark.match(line)]
        self.top = self._split(self.lines[:above] + _first(islice(self.lines, above, None)))
        words = (re.fullmatch(r"\$NA\s+(\S+)\s*", " ".join(row)) for row in self.top)
        self.missing = next((word[1] for word in words if word), None)  # as EDF names it
        self.short_rows: list[int] = []  # found by `numbers`

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def _split(self, lines: Iterable[str]) -> list[list[str]]:
        """Each line's cells, trimmed unless an apostrophe guards their spaces."""
        rows = (next(self._reader([line]), []) for line in lines)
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

    def cells(self, start: int) -> pd.DataFrame:
        lines = self.lines[start:]
        width = max((line.count(self.separator) for line in lines), default=0) + 1
        check_size(len(lines), width)
        text = io.BytesIO("\n".join([self.separator * width, *lines]).encode())
        table = pd.read_csv(
            text, sep=self.separator, dtype=object, na_filter=False, skipinitialspace=True
        )
        columns = (pd.factorize(table[name]) for name in table.columns[:width])
        return pd.DataFrame(
            {
                number: np.array([label(cell) for cell in cells], object)[codes]
                for number, (codes, cells) in enumerate(columns)
            }
        )

    def labels(self, start: int, column: int) -> list[str]:
        def front(line: str) -> str:  # enough of the line to hold the column
            end = line.rfind('"')
            for _ in range(column + 1):
                if (end := line.find(self.separator, end + 1)) < 0:
                    return line + self.separator * column
            return line[: end + 1]

        rows = self._reader(map(front, self.lines[start:]))
        return [label(row[column]) for row in rows]

    def numbers(self, start: int, columns: list[int], decimal: str | None, where: Where) -> Floats:
        lines = self.lines[start:]
        check_size(len(lines), len(columns))
        rows = self.top[start:]
        sample = {row[column] for row in rows for column in columns if column < len(row)}
        decimal = decimal or decimal_mark(sample)
        words = {cell for cell in sample if is_missing(cell) and re.search("[a-zA-Z]", cell)}
        words = {word for word in words | {"NA"} if word.lower() != "nan"}
        width = _commonest(map(len, rows))[0]
        named = max(map(len, self.top[:start]), default=width)
        values = np.empty((len(lines), len(columns)))
        step = max(_BLOCK_CHARACTERS // max(map(len, lines), default=1), 1)
        for first in range(0, len(lines), step):
            block = lines[first : first + step]
            try:
                plain = self._plain_numbers(block, width, columns, decimal, words)
                values[first : first + step] = plain
            except (ValueError, IndexError):
                for number, row in enumerate(self._split(block), first):
                    if any(row[max(width, named) :]):
                        raise InputError(
                            f"The row {where(number, -1)} has more cells than the header. "
                            "Does a cell hold the separator, without quotes around it?"
                        ) from None
                    if len(row) <= max(columns):
                        self.short_rows.append(number)
                    cells = [row[column] if column < len(row) else "" for column in columns]
                    values[number] = to_numbers(
                        ["" if cell == self.missing else cell for cell in cells],
                        decimal,
                        lambda column, row=number: where(row, column),  # type: ignore[misc]
                    )
        return values

    def _plain_numbers(
        self, lines: list[str], width: int, columns: list[int], decimal: str | None, words: set[str]
    ) -> Floats:
        """Regular rows, or a ValueError.

        NumPy's reader is exact and as quick as pandas', which gets last digits wrong unless it is
        made three times slower. But it needs every missing value spelled as nan.
        """
        if self.missing is not None or decimal == self.separator:
            raise ValueError
        text = "\n".join([*lines, ""])
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, "nan")
        if decimal == ",":
            text = text.replace(".", "?").replace(",", ".")
        raw = text.encode()
        codes = np.frombuffer(raw, np.uint8)
        ends = codes == ord(self.separator)
        gaps = np.flatnonzero(ends[:-1] & (ends[1:] | (codes[1:] == ord("\n")))) + 1
        raw = b"nan".join([raw[a:b] for a, b in pairwise([0, *gaps.tolist(), len(raw)])])
        table = np.loadtxt(
            raw.decode().split("\n"),
            delimiter=self.separator,
            quotechar='"',
            comments=None,
            converters=dict.fromkeys(set(range(width)).difference(columns), len),
            ndmin=2,
        )
        if table.shape != (len(lines), width):
            raise ValueError
        return table.take(columns, axis=1)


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
        first = self.frame.iloc[: max(5, min(_TOP_ROWS, 20_000 // self.frame.shape[1]))]
        self.top = header + [texts(row) for row in first.to_numpy(object)]

    def cells(self, start: int) -> pd.DataFrame:
        return self.frame.iloc[start - self.above :].reset_index(drop=True)

    def labels(self, start: int, column: int) -> list[str]:
        return texts(self.frame.iloc[start - self.above :, column])

    def numbers(self, start: int, columns: list[int], decimal: str | None, where: Where) -> Floats:
        return frame_numbers(self.frame.iloc[start - self.above :, columns], decimal, where)


def texts(cells: Iterable[Any]) -> list[str]:
    """Cells of any type as text: "" where missing, and 2 for 2.0."""
    return [
        cell
        if isinstance(cell, str)
        else ""
        if pd.isna(cell) is True
        else str(cell).removesuffix(".0")
        for cell in cells
    ]


def frame_numbers(cells: pd.DataFrame, decimal: str | None, where: Where) -> Floats:
    """A DataFrame of numbers, text or both, as floats."""
    if all(dtype.kind in "fiub" for dtype in cells.dtypes):
        return cells.to_numpy(float, na_value=np.nan)
    codes, unique = pd.factorize(cells.to_numpy(object).ravel(), use_na_sentinel=False)
    values = to_numbers(
        texts(unique), decimal, lambda n: where(*divmod(int(np.argmax(codes == n)), cells.shape[1]))
    )
    return values[codes].reshape(cells.shape)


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
