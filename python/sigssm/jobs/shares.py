"""The shares that array tasks leave in a folder, and the checks that they belong together."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

import sigssm
from sigssm.errors import InputError, some_of
from sigssm.jobs.batch import Finished
from sigssm.jobs.storage import read_jobs, write_jobs
from sigssm.jobs.tasks import Task

_NAME = re.compile(r"task-(\d+)-of-(\d{1,6})\.npz")


@dataclass(frozen=True)
class Origin:
    """The command that a share is part of."""

    arguments: list[str]
    directory: str
    options: dict[str, str]  # all that decide the result; an input file stands as its hash

    def differences(self, other: "Origin") -> str:
        names = self.options | other.options
        return some_of(name for name in names if self.options.get(name) != other.options.get(name))


@dataclass(frozen=True)
class Shares:
    origin: Origin
    paths: list[Path]
    finished: list[dict[str, Finished]]


def share_path(folder: Path, index: int, count: int) -> Path:
    return folder / f"task-{index}-of-{count}.npz"


def write_share(folder: Path, task: Task, origin: Origin) -> Path:
    path = share_path(folder, task.index, task.count)
    write_jobs(path, task.finished, task=[task.index, task.count], origin=asdict(origin))
    return path


def read_shares(folder: Path) -> Shares:
    """Every task's share, or an InputError that names all that are missing, damaged or foreign."""
    count = _task_count(folder)
    paths = [share_path(folder, index, count) for index in range(1, count + 1)]
    missing, faults, origins, finished = [], [], {}, []
    for index, path in enumerate(paths, 1):
        if not path.exists():
            missing.append(f"{index}/{count}")
            continue
        try:
            origins[index], jobs = _read_share(path, index, count)
            finished.append(jobs)
        except InputError as error:
            faults.append(f"Task {index}/{count}: {error}")
    if missing:
        faults.insert(0, f"Missing from {folder}: task {some_of(missing, 100)}.")
    first = min(origins, default=0)
    faults += [
        f"Task {index}/{count} had other data or options than task {first}/{count}: {names}."
        for index, origin in origins.items()
        if (names := origin.differences(origins[first]))
    ]
    if faults:
        raise InputError("\n".join([*faults[:20], "Run those again with --task I/N, then merge."]))
    return Shares(origins[first], paths, finished)


def _task_count(folder: Path) -> int:
    names = (_NAME.fullmatch(path.name) for path in folder.glob("task-*"))
    counts = sorted({int(name[2]) for name in names if name} - {0})
    if not counts:
        raise InputError(
            f"There are no shares in {folder}. No task with this prefix has finished, "
            "or they have been merged already."
        )
    if len(counts) > 1:
        raise InputError(
            f"{folder} mixes shares of arrays with {some_of(counts)} tasks. "
            "Delete those of the runs that you do not want."
        )
    return counts[0]


def _read_share(path: Path, index: int, count: int) -> tuple[Origin, dict[str, Finished]]:
    header, finished = read_jobs(path)
    if header.get("task") != [index, count]:
        raise InputError(f"{path} holds another task's share.")
    if header["release"] != sigssm.__version__:
        raise InputError(f"{path} is from sigssm {header['release']}; merge with that version.")
    return Origin(**header["origin"]), finished
