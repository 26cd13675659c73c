"""Every gene's fitted model, and the neighbours and clusters among them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import sigssm._core.arma as core
from sigssm import jobs
from sigssm.arma import distances
from sigssm.arma.orders import Order
from sigssm.arma.profiles import Profiles
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, random_seed, some_of, whole_number

RESTARTS = 16
MOST_CLUSTERS = 1000
MOST_PAIRS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics:
    """What `sigssm.arma.fit` returns.

    Its methods take a `metric`, "piccolo" or "martin", and the `lags` at which that is cut: by
    default the length of the series, up to 50. With `within_model` they compare a gene only with
    those for which AICc chose the same order.

    Attributes
    ----------
    table : DataFrame
        A row a fitted gene: its model, loglik, aicc, coefficients, standard errors, period and
        damping. A term that a gene's model lacks is 0. The period is infinite where the model does
        not oscillate, and the errors are where the fit is on the `boundary` or has no curvature.
    aicc : DataFrame
        Genes x candidate orders; infinite where a gene is too short for an order.
    dropped : dict
        The reason why each other gene was not fitted.
    """

    table: pd.DataFrame
    aicc: pd.DataFrame
    dropped: dict[str, str]
    orders: tuple[Order, ...]
    ar: Floats
    ma: Floats
    profiles: Profiles
    time_unit: str | None

    @property
    def genes(self) -> pd.Index:
        return self.table.index

    @property
    def step(self) -> float:
        """The model's time step, in the data's unit."""
        return self.profiles.grid.step

    @property
    def lags(self) -> int:
        """Where distances are cut by default. Uncut, they diverge for a fit on the boundary."""
        return min(self.profiles.grid.size, 50)

    def features(self, metric: str = "piccolo", lags: int | None = None) -> pd.DataFrame:
        """Genes x lags, such that the Euclidean distance between rows is the metric."""
        ar = self.ar
        if self.orders[0].d and metric == "piccolo":  # (1 - ar(B)) (1 - B); Martin's cancels
            ar = np.diff(ar, prepend=-1, append=0, axis=1)
        points = distances.features(ar, self.ma, metric, self.lags if lags is None else lags)
        return pd.DataFrame(points, self.genes, pd.RangeIndex(1, points.shape[1] + 1, name="lag"))

    def distance(
        self, gene: str, other: str, metric: str = "piccolo", lags: int | None = None
    ) -> float:
        """The distance between two genes' models."""
        first, second = self.features(metric, lags).to_numpy()[[self.row(gene), self.row(other)]]
        return float(np.sqrt(np.square(first - second).sum()))

    def neighbors(
        self,
        gene: str,
        n: int = 10,
        *,
        metric: str = "piccolo",
        lags: int | None = None,
        within_model: bool = False,
    ) -> pd.DataFrame:
        """The n other genes nearest to one, nearest first: distance, model, period and damping."""
        row, points = self.row(gene), self.features(metric, lags).to_numpy()
        group = next(rows for rows in self._groups(within_model) if row in rows)
        others = group[group != row]
        away = np.sqrt(np.square(points[others] - points[row]).sum(axis=1))
        nearest = away.argsort(kind="stable")[: whole_number("n", n, 1)]
        found = self.table.iloc[others[nearest]][["model", "period", "damping"]]
        found.insert(0, "distance", away[nearest])
        return found

    def all_neighbors(
        self,
        n: int = 10,
        *,
        metric: str = "piccolo",
        lags: int | None = None,
        within_model: bool = False,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """The n nearest neighbours of every gene: gene, rank, neighbor and distance."""
        n = min(whole_number("n", n, 1), len(self.genes) - 1)
        if n * len(self.genes) > MOST_PAIRS:
            raise InputError(
                f"{n:,} neighbours of {len(self.genes):,} genes make over {MOST_PAIRS:,} rows. "
                f"Ask for at most {MOST_PAIRS // len(self.genes):,}."
            )
        points, workers = self.features(metric, lags).to_numpy(), jobs.thread_count(threads)
        found, away = np.full((len(points), n), -1), np.empty((len(points), n))
        for rows in self._groups(within_model):
            count = min(n, len(rows) - 1)
            lengths, near = _nearest(points[rows], count, workers)
            found[rows, :count], away[rows, :count] = rows[near], lengths
        gene, rank = np.nonzero(found >= 0)
        return pd.DataFrame(
            {
                "gene": self.genes[gene],
                "rank": rank + 1,
                "neighbor": self.genes[found[gene, rank]],
                "distance": away[gene, rank],
            }
        )

    def cluster(
        self,
        n: int,
        *,
        metric: str = "piccolo",
        lags: int | None = None,
        within_model: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> pd.Series:
        """Each gene's k-means cluster, numbered from 1 by falling size.

        There are n clusters, or with `within_model` n of each order; fewer where there are not
        that many different models.
        """
        n = whole_number("The number of clusters", n, 1, min(len(self.genes), MOST_CLUSTERS))
        points, labels = self.features(metric, lags).to_numpy(), np.empty(len(self.genes), int)
        settings = n, RESTARTS, random_seed(seed), jobs.thread_count(threads)
        for group, rows in enumerate(self._groups(within_model)):
            rows = rows[np.lexsort(points[rows, :3].T)]  # so that the genes' order has no effect
            work = partial(core.k_means, np.ascontiguousarray(points[rows]), *settings)
            labels[rows] = group * n + jobs.watched(work, "Clustering", RESTARTS)
        numbers = (-np.bincount(labels)).argsort(kind="stable").argsort() + 1
        return pd.Series(numbers[labels], self.genes, name="cluster")

    def members(
        self, clusters: pd.Series, metric: str = "piccolo", lags: int | None = None
    ) -> pd.DataFrame:
        """The table of genes with each one's cluster and distance to its centre, sorted by both."""
        points = self.features(metric, lags)
        offsets = points - points.groupby(clusters).transform("mean")
        away = np.sqrt(np.square(offsets.to_numpy()).sum(axis=1))
        places = pd.DataFrame({"cluster": clusters, "distance": away}, self.genes)
        return pd.concat([places, self.table], axis=1).sort_values(["cluster", "distance"])

    @staticmethod
    def cluster_summary(members: pd.DataFrame) -> pd.DataFrame:
        """From `members`, a row a cluster: its size, model, median dynamics and central genes.

        The period is that of the genes that oscillate, and is infinite if most do not.
        """
        members = members.reset_index()
        members["oscillating"] = np.isfinite(members["period"])
        most_do = members.groupby("cluster")["oscillating"].transform("mean") >= 0.5
        members["period"] = members["period"].where(members["oscillating"] == most_do)
        return members.groupby("cluster").agg(
            genes=("gene", "size"),
            model=("model", lambda models: models.mode()[0]),
            oscillating=("oscillating", "mean"),
            period=("period", "median"),
            damping=("damping", "median"),
            central=("gene", lambda genes: " ".join(genes.iloc[:3])),
        )

    def describe(self) -> list[str]:
        """What was fitted and left out, in a few sentences."""
        table, unit = self.table, f" {self.time_unit}" if self.time_unit else ""
        models = table["model"].value_counts()
        counts = ", ".join(f"{model} to {count:,}" for model, count in models.items())
        lines = [f"Fitted {counts} of the genes, in steps of {self.step:g}{unit}."]
        if self.dropped:
            lines.append(f"Left out {tally(self.dropped.values())}.")
        if count := table["boundary"].sum():
            lines.append(f"Fits with a root on the unit circle, so no standard errors: {count:,}.")
        if count := (~table["converged"]).sum():
            lines.append(f"Fits that had not converged: {count:,}.")
        return lines

    def row(self, gene: str) -> int:
        """The position of a fitted gene."""
        gene = str(gene)
        if gene in self.dropped:
            raise InputError(f"Gene {gene} was not fitted ({self.dropped[gene]}).")
        if gene not in self.genes:
            raise InputError(
                f"There is no gene {gene}. The genes are named like {some_of(self.genes[:3])}."
            )
        return int(self.genes.get_loc(gene))

    def _groups(self, within_model: bool) -> Iterator[Integers]:
        chosen = self.aicc.to_numpy().argmin(axis=1) * bool(within_model)
        return (np.flatnonzero(chosen == each) for each in np.unique(chosen))

    def __repr__(self) -> str:
        models = f"{len(self.orders)} orders" if len(self.orders) > 1 else self.orders[0]
        return (
            f"Dynamics({len(self.genes):,} genes, {models}, step {self.step:g}; "
            f"{len(self.dropped):,} genes left out)"
        )


def tally(reasons: Iterable[str]) -> str:
    """How many genes have each reason."""
    return ", ".join(f"{count:,} ({reason})" for reason, count in Counter(reasons).most_common())


def _nearest(points: Floats, count: int, workers: int) -> tuple[Floats, Integers]:
    """The distances and positions of each point's nearest others."""
    from scipy.spatial import KDTree

    # A tree cannot split equal points, such as all white noise, so each is sought once and only
    # as many copies are kept as could be found.
    order = np.lexsort(points.T)
    new = np.append(True, (points[order[1:]] != points[order[:-1]]).any(axis=1))
    firsts, kinds = np.flatnonzero(new), new.cumsum() - 1
    kept = order[np.arange(len(order)) - firsts[kinds] <= count]
    tree = KDTree(points[kept], balanced_tree=False)
    away, near = tree.query(points[order[firsts]], np.arange(count + 1) + 1, workers=workers)
    kind_of = kinds[order.argsort()]
    away, near = away[kind_of], kept[near][kind_of]
    itself = near == np.arange(len(points))[:, None]
    itself[~itself.any(axis=1), -1] = True
    shape = len(points), count
    return away[~itself].reshape(shape), near[~itself].reshape(shape)
