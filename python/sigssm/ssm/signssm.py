"""SiGN-SSM's output files, A.dat, B.dat and K.dat. docs/files.md says what is unverified."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from sigssm.arrays import Floats
from sigssm.data.time_grid import make_grid
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError
from sigssm.files import PathLike, replacing
from sigssm.ssm.batch import Candidate, Fits
from sigssm.ssm.estimates import expected_values
from sigssm.ssm.layout import pose
from sigssm.ssm.model import Model, in_reported_basis
from sigssm.ssm.options import Options
from sigssm.ssm.states import States
from sigssm.ssm.storage import MOST_BYTES, check_arrays


def write_signssm(model: Model, data: TimeCourse, prefix: PathLike) -> None:
    """Write PREFIX.D00k.S000.A.dat, .K.dat and, for a model that was fitted here, .B.dat."""
    stem = f"{prefix}.D{model.k:03d}.S000"
    with replacing(f"{stem}.A.dat") as file:
        _write_parameters(model, file)
    with replacing(f"{stem}.K.dat") as file:
        _write_courses(model, data, file)
    if model.loglik is not None:
        fields = model.k, 0, model.loglik, model.bic, model.iterations
        flags = int(bool(model.monotone)), int(bool(model.converged))
        with replacing(f"{stem}.B.dat") as file:
            print(*fields, *flags, sep="\t", file=file)


def _write_parameters(model: Model, file: IO[str]) -> None:
    # SiGN-SSM starts a step earlier: x_1 = F x_0 + v.
    back, identity = np.linalg.pinv(model.F), np.eye(model.k)
    blocks = {
        "SSM_p_k": np.array([model.H.shape]),
        "SSM::exp": back @ model.initial_mean[:, None],
        "SSM::var": back @ (model.initial_cov - identity) @ back.T,
        "SSM::H": model.H,
        "SSM::R": model.r[:, None],
        "SSM::F": model.F,
        "SSM::Q": identity,
        "SSMResult::D": model.D,
        "SSMResult::L": model.strength[:, None],
    }
    for number, (name, matrix) in enumerate(blocks.items()):
        print("\n" * (number > 0) + name, *matrix.shape, sep="\t", file=file)
        _write_rows(matrix, "%.17g", file)


def _write_courses(model: Model, data: TimeCourse, file: IO[str]) -> None:
    states = States(model, data)
    samples = data.samples[states.held].sort_values("time", kind="stable")
    held = samples.index.to_numpy()
    series, times = states.series[held], data.times[held]
    steps = model.grid.steps_of(times)
    paths = {
        "predicted": states.predicted(series, steps).mean,
        "filtered": states.filtered(series, steps).mean,
        "smoothed": states.smoothed(series, times).mean,
    }
    blocks = {f"{name} states": path for name, path in paths.items()}
    blocks |= {f"{name} observations": expected_values(model, x).T for name, x in paths.items()}
    blocks["data"] = states.data.values[:, held].T
    replicates = samples.groupby(["condition", "replicate"], sort=False).indices.values()
    for number, (title, block) in enumerate(blocks.items()):
        file.write("\n\n" * (number > 0) + f"# {title}\n")
        for count, rows in enumerate(replicates):
            file.write("\n" * (count > 0))  # gnuplot lifts the pen at an empty line
            _write_rows(np.column_stack([times[rows], block[rows]]), "%.7g", file)


def _write_rows(matrix: Floats, style: str, file: IO[str]) -> None:
    line = "\t".join([style] * matrix.shape[1]) + "\n"
    file.writelines(line % tuple(row.tolist()) for row in matrix)


def load_signssm(
    path: PathLike,
    data: TimeCourse,
    *,
    step: float | str = "auto",
    center: bool = True,
    trajectory: str = "replicate",
) -> Model:
    """Open an A.dat file.

    The file has no gene names, means or times, so these come from `data`. Its rows must be the
    data's genes in order: all of them, or those that `fit` would keep. SiGN-SSM itself counts
    time in whole steps, so give `step=1` for a model that it fitted.
    """
    options = Options(restarts=1, center=center, trajectory=trajectory, max_iter=1)
    try:
        arrays = _parameters(_read_blocks(Path(path)))
    except (OSError, ValueError, FloatingPointError) as error:
        raise InputError(f"Cannot open the SiGN-SSM model {path}: {error}.") from None
    rows, k = arrays["H"].shape
    problem = pose(data, step, trajectory)
    if rows not in (len(data.genes), len(problem.genes)):
        raise InputError(
            f"{path} has {rows:,} genes, but the data has {len(data.genes):,}, of which "
            f"{len(problem.genes):,} can be fitted. A.dat names no genes, "
            "so they must match row for row."
        )
    data = data if rows == len(data.genes) else data.subset(problem.genes)
    mean = np.zeros(rows)
    if center:  # as a fit takes them, with the gaps filled; a plain mean where it would not fit
        mean = np.nansum(data.values, axis=1) / np.maximum(np.isfinite(data.values).sum(axis=1), 1)
        candidate = Candidate(min(k, problem.largest_k), None)
        fits = Fits(problem.layout, options, (candidate,))
        means = fits.in_full(int(fits.restarts(candidate)[0]), 1)[1]["mean"]
        mean[data.rows_of(problem.genes)] = means[problem.rows]
    grid = make_grid(data.times[np.isfinite(data.values).any(axis=0)], step)
    model = Model(genes=data.genes, mean=mean, grid=grid, options=options, **arrays)
    dropped = {} if rows > len(problem.genes) else problem.dropped
    return in_reported_basis(replace(model, dropped=dropped))


def _read_blocks(path: Path) -> dict[str, Floats]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError("it is over 1 GB")
    pieces = re.split(r"(?m)^[ \t]*(SSM\S*)", path.read_text("utf-8-sig"))
    blocks = {}
    for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
        numbers = np.array(text.split(), float)
        if len(numbers) < 2 or not 0 < math.prod(numbers[:2].tolist()) == len(numbers) - 2:
            raise InputError(f"block {name} does not have the size that its header gives")
        blocks[name] = numbers[2:].reshape(int(numbers[0]), int(numbers[1]))
    return blocks


@np.errstate(all="raise", under="ignore")
def _parameters(blocks: dict[str, Floats]) -> dict[str, Any]:
    """SiGN-SSM's blocks as our parameters: one step later, and in a basis where Q = I."""
    if absent := [
        name
        for name in ("SSM::exp", "SSM::var", "SSM::H", "SSM::R", "SSM::F", "SSM::Q")
        if name not in blocks
    ]:
        raise InputError(f"it has no block {absent[0]}")
    H, F, R = blocks["SSM::H"], blocks["SSM::F"], blocks["SSM::R"]
    genes, k = H.shape
    r = np.full(genes, R.item()) if R.size == 1 else R.ravel() if 1 in R.shape else np.diag(R)
    S0, Q = (
        np.diag(m.ravel()) if 1 in m.shape else m for m in (blocks["SSM::var"], blocks["SSM::Q"])
    )
    check_arrays({"H": H, "r": r, "F": F, "initial_mean": blocks["SSM::exp"].ravel()}, genes, k)
    if not S0.shape == Q.shape == (k, k):
        raise InputError(f"SSM::var and SSM::Q must be {k} x {k}")
    root = np.linalg.cholesky(Q)
    ahead = np.linalg.solve(root, F)
    arrays = {
        "H": np.einsum("ik,kl->il", H, root),
        "r": r,
        "F": ahead @ root,
        "initial_mean": ahead @ blocks["SSM::exp"].ravel(),
        "initial_cov": ahead @ S0 @ ahead.T + np.eye(k),
    }
    check_arrays(arrays, genes, k)
    return arrays
