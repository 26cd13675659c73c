"""The file of finished jobs, for checkpoints and shares. docs/clusters.md describes it."""

from pathlib import Path
from typing import Any

import sigssm
from sigssm.archives import read_archive, write_archive
from sigssm.errors import InputError
from sigssm.jobs.batch import Finished

FORMAT, VERSION = "sigssm jobs", 1
MOST_BYTES = 1 << 36


def write_jobs(path: Path, finished: dict[str, Finished], **about: Any) -> None:
    """`finished` is keyed by each batch's fingerprint."""
    header = {"format": FORMAT, "version": VERSION, "release": sigssm.__version__}
    arrays = {
        f"{name}_{key}": array
        for key, part in finished.items()
        for name, array in part._asdict().items()
    }
    write_archive(path, header | about | {"batches": list(finished)}, arrays)


def read_jobs(path: Path) -> tuple[dict[str, Any], dict[str, Finished]]:
    """The header, and the finished jobs by fingerprint."""
    with read_archive(path, FORMAT, VERSION, MOST_BYTES) as (header, arrays):
        finished = {
            key: Finished(arrays[f"jobs_{key}"], arrays[f"rows_{key}"]) for key in header["batches"]
        }
        for jobs, rows in finished.values():
            if jobs.dtype.kind != "i" or jobs.shape != rows.shape[:1] or (jobs < 0).any():
                raise InputError("its jobs and results do not match")
        return header | {"release": str(header["release"])}, finished
