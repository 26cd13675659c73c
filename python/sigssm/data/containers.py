"""Opening a file: text, compressed text, a workbook or .h5ad."""

import csv
import io
import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sigssm.data.grids import TextGrid
from sigssm.errors import InputError
from sigssm.files import PathLike

MOST_BYTES = 10**9
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    name = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}{error}") from None
    except OSError as error:
        raise InputError(f"{name}{error.strerror or error}.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{name}The file is damaged: {error}.") from None


def open_grids(path: PathLike, encoding: str | None = None) -> dict[str, TextGrid]:
    """Each sheet of a workbook that holds anything, by name, or else the text, under ""."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's path or a DataFrame, not a {type(path).__name__}.")
    raw = _unpacked(os.path.expanduser(path))
    if raw.startswith((_ZIP, _XLS)):
        grids = _sheets(raw)
    else:
        text, notes = _decoded(raw, encoding)
        del raw  # so that the lines reuse its memory
        grids = {"": TextGrid(text)}
        grids[""].notes += notes
    if not any(grid.top for grid in grids.values()):
        raise InputError("The file is empty.")
    return {name: grid for name, grid in grids.items() if grid.top}


def open_h5ad(path: PathLike) -> Any:
    """The AnnData in a file."""
    _check_bytes(os.path.getsize(path))
    try:
        from anndata import read_h5ad
    except ImportError:
        raise InputError("Reading .h5ad needs anndata: pip install 'sigssm[anndata]'.") from None
    with _failing_as("This is not an AnnData file, or is damaged"):
        return read_h5ad(path)


@contextmanager
def _failing_as(cause: str) -> Iterator[None]:
    """Libraries let through whatever their parsers raise."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{cause} ({error}).") from None


def _check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file holds more than the limit of {MOST_BYTES / 1e9:g} GB.")


def _unpacked(path: str) -> bytes:
    from xopen import xopen

    _check_bytes(os.path.getsize(path))
    with open(path, "rb") as file:
        packed = io.BytesIO(file.read(MOST_BYTES + 1))  # so that content decides, not the suffix
    with _failing_as("The file is damaged"), xopen(packed, "rb", threads=0) as file:
        raw = file.read(MOST_BYTES + 1)
    _check_bytes(len(raw))
    return raw


def _decoded(raw: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding is in doubt."""
    from bs4 import UnicodeDammit

    usual = [encoding] if encoding else []
    decoded = UnicodeDammit(raw or b"\n", usual, user_encodings=["utf-8", "cp1252", "latin-1"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or ""
    if encoding and used != encoding.lower():
        raise InputError(f"The text is not {encoding}. Correct --encoding, or leave it out.")
    if "\0" in text:
        raise InputError("This is not a text table or a workbook: it holds NUL bytes.")
    note = f"The text was read as {used}. If names look wrong, give --encoding."
    return text.lstrip("\ufeff"), [] if encoding or used.startswith("utf") else [note]


def _sheets(raw: bytes) -> dict[str, TextGrid]:
    """Each sheet as tab-separated text, so that it is read as any other table is."""
    with _failing_as("This is a damaged or encrypted workbook, or a zip archive to unpack first"):
        if raw.startswith(_ZIP):
            _check_bytes(sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(raw)).filelist))
        with warnings.catch_warnings(action="ignore"):  # between pandas and calamine
            sheets = pd.read_excel(
                io.BytesIO(raw), None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    return {
        name: TextGrid(rows.to_csv(sep="\t", header=False, index=False), "\t")
        for name, rows in sheets.items()
    }
