"""How well a model predicts other data, gene by gene (Yamaguchi et al. 2008)."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, random_seed, some_of
from sigssm.ssm.estimates import expected_values, signal_variance, unbiased_noise
from sigssm.ssm.layout import Layout, lay_out, series_of
from sigssm.ssm.model import Model
from sigssm.ssm.resampling import (
    Predictions,
    design_of,
    level_batches,
    matched,
    resample_count,
    source_of,
    succeeded,
)
from sigssm.ssm.states import States
from sigssm.statistics import q_values

RESAMPLES = 100  # they give only a mean and a spread
MOST_DRAWN = 100_000_000  # resamples x genes
# A fit's F is less persistent than the true one, so its draws vary too little, the more so the
# fewer moves between samples it saw. These widen them; they were set by bench/differential.py.
WIDER, BIAS_MARGIN = 1.15, 3


@dataclass(frozen=True, repr=False, eq=False)
class PredictionTest:
    """A model's errors in predicting each sample of some data from its series' earlier ones.

    Attributes
    ----------
    table : DataFrame
        A row a gene: `misfit`, its squared errors over those typical of unchanged data;
        `p_prediction`; and `q_prediction`.
    errors : DataFrame
        Genes x times: measured less predicted, averaged over the replicates. NaN without a value.
    notes : sentences
    """

    table: pd.DataFrame
    errors: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        found = (self.table["q_prediction"] < 0.05).sum()
        return f"PredictionTest({found:,} of {len(self.table):,} genes at q < 0.05)"


def prediction_test(
    model: Model,
    data: TimeCourse,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> PredictionTest:
    """Test whether each gene's prediction errors are larger than the model's own error explains.

    It needs only the model, which records the design that it was fitted to. Each resample draws
    that experiment and this one from the model, refits the first and predicts the second.

    Examples
    --------
    >>> import sigssm
    >>> data, _ = sigssm.simulate(genes=100, k=2, replicates=6, seed=1)
    >>> old = data.replicates < "4"
    >>> prediction_test(sigssm.fit(data.take(samples=old), k=2), data.take(samples=~old))
    PredictionTest(0 of 100 genes at q < 0.05)
    """
    resamples, seed = resample_count(resamples), random_seed(seed)
    data, notes = matched(model, data)
    if resamples * len(model.genes) > MOST_DRAWN:
        raise InputError(
            f"With {len(model.genes):,} genes, resamples can be at most "
            f"{MOST_DRAWN // len(model.genes):,}. They give only a mean and a spread, so "
            f"{RESAMPLES} are enough."
        )
    held = np.isfinite(data.values).any(axis=0)
    steps = np.where(held, [_step_of(model, time) for time in data.times], -1)
    # Between and beyond the times that it was fitted to, a model's errors have no known size.
    known = np.isin(steps, model.grid.steps)
    if not known.any():
        notes.append("p_prediction is 1 for every gene: the model was fitted to other times.")
    elif missed := some_of(f"{time:g}" for time in np.unique(data.times[held & ~known])):
        notes.append(f"The model was not fitted to time {missed}, which p_prediction leaves out.")

    table = pd.DataFrame({"misfit": np.nan, "p_prediction": np.nan}, model.genes)
    if known.any():
        run = partial(jobs.run, label="Resampling", threads=threads, executor=executor)
        table[:] = np.column_stack(_test(model, data.take(samples=known), resamples, seed, run))
        if untested := some_of(table.index[table["p_prediction"].isna()]):
            notes.append(f"p_prediction is 1 for lack of values for {untested}.")
    table["q_prediction"] = q_values(table["p_prediction"])

    reached = steps >= 0
    errors = _errors(model, data.take(samples=reached))[0].T if reached.any() else None
    by_time = pd.DataFrame(errors, pd.Index(data.times[reached], name="time"), model.genes, float)
    return PredictionTest(table.fillna(1), by_time.groupby(level=0).mean().T, tuple(notes))


def _test(
    model: Model, data: TimeCourse, resamples: int, seed: int, run: Callable[[Predictions], Floats]
) -> tuple[Floats, Floats]:
    """Each gene's misfit and p-value, NaN if it has no value."""
    # Draws go in an order that does not depend on the input's.
    steps = model.grid.steps_of(data.times)
    rows, columns = np.argsort(model.r, kind="stable"), np.lexsort((data.replicates, steps))
    series = pd.factorize(series_of(data, model.options.trajectory)[columns])[0]
    case = lay_out(data.values[rows][:, columns], series, steps[columns], series.max() + 1)
    control = _fitted_layout(model, rows)
    observed = np.isfinite(control.values).sum(axis=1, dtype=float)[np.argsort(rows)]
    noise, df = unbiased_noise(model, observed)
    batch = Predictions(
        source_of(model, rows, noise, design_of(control), seed),
        design_of(case, None if data.batches is None else data.batches[columns]),
        resamples,
    )
    draws = succeeded(run(batch))
    logs = np.log(np.maximum(draws, np.finfo(draws.dtype).tiny))
    centre, sd = np.empty((2, len(rows)))
    centre[rows], sd[rows] = logs.mean(axis=0, dtype=float), logs.std(axis=0, dtype=float, ddof=1)
    sd *= WIDER + (model.k + BIAS_MARGIN) / max(control.moves, 1)

    # The refits lose no degrees of freedom to batches, so r gets back those that the model lost.
    r = model.r * unbiased_noise(replace(model, batches=0), observed)[1] / df
    errors, variances = _errors(replace(model, r=r), level_batches(model, data))
    misfit = np.nansum(errors**2 / variances, axis=1)
    tested = (misfit > 0) & (sd > 0)
    excess = np.log(misfit, out=np.full(len(rows), np.nan), where=tested) - centre
    return np.exp(excess), special.stdtr(df, -excess / sd)


def _errors(model: Model, data: TimeCourse) -> tuple[Floats, Floats]:
    """Of predictions one step ahead, and their variances if the model is true."""
    states = States(model, data)
    mean, cov = states.predicted(states.series, model.grid.steps_of(data.times))
    variances = signal_variance(model, cov) + model.r[:, None]
    return data.values - expected_values(model, mean), variances


def _step_of(model: Model, time: float) -> int:
    """-1 if the model's steps miss the time."""
    try:
        return int(model.grid.steps_of(np.array([time]))[0])
    except InputError:
        return -1


def _fitted_layout(model: Model, rows: Integers) -> Layout:
    """A design like the model's own: as many values of each gene, in series over its times. If
    the model does not say how many, the fewest series that could have given it."""
    times = len(model.grid.steps)
    least = times * math.ceil(max(model.k + 2, 1.5 * model.k) / times)  # see Problem.largest_k
    observed = np.full(len(rows), least) if model.observed is None else model.observed[rows]
    samples = int(observed.max())
    series, time = np.divmod(np.arange(samples), times)
    series *= model.options.trajectory == "replicate"
    turn = (np.arange(samples) + np.arange(len(rows))[:, None]) % samples
    values = np.where(turn < observed[:, None], 0.0, np.nan)
    return lay_out(values, series, model.grid.steps[time], series.max() + 1)
