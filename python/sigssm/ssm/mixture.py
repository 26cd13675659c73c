"""A cross-check on k: clustering the genes' profiles with Gaussian mixtures."""

import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.scales import check_scale
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, random_seed, whole_number
from sigssm.ssm.layout import pose

FAMILIES = ("spherical", "diag", "tied", "full")
MOST_CLUSTERS = 100
MOST_DIMENSIONS = 10
GENES_A_CLUSTER = 5  # on average, at least
VARIANCE_FLOOR = 1e-4  # of the profiles' mean variance, so that no cluster collapses onto a gene


@dataclass(frozen=True, repr=False, eq=False)
class Clustering:
    """Gaussian mixtures of the profiles, and the clusters of the one with the least BIC.

    Attributes
    ----------
    table : DataFrame
        A row a number of `clusters` and covariance `family`: `bic`, `converged` and `chosen`.
    genes : DataFrame
        Each gene's `cluster`, numbered by size, and its `probability`.
    """

    table: pd.DataFrame
    genes: pd.DataFrame

    @property
    def clusters(self) -> int:
        return int(self.table["clusters"][self.table["chosen"]].item())

    @property
    def k(self) -> int:
        """The k that the clusters suggest, since each module has two sub-modules."""
        return (self.clusters + 1) // 2

    def summary(self) -> str:
        family = self.table["family"][self.table["chosen"]].item()
        edge = " That is the most tried." * bool(self.clusters == self.table["clusters"].max())
        return (
            f"Gaussian mixtures of the profiles have their least BIC at {self.clusters} "
            f"cluster{'s' * (self.clusters > 1)} ({family} covariances), which suggests "
            f"k = {self.k}.{edge}"
        )

    def __repr__(self) -> str:
        return f"Clustering({len(self.genes):,} genes)\n{self.summary()}"


@dataclass(frozen=True, eq=False)
class Mixtures:
    """A job fits one number of clusters and one family. Its row is the BIC, and 1 if converged."""

    points: Floats
    most: int
    seed: int

    def __len__(self) -> int:
        return self.most * len(FAMILIES)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> Floats:
        rows = np.empty((len(numbers), 2))
        for row, mixture in zip(rows, self.fitted(numbers), strict=True):
            if monitor.counters[1]:
                raise KeyboardInterrupt
            row[:] = mixture.bic(self.points), mixture.converged_
            monitor.counters[0] += 1
        return rows

    def fitted(self, numbers: Iterable[int]) -> Iterator[Any]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture
        from threadpoolctl import ThreadpoolController

        pools = ThreadpoolController()  # finding them takes longer than a small fit
        for number in numbers:
            fewer, family = divmod(int(number), len(FAMILIES))
            mixture = GaussianMixture(
                fewer + 1,
                covariance_type=FAMILIES[family],
                reg_covar=VARIANCE_FLOOR * self.points.var(axis=0).mean(),
                random_state=np.random.RandomState(np.random.MT19937(self.seed)),
            )
            # Threads would change the last bits, and the table says which fits did not converge.
            quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
            with pools.limit(limits=1), quiet:
                mixture.fit(self.points)
            yield mixture


def cluster_profiles(
    data: TimeCourse,
    most: int = 12,
    *,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Clustering:
    """Fit mixtures of 1 to `most` clusters to the genes' profiles, in four covariance families.

    A profile is a gene's mean at each time and condition, less its overall mean. The genes that
    `fit` would leave out are left out.
    """
    check_scale(data)
    data = data.subset(pose(data, "index", "shared").genes)
    if len(data.genes) < 2 * GENES_A_CLUSTER:
        raise InputError(f"Clustering needs {2 * GENES_A_CLUSTER} genes, not {len(data.genes)}.")
    most = min(whole_number("most", most, 1, MOST_CLUSTERS), len(data.genes) // GENES_A_CLUSTER)
    batch = Mixtures(_coordinates(data), most, random_seed(seed))
    bic, converged = jobs.run(batch, label="Clustering", threads=threads, executor=executor).T
    index = pd.MultiIndex.from_product([range(1, most + 1), FAMILIES], names=["clusters", "family"])
    columns = {
        "bic": bic,
        "converged": converged > 0,
        "chosen": np.arange(len(bic)) == bic.argmin(),
    }

    shares = next(batch.fitted([int(bic.argmin())])).predict_proba(batch.points)
    shares = shares[:, np.argsort(-shares.sum(axis=0), kind="stable")]
    genes = {"cluster": shares.argmax(axis=1) + 1, "probability": shares.max(axis=1)}
    return Clustering(pd.DataFrame(columns, index).reset_index(), pd.DataFrame(genes, data.genes))


def _coordinates(data: TimeCourse) -> Floats:
    """The profiles on their principal axes. Centring leaves them one short of full rank."""
    means = pd.DataFrame(data.values.T).groupby([data.conditions, data.times]).mean()
    means = means.dropna(how="all")
    centred = (means - means.mean()).fillna(0).to_numpy().T
    centred = centred - centred.mean(axis=0)
    variances, axes = np.linalg.eigh(np.einsum("it,iu->tu", centred, centred))
    if not variances[-1] > 0:
        raise InputError("All genes have the same mean profile, so there is nothing to cluster.")
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:MOST_DIMENSIONS]
    return np.einsum("it,tk->ik", centred, axes[:, kept])
