"""Sampling all targets in stages, each under the priors that the one before it learnt."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sigssm.arrays import Floats, Integers, frozen
from sigssm.direct import batch, inputs
from sigssm.direct.batch import OWN_LAGS, Posterior, Targets
from sigssm.direct.edge_odds import EdgeOdds
from sigssm.direct.series import Series

OWN, EDGE, SHIFT, SHARED_SHIFT = range(4)  # the families of inputs
FIRST_VARIANCE = np.array([0.1, 0.25, 4.0, 4.0])  # of an effect, in units of the noise
LEAST_VARIANCE = np.array([0.05, 0.05, 1.0, 1.0])
FIRST_COUNT = np.array([0.2, 1, 0.5, 0.2])  # inputs that act on a target
FIRST_SETTINGS = [np.full(len(grid), 1 / len(grid)) for grid in batch.GRIDS]
MOST_PARENTS, MOST_SHIFTS = 20, 100  # of one target
WAVE_SHARE = 0.4
BELIEF = 3  # the first values count as so many targets
HASTE = 2  # EM's steps are slow where the evidence is weak, so they are lengthened
TREND = 2
MOST_TILT = 0.4
RARE = 0.02  # of the commonest kind in a family; rarer ones are no longer tried
PLAIN_TIMING = 2  # another timing needs so many times its edges


class Learner:
    """The priors, the regulators' levels and the inputs that are still worth trying.

    Inputs come in kinds: each own lag, each view of the regulators, and each kind of shift. Every
    kind has a rate, and every family of kinds a variance.
    """

    def __init__(
        self,
        series: Series,
        regulators: Integers,
        listed: NDArray[np.bool_],
        perturbed: Sequence[tuple[float, float]],
    ) -> None:
        self.series, self.regulators = series, regulators
        possible = np.arange(len(series.genes))[:, None] != regulators
        self.edges = EdgeOdds(possible, listed, int(np.sum(~series.starts)))
        self.views = [inputs.View(timing, None) for timing in inputs.TIMINGS]
        self.shifts = inputs.shifts(series, perturbed)
        self.family = np.r_[[OWN] * OWN_LAGS, [EDGE] * len(self.views), SHIFT + self.shifts.shared]
        self.first_shift = OWN_LAGS + len(self.views)
        self.members = np.bincount(self.first_shift + self.shifts.kind, minlength=len(self.family))
        self.members[: self.first_shift] = 1
        # A view's rate is its share of the edges; any other is the chance that one input acts.
        self.first_rate = FIRST_COUNT[self.family] / self._by_family(self.members).clip(1)
        self.rate, self.variance = self.first_rate, FIRST_VARIANCE
        self.setting_priors = FIRST_SETTINGS
        known = pd.DataFrame(series.values[regulators].T).groupby(series.series).ffill()
        self.levels = known.fillna(0).to_numpy().T

    def _by_family(self, values: Floats | Integers) -> Floats:
        """For each kind, the sum over its family."""
        return np.bincount(self.family, values).astype(float)[self.family]

    def settle_timing(self) -> None:
        """Keep the timing that most edges chose, and view it through each response instead."""
        of_views = self.family == EDGE
        votes = self.rate[of_views]
        votes[0] *= PLAIN_TIMING
        timing = self.views[np.argmax(votes)].timing
        self.views = [inputs.View(timing, midpoint) for midpoint in inputs.MIDPOINTS]
        self.rate = np.where(of_views, self.first_rate, self.rate)

    def targets(self, rounds: tuple[int, int], tolerance: float, seed: int, stage: int) -> Targets:
        """The batch under the present priors."""
        series, count = self.series, len(self.regulators)
        expected = self.rate * self.members
        best = pd.Series(expected).groupby(self.family).transform("max").to_numpy()
        tried = expected >= RARE * best
        views = [kind for kind in range(OWN_LAGS, self.first_shift) if tried[kind]]
        shift_kinds = self.first_shift + self.shifts.kind
        shifts = tried[shift_kinds]

        measured = series.values[self.regulators]
        levels = np.where(np.isnan(measured), self.levels, measured), self.levels
        rows, slopes = [np.zeros((OWN_LAGS, len(series.times)))], [np.zeros(OWN_LAGS)]
        for timing, midpoint in (self.views[kind - OWN_LAGS] for kind in views):
            active = inputs.activity(series, levels[timing.denoised], timing)
            curve, slope = inputs.response(active, midpoint)
            rows.append(curve)
            slopes.append(slope)
        kind = np.concatenate([np.arange(OWN_LAGS), np.repeat(views, count), shift_kinds[shifts]])
        odds = self.rate / np.where(self.family == EDGE, self.rate[views].sum(), 1 - self.rate)
        dense = np.concatenate(rows)
        table = np.empty((len(kind), len(series.times)))
        table[: len(dense)] = dense
        self.shifts.inputs[shifts].toarray(out=table[len(dense) :])
        return Targets(
            starts=series.starts,
            values=series.values,
            covariates=series.covariates,
            inputs=table,
            precision=1 / self.variance[self.family[kind]],
            odds=odds[kind],
            slope=np.concatenate([*slopes, np.zeros(shifts.sum())]),
            kind=frozen(kind, np.intc),
            kinds=len(self.family),
            views=len(views),
            most_inputs=MOST_PARENTS + min(int(series.starts.sum()) // 2, MOST_SHIFTS),
            edge_odds=frozen(self.edges.odds),
            steps=batch.steps_over(series.gaps),
            lingers=batch.LINGERS[:, None] ** series.gaps * ~series.starts,
            shares=batch.NOISE_SHARES,
            setting_prior=np.concatenate(self.setting_priors),
            rounds=rounds,
            tolerance=tolerance,
            seed=seed,
            stage=stage,
        )

    def learn(self, posterior: Posterior) -> None:
        """An EM step for every prior, and the regulators' levels as their own models see them."""
        genes = len(self.series.genes)
        self.edges.learn(posterior.probability)
        self.levels = posterior.level[self.regulators]

        count, square = posterior.acting.sum(axis=0), posterior.square.sum(axis=0)
        acting, squares = (np.bincount(self.family, each, 4) for each in (count, square))
        variance = (squares + BELIEF * FIRST_VARIANCE) / (acting + BELIEF)
        self.variance = np.maximum(variance, LEAST_VARIANCE)

        trials = np.where(self.family == EDGE, acting[EDGE], genes * self.members)
        belief = BELIEF * self.members.clip(1)
        rate = (count + belief * self.first_rate) / (trials + belief)
        hastened = _hastened(self.rate, rate)
        total = self._by_family(rate * self.members).clip(1e-300)
        rate = hastened * total / self._by_family(hastened * self.members).clip(1e-300)
        self.rate = np.where(self.family == EDGE, rate, rate.clip(1e-12, 0.7))

        visits = batch.by_grid(posterior.setting.sum(axis=0))
        self.setting_priors = list(map(_learn_grid, FIRST_SETTINGS, self.setting_priors, visits))

    def findings(self) -> list[str]:
        """What was learnt that a reader should know."""
        notes = []
        if self.series.power != 1:
            scale = "square roots" if self.series.power else "logs"
            notes.append(f"Noise grows with the level, so the values' {scale} were modelled.")
        if self.series.common_noise:
            notes.append("The genes rise and fall together, so their mean was made a covariate.")
        if (share := self.series.shared_variance()) > WAVE_SHARE:
            notes.append(
                f"Two patterns make up {share:.0%} of the genes' variance, and genes that share a "
                "wave look linked. --modules auto (covariates=) allows for that."
            )
        if listed := self.edges.listed.sum():
            notes.append(
                f"The {listed:,} prior edges among these genes were given "
                f"{self.edges.boost:.0f} times the odds of others, as the data suggest."
            )
        return notes


def _learn_grid(first: Floats, old: Floats, visits: Floats) -> Floats:
    """An EM step, which is lengthened only in its trend along the grid: the rest is noisy."""
    new = (visits + BELIEF * first / 2) / (visits.sum() + BELIEF / 2)
    place = np.arange(len(old)) - np.sum(new * np.arange(len(old)))
    trend = -np.sum(old * place) / np.sum(new * place**2)
    new = new * np.exp(np.clip(TREND * trend, -MOST_TILT, MOST_TILT) * place)
    return np.asarray(new / new.sum())


def _hastened(old: Floats, new: Floats) -> Floats:
    return np.asarray(old * (new / old) ** HASTE)
