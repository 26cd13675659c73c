"""Opening a file: text, compressed text, a workbook or .h5ad."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sigssm.data.grids import TextGrid
from sigssm.errors import InputError
from sigssm.files import PathLike

MOST_BYTES = 10**9
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_DAMAGED = (EOFError, csv.Error, lzma.LZMAError, zlib.error, pd.errors.ParserError)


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
    except _DAMAGED as error:
        raise InputError(f"{name}The file is damaged: {error}.") from None


def open_grids(path: PathLike, encoding: str | None = None) -> dict[str, TextGrid]:
    """Each sheet of a workbook that holds anything, by name, or else the text, under ""."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's path or a DataFrame, not a {type(path).__name__}.")
    path = os.path.expanduser(path)
    _check_bytes(os.path.getsize(path))
    with open(path, "rb") as file:
        unpack = _UNPACKERS.get(file.peek(3)[:3])
        raw = (unpack(file) if unpack else file).read(MOST_BYTES + 1)
    _check_bytes(len(raw))
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old (.xls) or encrypted workbook. Save it as .xlsx or .csv.")
    if raw.startswith(b"PK\x03\x04"):
        sheets = _sheets(raw)
    else:
        try:
            sheets = {"": raw.decode(encoding or json.detect_encoding(raw), "replace")}
        except (LookupError, UnicodeError):
            raise InputError(f"{encoding!r} is not a text encoding.") from None
    del raw
    grids = {name: TextGrid(_lines(text), "\t" if name else None) for name, text in sheets.items()}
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
    try:
        return read_h5ad(path)
    except Exception as error:  # anndata lets through whatever h5py and pandas raise
        raise InputError(f"This is not an AnnData file, or is damaged ({error}).") from None


def _check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file holds more than the limit of {MOST_BYTES / 1e9:g} GB.")


def _lines(text: str) -> list[str]:
    if "\0" in text:
        raise InputError("This is not a text table or a workbook: it holds NUL bytes.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").split("\n")


def _sheets(raw: bytes) -> dict[str, str]:
    """Each sheet as tab-separated text, so that it is read as any other table is."""
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive, warnings.catch_warnings():
            _check_bytes(sum(member.file_size for member in archive.infolist()))
            warnings.simplefilter("ignore")  # of styles and the like, which are not read
            sheets = pd.read_excel(
                io.BytesIO(raw), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"This is not an .xlsx workbook, or is damaged ({error}). Unpack a zip archive first."
        ) from None
    return {name: rows.to_csv(sep="\t", header=False, index=False) for name, rows in sheets.items()}
