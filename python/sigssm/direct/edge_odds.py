"""The prior odds of each edge, learnt from the evidence for all the others.

Each regulator has its own odds of acting on a gene, drawn from a distribution on a grid that is
learnt too: in most networks a few hubs hold most edges. Listed edges have those odds times a boost.
"""

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Floats

# A gene expects one regulator at first, or less with fewer transitions than this: short series
# cannot correct too dense a start.
AMPLE_TRANSITIONS = 100
MOST_FIRST_RATE = 0.2
FIRST_BOOST = 20.0
GRID = 12
MOST_HASTE = 3
LEAST_EDGES = 0.1
HUB_SPREAD = 1.0  # the SD of regulators' log odds, before any data
BELIEF = 5  # that expectation counts as so many regulators
BOOSTS = np.geomspace(1, FIRST_BOOST**2.5, 16)


class EdgeOdds:
    """`odds` is targets x regulators, and zero where `possible` is false."""

    def __init__(
        self, possible: NDArray[np.bool_], listed: NDArray[np.bool_], transitions: int
    ) -> None:
        self.possible, self.listed = possible, listed & possible
        rate = min(min(transitions / AMPLE_TRANSITIONS, 1) / possible.shape[1], MOST_FIRST_RATE)
        self.boost = FIRST_BOOST
        self.centre = rate / (1 - rate) / np.mean(self._factors()[possible])
        self.odds: Floats = self.centre * self._factors()

    def _factors(self) -> Floats:
        return np.where(self.listed, self.boost, self.possible)

    def learn(self, probability: Floats) -> None:
        """Update the odds from the probabilities that they led to."""
        probability = probability.clip(0, 0.999)
        evidence = probability / (1 - probability) / np.where(self.possible, self.odds, 1)
        if self.listed.any():
            self._learn_boost(self.odds[self.listed] / self.boost, evidence[self.listed])
        factors = self._factors()
        evidence *= factors  # now per unit of the regulator's odds

        grid = np.geomspace(self.centre / 50, 1, GRID)
        fits = [np.log((1 + odds * evidence) / (1 + odds * factors)).sum(axis=0) for odds in grid]
        posterior = self._posterior(grid, np.array(fits))

        # An edge's own evidence is divided out again, so that it does not count twice.
        present, absent = np.zeros_like(evidence), np.zeros_like(evidence)
        for odds, chance in zip(grid, posterior, strict=True):
            share = chance / (1 + odds * evidence)
            present += odds * share
            absent += share
        odds, wanted = factors * present / absent, self._next_count(probability)
        for _ in range(5):
            odds *= wanted / np.sum(odds / (1 + odds))
        self.odds = odds

    def _next_count(self, probability: Floats) -> float:
        """An EM step for the number of edges, lengthened if it goes down on weak evidence.

        Regulators compete for a target, so their odds would overshoot if all moved freely at once.
        """
        expected, found = np.sum(self.odds / (1 + self.odds)), probability.sum() + LEAST_EDGES
        haste = 1 if found > expected else found / max(np.sum(probability**2), found / MOST_HASTE)
        return float(expected * (found / expected) ** haste)

    def _learn_boost(self, odds: Floats, evidence: Floats) -> None:
        fits = [np.log((1 + b * odds * evidence) / (1 + b * odds)).sum() for b in BOOSTS]
        self.boost = float(BOOSTS[np.argmax(fits - np.log(BOOSTS / FIRST_BOOST) ** 2 / 4)])

    def _posterior(self, grid: Floats, fits: Floats) -> Floats:
        """Grid x regulators, with the distribution over the grid fitted by EM."""
        likelihood = np.exp(fits - fits.max(axis=0))
        expected = np.exp(-0.5 * (np.log(grid / self.centre) / HUB_SPREAD + HUB_SPREAD / 2) ** 2)
        weights = expected = expected / expected.sum()
        for _ in range(50):
            posterior = weights[:, None] * likelihood
            posterior /= posterior.sum(axis=0)
            weights = posterior.sum(axis=1) + BELIEF * expected
        return np.asarray(posterior)
