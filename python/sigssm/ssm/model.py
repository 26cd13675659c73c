"""The Model type: what users do with a fit."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm import genesets
from sigssm.arrays import Floats
from sigssm.data.timecourse import TimeCourse
from sigssm.files import PathLike
from sigssm.network import lowrank
from sigssm.network.graph import Network
from sigssm.ssm import estimates, modules, storage
from sigssm.ssm.estimates import Estimate
from sigssm.ssm.mixture import Clustering, cluster_profiles
from sigssm.ssm.parameters import Parameters
from sigssm.ssm.states import States

SAME_OPTIMUM = 0.1  # in the objective


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Model(Parameters):
    """A state space model of p genes and k modules.

    ::

        x_1 ~ N(initial_mean, initial_cov),   x_t = F x_{t-1} + N(0, I)
        y_t = mean + H x_t + N(0, diag(r))

    Attributes
    ----------
    genes : Index
        The genes modelled, in the data's order.
    dropped : dict
        The genes left out, each with its reason.
    H, r, mean, F, initial_mean, initial_cov : arrays
        In the basis that makes H' R^-1 H diagonal and descending.
    g : float or None
        The mean of F's diagonal, if it was fixed.
    loglik, bic : float
        Of the plain likelihood at the estimate. None if the model was not fitted here.
    history : array
        The objective, which includes the priors, after each E-step of the best restart.
    converged, monotone : bool
        Whether that restart converged, and whether its objective never fell.
    restart_table : DataFrame
        A row a restart: `objective`, `loglik`, `iterations`, `converged`.
    notes : sentences
        Doubts about the choice of k.
    """

    g: float | None = None
    dropped: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    loglik: float | None = None
    bic: float | None = None
    converged: bool | None = None
    monotone: bool | None = None
    history: Floats = field(default_factory=lambda: np.empty(0))
    restart_table: pd.DataFrame = field(
        default_factory=lambda: storage.restart_table(np.empty((0, 4)))
    )

    @property
    def objective(self) -> float | None:
        """What the fit maximised: the log-likelihood with the priors."""
        return float(self.history[-1]) if self.iterations else None

    @property
    def iterations(self) -> int:
        """The E-steps of the best restart."""
        return len(self.history)

    @property
    def restarts_agreeing(self) -> int:
        """How many restarts reached the best objective."""
        objectives = self.restart_table["objective"]
        return int((objectives > objectives.max() - SAME_OPTIMUM).sum())

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which `fit` gives a model like this one, for any k."""
        grid = self.grid
        step = grid.step if grid.rounds else "index" if grid.size == len(grid.times) else "auto"
        return asdict(self.options) | {"g": self.g, "step": step}

    def score(self, data: TimeCourse) -> float:
        """The log-likelihood of data that has the model's genes, matched by name."""
        return States(self, data).loglik

    def smooth(
        self,
        data: TimeCourse,
        times: ArrayLike | None = None,
        *,
        level: float = 0.95,
        between: str = "linear",
    ) -> Estimate:
        """The genes' noise-free curves and the states, given all of a series' samples.

        They are estimated at the data's samples or, for every replicate, at `times` within the
        data's span. Between samples the states are interpolated; `between="bridge"` follows F
        instead, which can swing widely.
        """
        return estimates.smooth(self, data, times, level, between)

    def predict(
        self,
        data: TimeCourse,
        times: ArrayLike | None = None,
        *,
        level: float = 0.95,
        allow_explosive: bool = False,
    ) -> Estimate:
        """Measurements predicted from a series' earlier samples alone.

        By default each sample is predicted one step ahead. `times` past the last sample give
        forecasts, which are refused if F is explosive, unless `allow_explosive`.
        """
        return estimates.predict(self, data, times, level, allow_explosive)

    def impute(self, data: TimeCourse, *, level: float = 0.95, between: str = "linear") -> Estimate:
        """The model's genes with their missing cells filled. Observed cells are unchanged."""
        return estimates.impute(self, data, level, between)

    def modules(self, top: int | None = 15) -> pd.DataFrame:
        """The `top` genes of each sub-module (None for all): module, sign, rank, gene, weight."""
        return modules.top_genes(self, top)

    def module_genes(self, top: int | None = 50) -> dict[str, list[str]]:
        """The `top` genes of each sub-module, under names such as "module 2+"."""
        parts = self.modules(top).groupby(["module", "sign"], sort=False)["gene"]
        return {f"module {module}{sign}": list(genes) for (module, sign), genes in parts}

    def enrichment(self, sets: genesets.SetSource, top: int | None = 50) -> pd.DataFrame:
        """The gene sets that each sub-module's `top` genes are rich in, among the fitted genes.

        See `sigssm.genesets.enrichment`.
        """
        return genesets.enrichment(self.module_genes(top), sets, self.genes)

    def module_summary(self, data: TimeCourse) -> pd.DataFrame:
        """A row a module: its share of the `variance`, the shares of it that `time` and
        `replicate` explain, its `period` (inf if it does not cycle) and a `warning`."""
        return modules.summary(self, data)

    def cluster_check(self, data: TimeCourse, most: int = 12, **options: Any) -> Clustering:
        """A cross-check on k: `sigssm.ssm.mixture.cluster_profiles` of the model's genes."""
        return cluster_profiles(data.subset(self.genes), most, **options)

    def module_network(self) -> Network:
        """F as a network of modules: the effect of each on each, one step later."""
        return lowrank.strongest_edges(self.F, np.eye(self.k), self.module_names)

    def network(
        self, top: int | None = None, threshold: float | None = None, *, self_edges: bool = True
    ) -> Network:
        """The strongest entries of Psi as gene-to-gene edges; by default the top 1,000.

        The edges are untested. They show how modules drive each other, not which gene binds which.
        """
        top = lowrank.DEFAULT_TOP if top is None and threshold is None else top
        return lowrank.strongest_edges(*self.psi_factors(), self.genes, top, threshold, self_edges)

    def edge_density(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """`Network.edge_density` of all of Psi; by default across its 20,000 strongest entries."""
        return lowrank.edge_density(*self.psi_factors(), thresholds)

    def save(self, path: PathLike) -> None:
        """Write the model as a versioned NumPy archive, which `sigssm.load` opens."""
        storage.write(self, path)

    def __repr__(self) -> str:
        g = "F free" if self.g is None else f"g={self.g:g}"
        state = "converged" if self.converged else "not converged"
        fit = "" if self.loglik is None else f", loglik={self.loglik:.2f}, {state}"
        return f"Model({len(self.genes):,} genes, k={self.k}, {g}, step={self.step:g}{fit})"


def load(path: PathLike) -> Model:
    """Open a file that `Model.save` wrote. Nothing in it is run or unpickled."""
    return Model(**storage.read(path))


def in_reported_basis(model: Model) -> Model:
    """Rotate the states so that H' R^-1 H is diagonal and descending, and H starts positive."""
    # einsum, because a threaded matrix product could change the last bits.
    whitened = model.H / np.sqrt(model.r)[:, None]
    rotation = np.linalg.eigh(np.einsum("ik,il->kl", whitened, whitened))[1][:, ::-1]
    loadings = np.einsum("ik,kl->il", whitened, rotation)
    first = np.argmax(np.abs(loadings) > 1e-6 * np.abs(loadings).max(axis=0), axis=0)
    signs = np.copysign(1, loadings[first, np.arange(model.k)])
    rotation = rotation * signs

    def rotated(matrix: Floats) -> Floats:
        return np.einsum("ka,kb->ab", rotation, np.einsum("kl,lb->kb", matrix, rotation))

    identity = np.eye(model.k)
    return replace(
        model,
        H=loadings * signs * np.sqrt(model.r)[:, None],
        F=rotated(model.F),
        initial_mean=model.initial_mean @ rotation,
        initial_cov=identity + rotated(model.initial_cov - identity),  # the identity stays exact
        state_scatter=None if model.state_scatter is None else rotated(model.state_scatter),
    )
