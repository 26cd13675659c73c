"""The targets as a batch of jobs. src/ssmcore/direct/targets.h states the model and the fields."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sigssm._core.direct as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers, frozen

OWN_LAGS: int = core.OWN_LAGS

# The grids of each target's settings, all for a gap of one step.
DECAYS = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.9, 0.97])
LINGERS = np.array([0, 0.4, 0.7, 0.9])
NOISE_SHARES = np.array([0, 0.2, 0.4, 0.6, 0.75, 0.87, 0.95])
GRIDS = (DECAYS, LINGERS, NOISE_SHARES)


class Posterior(NamedTuple):
    """Posterior means, with a row for each target."""

    probability: Floats
    weight: Floats
    acting: Floats
    square: Floats
    setting: Floats
    level: Floats
    disagreement: Floats


@dataclass(frozen=True, eq=False)
class Targets:
    """A job is one target, with both of its chains."""

    starts: NDArray[np.bool_]
    values: Floats
    covariates: Floats
    inputs: Floats
    precision: Floats
    odds: Floats
    slope: Floats
    kind: Integers
    kinds: int
    views: int
    most_inputs: int
    edge_odds: Floats
    steps: Floats
    lingers: Floats
    shares: Floats
    setting_prior: Floats
    rounds: tuple[int, int]
    tolerance: float
    seed: int
    stage: int

    def __len__(self) -> int:
        return len(self.values)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        rows: Floats = core.sample(self, frozen(numbers, np.int64), threads, monitor)
        return rows

    def unpack(self, rows: Floats) -> Posterior:
        widths = [self.edge_odds.shape[1]] * 2 + [self.kinds] * 2
        widths += [len(self.setting_prior), len(self.starts)]
        return Posterior(*np.split(rows, np.cumsum(widths), axis=1))


def by_grid(points: Floats) -> list[Floats]:
    """Splits values for the grids, which lie end to end along the last axis."""
    return np.split(points, np.cumsum([len(grid) for grid in GRIDS[:-1]]), axis=-1)


def steps_over(gaps: Floats) -> Floats:
    """For each decay a: what a gap keeps of the level, and what it gains of a steady input and of
    noise, relative to a gap of one step. They solve dx = (log a) x dt + input dt + dW."""
    decay = DECAYS[:, None]
    keep = decay**gaps
    gain, spread = (1 - keep) / (1 - decay), (1 - keep**2) / (1 - decay**2)
    return np.stack([keep, gain.clip(1e-9), np.sqrt(spread.clip(1e-9))], axis=1)
