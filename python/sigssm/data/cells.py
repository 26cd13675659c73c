"""What a cell means: a label, a number or a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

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
# For each decimal mark, a number whose thousands are set off by the other mark.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}


def label(cell: str) -> str:
    """A cell as a name: trimmed, with composed accents, and without our writers' apostrophe."""
    return unicodedata.normalize("NFC", from_text(cell))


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


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of these cells' numbers, or None if they have no mark."""
    marked = [cell.strip() for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    commas = [cell for cell in marked if "," in cell]
    if not commas:
        return "." if marked else None
    if not all(map(_GROUPED["."].fullmatch, commas)):
        return "," if 2 * len(commas) >= sum(cell.count(".") == 1 for cell in marked) else "."
    if any("." in cell or cell.count(",") > 1 for cell in marked):
        return "."
    raise InputError(
        f"The comma in {commas[0]} may mark decimals or thousands. Save the numbers without "
        "commas or, for a time course, give --decimal , or --decimal ."
    )


def to_numbers(cells: Sequence[str], decimal: str | None, where: Callable[[int], str]) -> Floats:
    """Cells as floats, NaN where missing. `where` describes the place of a cell that is neither."""
    decimal = decimal or ("," in "".join(cells) and decimal_mark(cells)) or "."
    thousands = "," if decimal == "." else "."

    def number(position: int, cell: str) -> float:
        text = cell.strip()
        if text.lower() in MISSING:
            return math.nan
        if not text.isascii():
            text = "".join(text.translate(_MINUS).split())
        if thousands in text:
            text = text.replace(thousands, "") if _GROUPED[decimal].fullmatch(text) else "?"
        try:
            return float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            hint = f" (the other numbers' decimal mark is '{decimal}')" * is_number(cell)
            raise InputError(
                f"{cell[:40]!r} {where(position)} is not a number{hint}. "
                "Correct it, or leave the cell empty."
            ) from None

    return np.fromiter(map(number, range(len(cells)), cells), float, len(cells))
