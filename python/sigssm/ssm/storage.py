"""The model file: a NumPy archive of plain arrays and one JSON text. docs/files.md describes it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sigssm.archives import read_archive, write_archive
from sigssm.arrays import Floats, frozen
from sigssm.data.time_grid import MOST_STEPS, Grid
from sigssm.errors import InputError, number, whole_number
from sigssm.files import PathLike
from sigssm.ssm.options import Options

if TYPE_CHECKING:
    from sigssm.ssm.model import Model

FORMAT, VERSION = "sigssm model", 1
MOST_BYTES = 1 << 30

# Each array's axes: p genes, k states, or n for any length.
ARRAYS = {"H": "pk", "r": "p", "mean": "p", "F": "kk", "initial_mean": "k", "initial_cov": "kk",
          "history": "n", "observed": "p", "state_scatter": "kk"}  # fmt: skip
SCALED = ("H", "r", "mean", "history")  # these grow with the data's unit
LARGEST_SCALED, LARGEST_RATIO = 1e250, 1e30
OPTIONAL = ("observed", "state_scatter")
SCALARS = {"g": float, "loglik": float, "bic": float, "converged": bool, "monotone": bool}
RESTART_COLUMNS = {"objective": float, "loglik": float, "iterations": int, "converged": bool}


def restart_table(rows: Any) -> pd.DataFrame:
    """From a matrix, or from records that have the columns as fields."""
    table = pd.DataFrame(rows, columns=list(RESTART_COLUMNS))
    return table.astype(RESTART_COLUMNS).rename_axis("restart")


def write(model: "Model", path: PathLike) -> None:
    grid = model.grid
    header = {
        "format": FORMAT,
        "version": VERSION,
        "genes": list(model.genes),
        "dropped": model.dropped,
        "notes": model.notes,
        "batches": model.batches,
        "options": asdict(model.options),
        "grid": vars(grid) | {"times": grid.times.tolist(), "steps": grid.steps.tolist()},
    } | {name: getattr(model, name) for name in SCALARS}
    arrays = {name: getattr(model, name) for name in ARRAYS if getattr(model, name) is not None}
    write_archive(path, header, arrays | {"restarts": model.restart_table.to_numpy(float)})


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of `Model`."""
    with read_archive(path, FORMAT, VERSION, MOST_BYTES) as (header, arrays):
        return _arguments(header, arrays)


def _arguments(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    genes = pd.Index(map(str, header["genes"]), name="gene", dtype=object)
    if not genes.is_unique:
        raise InputError("its gene names repeat")
    stored = {
        name: frozen(arrays[name]) for name in ARRAYS if name in arrays or name not in OPTIONAL
    }
    check_arrays(stored, len(genes), len(stored["F"]))
    return stored | {
        "genes": genes,
        "grid": _grid(**header["grid"]),
        "options": Options(**header["options"]),
        "dropped": {gene: str(reason) for gene, reason in header["dropped"].items()},
        "notes": tuple(map(str, header["notes"])),
        "batches": whole_number("its batches", header.get("batches", 0)),
        "restart_table": restart_table(arrays["restarts"]),
        **{
            name: None if header[name] is None else kind(header[name])
            for name, kind in SCALARS.items()
        },
    }


def _grid(times: list[float], steps: list[int], step: float, rounds: bool) -> Grid:
    grid = Grid(frozen(times), frozen(steps, int), number("its step", step, 1e-100), bool(rounds))
    rising = (np.diff(grid.times) > 0).all() and (np.diff(grid.steps) >= 0).all()
    shaped = grid.times.shape == grid.steps.shape == (len(times),) and np.isfinite(grid.times).all()
    if not (shaped and rising and grid.steps[0] == 0 and grid.size <= MOST_STEPS):
        raise InputError("its times and steps do not form a grid")
    return grid


def check_arrays(arrays: dict[str, Floats], genes: int, k: int) -> None:
    """What the C core relies on, for parameters that come from a file."""
    if min(genes, k) < 1:
        raise InputError("it has no genes or no states")
    for name, array in arrays.items():
        shape = tuple({"p": genes, "k": k, "n": array.size}[axis] for axis in ARRAYS[name])
        if array.shape != shape:
            raise InputError(f"{name} has shape {array.shape}, not {shape}")
        if not (np.abs(array) < (LARGEST_SCALED if name in SCALED else LARGEST_RATIO)).all():
            raise InputError(f"{name} holds an enormous value, or one that is not a number")
        if name in ("r", "observed") and array.min() < 1e-250:
            raise InputError(f"{name} must be positive")
        if name in ("initial_cov", "state_scatter") and (
            not np.allclose(array, array.T) or np.linalg.eigvalsh(array)[0] <= 0
        ):
            raise InputError(f"{name} is not a covariance matrix")
    if (np.abs(arrays["H"]).max(axis=1) > LARGEST_RATIO * np.sqrt(arrays["r"])).any():
        raise InputError("some gene's noise r is vanishingly small beside its loadings")
