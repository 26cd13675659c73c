"""The regular grid of steps on which uneven times sit."""

from dataclasses import dataclass

import numpy as np

from sigssm.arrays import Floats, Integers, frozen
from sigssm.errors import InputError, number, some_of

MOST_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Grid:
    """Step 0 is the first time. Steps that no time falls on are hidden."""

    times: Floats  # distinct and ascending
    steps: Integers  # the step of each
    step: float  # its length in the times' unit; the mean spacing under step="index"
    rounds: bool  # whether any other time is rounded onto the grid

    @property
    def size(self) -> int:
        return int(self.steps[-1]) + 1

    def position(self, times: Floats) -> Floats:
        """Times in steps, not rounded."""
        if self.rounds:
            return (times - self.times[0]) / self.step
        beyond = times - np.clip(times, self.times[0], self.times[-1])
        return np.interp(times, self.times, self.steps) + beyond / self.step

    def steps_of(self, times: Floats) -> Integers:
        """The steps of times that must lie on the grid or its continuation."""
        position = self.position(times)
        steps = np.rint(position)
        if (steps < 0).any():
            raise InputError(
                f"Time {times.min():g} is before the model's first time, {self.times[0]:g}. "
                "Leave out the earlier samples, or fit a model that includes them."
            )
        if not self.rounds and (off := np.abs(position - steps) > 0.05).any():
            raise InputError(
                f"The model moves in steps of {self.step:g} from time {self.times[0]:g}, which "
                f"miss time {some_of(f'{t:g}' for t in np.unique(times[off]))}. Fit it with a step "
                "that suits all the times."
            )
        if steps.max() >= 2 * MOST_STEPS:
            raise InputError(
                f"Time {times.max():g} is over {2 * MOST_STEPS:,} steps of {self.step:g} from the "
                "model's first time. Are both in the same unit?"
            )
        return steps.astype(int)


def make_grid(times: Floats, step: float | str = "auto") -> Grid:
    """The grid for some times: `step` is "auto", "index" or a length to round them to."""
    times = np.unique(times)
    if len(times) < 2:
        raise InputError(
            f"All values are from one time point ({times[0]:g}); a time course needs at least two."
        )
    offsets = times - times[0]
    if step == "index":
        length, steps = offsets[-1] / (len(times) - 1), np.arange(len(times), dtype=float)
    else:
        length = _largest_step(times) if step == "auto" else _given_step(step)
        steps = np.rint(offsets / length)
    if steps[-1] == 0:
        raise InputError(
            f"step={length:g} puts every sample on one time point. Give a smaller one."
        )
    if steps[-1] >= MOST_STEPS:
        raise InputError(
            f"The times {some_of(f'{t:g}' for t in times)} need a grid of over {MOST_STEPS:,} "
            f"steps. Give a step to round them to (step={offsets[-1] / 200:.2g}, or --step on the "
            "command line), or step='index' to space them evenly."
        )
    return Grid(frozen(times), frozen(steps, int), float(length), not isinstance(step, str))


def _given_step(step: object) -> float:
    if isinstance(step, str) or number("step", step) == 0:
        raise InputError(f"step must be 'auto', 'index' or a positive number, not {step!r}.")
    return number("step", step, 1e-100)


def _largest_step(times: Floats) -> float:
    """The largest step that puts every time on the grid; one too small to use if there is none."""
    offsets = times - times[0]
    counts = np.arange(1, MOST_STEPS + 1)
    steps = np.outer(counts, offsets / offsets[-1])
    exact = (np.abs(steps - np.rint(steps)) < 1e-6).all(axis=1)
    found = [offsets[-1] / (counts[exact.argmax()] if exact.any() else MOST_STEPS)]

    # Times such as 0.33, 0.67, 1 are fractions cut to a few decimals. The fractions must be much
    # coarser than the last decimal, or some denominator would always fit.
    decimals = next((d for d in range(7) if np.allclose(times.round(d), times, 0, 1e-9)), 7)
    last_digit = 10.0**-decimals
    for denominator in counts[counts * last_digit <= 0.25]:
        whole = np.rint(times * denominator)
        if (np.abs(whole / denominator - times) < 0.7 * last_digit).all() and np.diff(whole).all():
            found.append(np.gcd.reduce((whole - whole[0]).astype(int)) / denominator)
            break
    return max(found)
