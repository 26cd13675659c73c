"""What a cell means: a label, a number or a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.errors import InputError
from sigssm.files import from_text

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "nd", "n.d.", "missing"}
    | {".", "?", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
_MINUS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}\N{EN DASH}]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?|[-+]?inf", re.I)
_THOUSANDS = {".": ",", ",": "."}
# For each decimal mark, a number whose thousands are set off by the other mark.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}


def label(cell: str) -> str:
    """A cell as a name: trimmed, with composed accents, and without our writers' apostrophe."""
    return unicodedata.normalize("NFC", from_text(cell))


def texts(cells: Iterable[Any]) -> list[str]:
    """Cells of any type as text: "" where missing, and 2 for 2.0."""

    def text(cell: Any) -> str:
        return "" if pd.isna(cell) is True else str(cell).removesuffix(".0")

    return [cell if isinstance(cell, str) else text(cell) for cell in cells]


def spelling(name: str) -> str:
    """What WT and wt, or 2 and 2.0, have in common."""
    text = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    return re.sub(r"(?<=\d)\.0+(?:e\+?0+)?$", "", text)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with the repeats of TP53 as TP53#2, TP53#3 and so on."""
    taken, seen = set(names), Counter[str]()
    if len(taken) == len(names):
        return list(names)
    result = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return result


def decimal_mark(cells: Iterable[str], semicolons: bool = False) -> str | None:
    """The decimal mark of these cells' numbers, or None if they have no mark."""
    cells = list(cells)
    if not semicolons and not any("," in cell or cell.count(".") > 1 for cell in cells):
        return "." if "." in "".join(cells) else None
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    marked = [cell for cell in numbers if "," in cell or "." in cell]
    if not marked:
        return None
    fits = {mark: sum(_fits(cell, mark) for cell in marked) for mark in ".,"}
    if fits["."] != fits[","]:
        return max(fits, key=fits.__getitem__)
    # 1.234 is a decimal, unless it stands among whole hundreds in a European spreadsheet's file.
    hundreds = semicolons and any(re.fullmatch(r"\d{3}", cell) for cell in numbers)
    if fits["."] < len(marked) or not (hundreds or "," in "".join(marked)):
        return "."
    raise InputError(
        f"The mark in {min(marked)} may set off decimals or thousands. Save the numbers without "
        "thousands marks or, for a time course, give --decimal , or --decimal ."
    )


def _fits(cell: str, decimal: str) -> bool:
    if _THOUSANDS[decimal] in cell:
        return _GROUPED[decimal].fullmatch(cell) is not None
    return cell.count(decimal) < 2


def to_numbers(
    cells: pd.DataFrame,
    columns: Sequence[int],
    decimal: str | None,
    where: Callable[[int, int], str],
) -> Floats:
    """Some columns, in the order of the table, as floats. `where` describes a bad cell's place."""
    cells = cells.copy(deep=False)
    cells.columns = range(cells.shape[1])
    for other in cells.columns.delete(list(columns)):
        del cells[other]  # unlike iloc, this copies no values
    plain = np.array([dtype.kind in "fiub" for dtype in cells.dtypes], bool)
    if plain.all():
        return cells.to_numpy(float, na_value=np.nan)
    values, mixed = np.empty(cells.shape), np.flatnonzero(~plain).tolist()
    values[:, plain] = cells.iloc[:, plain].to_numpy(float, na_value=np.nan)
    codes, unique = pd.factorize(cells.iloc[:, mixed].to_numpy(object).ravel())
    decimal = decimal or decimal_mark(cell for cell in unique if isinstance(cell, str)) or "."
    numbers = np.full(len(unique) + 1, np.nan)
    for code, cell in enumerate(unique):
        try:
            numbers[code] = _number(cell, decimal) if isinstance(cell, str) else cell
        except (TypeError, ValueError):
            row, place = divmod(int(np.argmax(codes == code)), len(mixed))
            hint = f" (the other numbers' decimal mark is '{decimal}')" * is_number(str(cell))
            raise InputError(
                f"{str(cell)[:40]!r} {where(row, mixed[place])} is not a number{hint}. "
                "Correct it, or leave the cell empty."
            ) from None
    values[:, mixed] = numbers[codes].reshape(len(cells), len(mixed))
    return values


def named_numbers(
    cells: pd.DataFrame, columns: list[int], decimal: str | None, rows: list[str], names: list[str]
) -> Floats:
    """`to_numbers` for rows and columns that have names."""

    def where(row: int, column: int) -> str:
        return f"of {rows[row]} (column {columns[column] + 1}, {names[column]})"

    return to_numbers(cells, columns, decimal, where)


def _number(cell: str, decimal: str) -> float:
    text = cell.strip()
    if text.lower() in MISSING:
        return math.nan
    if not text.isascii():
        text = "".join(text.translate(_MINUS).split())
    if "_" in text or not _fits(text, decimal):
        raise ValueError
    return float(text.replace(_THOUSANDS[decimal], "").replace(",", "."))
