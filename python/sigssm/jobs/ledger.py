"""Finished jobs kept on disk, so that they need not run again."""

import secrets
import time
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

import sigssm
from sigssm.errors import InputError
from sigssm.jobs.batch import Batch, Finished, fingerprint
from sigssm.jobs.storage import read_jobs, write_jobs

_FILES = "*checkpoint-*"  # with any that a kill left partly written


class Ledger:
    """Saves what is recorded about every `seconds`, so a short run never touches the disk."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.seconds = folder, seconds
        self.reused = False
        self._saved: dict[str, list[Finished]] = defaultdict(list)
        self._unsaved: list[tuple[Batch, Finished]] = []
        self._last_save = time.monotonic()

    def add(self, finished: dict[str, Finished]) -> None:
        """Take note of jobs that ran elsewhere."""
        for key, part in finished.items():
            self._saved[key].append(part)

    def resume(self) -> None:
        for path in sorted(self.folder.glob("checkpoint-*.npz")):
            try:
                header, finished = read_jobs(path)
            except InputError as error:
                warnings.warn(f"{error} Its jobs will run again.", stacklevel=2)
            else:
                self.add(finished if header["release"] == sigssm.__version__ else {})

    def saved(self, batch: Batch) -> list[Finished]:
        parts = self._saved.get(fingerprint(batch), []) if self._saved else []
        self.reused |= bool(parts)
        return parts

    def expect(self, batch: Batch) -> None:
        """For a merge: the first batch must be one that the tasks ran."""
        if not self.reused and len(batch) and not self.saved(batch):
            raise InputError(
                "The shares hold other jobs than this machine derives from the same files and "
                "options. Run the tasks and the merge in one installation, on one type of node."
            )

    def record(self, batch: Batch, finished: Finished) -> None:
        self._unsaved.append((batch, finished))
        if time.monotonic() - self._last_save >= self.seconds:
            self._save()

    def clear(self) -> None:
        for path in self.folder.glob(_FILES):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # it is absent, or holds other files
            self.folder.rmdir()

    def _save(self) -> None:
        finished = {}
        for batch in {id(batch): batch for batch, _ in self._unsaved}.values():
            parts = [part for owner, part in self._unsaved if owner is batch]
            finished[fingerprint(batch)] = Finished(*map(np.concatenate, zip(*parts, strict=True)))
        write_jobs(self.folder / f"checkpoint-{secrets.token_hex(8)}.npz", finished)
        self._unsaved, self._last_save = [], time.monotonic()
