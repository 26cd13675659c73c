"""What an analysis hands to the scheduler, and what comes back."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Integers


class Monitor:
    """Two counters shared with running C code (ssm_monitor in base/jobs.h)."""

    def __init__(self) -> None:
        self.counters = np.zeros(2, np.int64)

    @property
    def done(self) -> int:
        return int(self.counters[0])

    def cancel(self) -> None:
        self.counters[1] = 1


class Batch(Protocol):
    """Numbered, independent jobs with all that they need: a dataclass of arrays and plain values.

    A job's result depends only on the batch and the job's number, so the same bits come back
    however the jobs are split, ordered or placed.
    """

    def __len__(self) -> int: ...

    def run(self, jobs: Integers, threads: int, monitor: Monitor) -> NDArray[Any]:
        """Run the given jobs here, and return an array of plain numbers with a row for each."""
        ...


class Finished(NamedTuple):
    jobs: Integers
    rows: NDArray[Any]


def fingerprint(batch: Batch) -> str:
    """Equal for batches of equal content, in any process."""
    digest = hashlib.sha256()
    for piece in _pieces(batch):
        digest.update(piece)
    return digest.hexdigest()[:32]


def _pieces(value: Any) -> Iterator[bytes]:
    if is_dataclass(value):
        value = type(value).__name__, *(getattr(value, field.name) for field in fields(value))
    elif isinstance(value, dict):
        value = list(value.items())
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        content = array.tolist() if array.dtype.hasobject else array.tobytes()
        value = str(array.dtype), array.shape, content
    if isinstance(value, list | tuple):
        yield b"(%d" % len(value)
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, bytes):
        yield value
    elif isinstance(value, str | int | float | range | None):
        yield f"{value!r},".encode()
    else:
        raise TypeError(f"a batch cannot hold a {type(value).__name__}")
