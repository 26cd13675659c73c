"""Stored formats: a NumPy archive of plain arrays, with a JSON header that gives its version."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sigssm.errors import InputError
from sigssm.files import PathLike, replacing


def write_archive(path: PathLike, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    with replacing(path, "wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@contextmanager
def read_archive(
    path: PathLike, format: str, version: int, most_bytes: int
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The header and the arrays. Whatever goes wrong with them in the block is an InputError."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise InputError(f"it unpacks to over {most_bytes >> 30} GB")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(name), allow_pickle=False
                )
                for name in archive.namelist()
            }
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != format:
            raise InputError(f"it is a {header['format']} file, not a {format} file")
        if header["version"] != version:
            raise InputError(f"it has format version {header['version']}, so needs a newer sigssm")
        yield header, arrays
    except (FileNotFoundError, IsADirectoryError, PermissionError, InputError) as error:
        raise InputError(f"Cannot open {path}: {error}.") from None
    except Exception as error:  # the zip, array and JSON readers each fail in their own ways
        raise InputError(
            f"{path} is damaged, or is not a {format} file ({type(error).__name__}: {error})."
        ) from None
