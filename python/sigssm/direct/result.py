"""The DirectNetwork type."""

from dataclasses import dataclass

import pandas as pd

from sigssm.network.graph import Network

DISAGREEMENT = 0.3  # between the two chains' probabilities of one edge


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DirectNetwork(Network):
    """A Network whose edges, the most probable first, also have a `probability`.

    A `weight` is the change in the target over one `step` for a unit rise of the source, on the
    data's scale. It is a posterior mean, so doubtful edges have small weights.

    Attributes
    ----------
    targets : DataFrame
        A row a gene: its expected number of `regulators` and of unexplained `shifts`, the share of
        its level that lasts one step (`persistence`), the share of its noise that arises in
        measurement (`measurement_noise`), and the chains' largest `disagreement` about an edge.
    regulators : DataFrame
        A row a candidate regulator, the largest first: its expected number of `targets`.
    dropped : dict
        The genes left out, each with its reason.
    step : float
        The median time between samples.
    """

    targets: pd.DataFrame
    regulators: pd.DataFrame
    dropped: dict[str, str]
    step: float

    @property
    def unsettled(self) -> pd.Index:
        """The targets about one of whose edges the two chains disagree."""
        return self.targets.index[self.targets["disagreement"] > DISAGREEMENT]
