"""Writing results: a file appears whole or not at all, and text stays text."""

import math
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

PathLike = str | os.PathLike[str]

# What a spreadsheet would run, and what a reader would trim or skip as a comment.
_NEEDS_GUARD = re.compile(r"^(?='*(?:[=@\s]|[+-].|#\s)|.*\s\Z)", re.DOTALL)


@contextmanager
def replacing(path: PathLike, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with open(partial, mode, **text) as file:
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def as_text(labels: Any) -> Any:
    """A Series or Index of text, with an apostrophe before whatever a spreadsheet would run."""
    return labels.astype(str).str.replace(_NEEDS_GUARD, "'", regex=True)


def from_text(label: str) -> str:
    """A label as it was before `as_text`, or else without the spaces around it."""
    guarded = label.startswith("'") and _NEEDS_GUARD.match(label[1:])
    return label[1:] if guarded else label.strip()


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a tab-separated table for spreadsheets. A named index becomes the first columns."""
    table = table.reset_index(drop=not any(table.index.names))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        codes, labels = pd.factorize(table[name])
        table[name] = pd.Series(as_text(labels)).reindex(codes).to_numpy()
    for name in table.select_dtypes("floating"):  # to_csv's float_format is slower
        numbers = table[name].astype(float).tolist()
        table[name] = np.array(["" if math.isnan(x) else f"{x:.10g}" for x in numbers], object)
    table.columns = as_text(table.columns)
    with replacing(path) as file:
        table.to_csv(file, sep="\t", index=False, lineterminator="\n")
