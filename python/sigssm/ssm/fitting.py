"""`fit` and `select`: from a time course to a model."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sigssm.data.checks import check_type
from sigssm.data.scales import check_scale
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import ConvergenceWarning, InputError, number, one_of, some_of, whole_number
from sigssm.ssm.batch import Candidate, Fits
from sigssm.ssm.layout import Problem, pose
from sigssm.ssm.model import Model
from sigssm.ssm.options import Options
from sigssm.ssm.search import Search

DEFAULT_G = 0.8
DEFAULT_KS = range(1, 11)
MOST_STATES = 100

KChoice = int | str | Iterable[int]
GChoice = float | str | Iterable[float | str | None] | None


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """The candidates for k and g, and the best model.

    Attributes
    ----------
    table : DataFrame
        A row a candidate: `k`, `g` ("free" if F is), `cv_error` and `cv_se` (under "cv"),
        `loglik`, `objective`, `bic`, `converged`, the `restarts` that it got, and `chosen`.
    best : Model
        Its `notes` say if the choice is in doubt.
    criterion : "cv" or "bic"
    baseline : float or None
        The held-out error of the genes' means, that is of k = 0.
    """

    table: pd.DataFrame
    best: Model
    criterion: str
    baseline: float | None
    _search: Search = field(kw_only=True)

    def model(self, k: int) -> Model:
        """The model behind the table's row of least BIC for this k."""
        tried = [candidate for candidate in self._search.fits.candidates if candidate.k == k]
        if not tried:
            raise InputError(
                f"k = {k} was not tried, only {some_of(self.table['k'].unique(), 20)}."
            )
        if k == self.best.k:
            return self.best
        return self._search.model(min(tried, key=self._search.bic))

    def __repr__(self) -> str:
        return f"Selection(by {self.criterion}: {self.best!r})\n{self.table.to_string(index=False)}"


def fit(
    data: TimeCourse,
    k: KChoice = "auto",
    *,
    g: GChoice = "auto",
    restarts: int = 32,
    step: float | str = "auto",
    center: bool = True,
    prior: bool = True,
    trajectory: str = "replicate",
    initial: str = "fit",
    pool: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Model:
    """Fit the state space model to all the usable genes of a time course.

    The values should be logs. Plainly raw counts or intensities are refused: see `sigssm.prepare`.

    Parameters
    ----------
    k : int, "auto" or several ints
        The number of modules. "auto" chooses from 1 to 10 by held-out cells.
    g : float, "free", "auto" or a list
        The mean of F's diagonal, from 0 to 1. Fixing it keeps the states from oscillating between
        samples. "auto" is 0.8, unless most steps are sampled and BIC prefers a free F.
    restarts : int
        The first starts from the principal components, and the others at random.
    step : "auto", "index" or float
        The grid's step: the largest that holds every time, one for each time, or a length that
        the times are rounded to.
    center : bool
        Model each gene around its mean, not around 0.
    prior : bool
        Use the two weak priors. Without them the likelihood often has no maximum.
    trajectory : "replicate" or "shared"
        Whether each replicate has its own states, or all observe one path.
    initial : "fit" or "zero"
        The mean of the first state.
    pool : bool
        Fit one model to several conditions, each with its own series.
    tol, max_iter
        Stop when three E-steps gain less than `tol`, or after `max_iter` of them.
    seed : int
        With the data and options it fixes the result, on any number of threads.
    threads : int, optional
        By default, the cores that this process may use.
    executor : concurrent.futures.Executor, optional
        Runs the restarts and folds.

    Examples
    --------
    >>> import sigssm
    >>> data, truth = sigssm.simulate(genes=200, k=3, seed=1)
    >>> sigssm.fit(data).k
    3
    """
    options = Options(restarts, center, prior, trajectory, initial, tol, max_iter, seed)
    return _best(_search(data, k, g, options, step, pool, threads, executor), "cv")


def select(
    data: TimeCourse,
    k: KChoice = "auto",
    criterion: str = "cv",
    *,
    g: GChoice = "auto",
    step: float | str = "auto",
    pool: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Selection:
    """Compare candidates for k and g. Takes the options of `fit`.

    `criterion="cv"` takes the smallest k whose error on held-out cells is within one standard
    error of the least. Only that k gets all the restarts; the others are tabulated from one.
    `criterion="bic"` gives every candidate all the restarts, and takes the least BIC; with few
    samples that tends to be the largest k.

    Examples
    --------
    >>> import sigssm
    >>> data, truth = sigssm.simulate(genes=200, k=2, seed=1)
    >>> sigssm.select(data, k=range(1, 6)).best.k
    2
    """
    one_of("criterion", criterion, ("cv", "bic"))
    search = _search(data, k, g, Options(**options), step, pool, threads, executor)
    search.survey(criterion)
    best = _best(search, criterion)
    table = search.table(Candidate(best.k, best.g))
    return Selection(table, best, criterion, search.baseline(), _search=search)


def _best(search: Search, criterion: str) -> Model:
    model = search.best(criterion)
    if not model.converged and model.options.tol > 0:
        advice = "Raise max_iter or lower k." if model.options.prior else "Use prior=True."
        message = f"The fit had not converged after {model.iterations} iterations. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return model


def _search(
    data: TimeCourse,
    k: KChoice,
    g: GChoice,
    options: Options,
    step: float | str,
    pool: bool,
    threads: int | None,
    executor: Executor | None,
) -> Search:
    check_type(data)
    if len(data.condition_names) > 1 and not pool:
        raise InputError(
            f"The data has several conditions ({some_of(data.condition_names)}). Fit one with "
            "data.subset(condition=...), or give pool=True for one model of them all."
        )
    check_scale(data)
    problem = pose(data, step, options.trajectory)
    gs = _g_values(g, problem)
    candidates = tuple(Candidate(k, g) for k in _k_values(k, problem) for g in gs)
    # Under "auto" BIC decides on g, and one g is enough to compare the values of k.
    compared = tuple(c for c in candidates if not isinstance(g, str) or c.g == gs[-1])
    return Search(problem, Fits(problem.layout, options, candidates), compared, threads, executor)


def _k_values(k: KChoice, problem: Problem) -> list[int]:
    if isinstance(k, str):
        one_of("k, if not a number,", k, ("auto",))
        k = DEFAULT_KS
    asked = sorted({whole_number("k", each, 1, 10_000) for each in (k if np.iterable(k) else [k])})
    largest = min(problem.largest_k, MOST_STATES)
    if not asked or asked[0] > largest:
        raise InputError(
            f"k = {some_of(asked) or 'nothing'} cannot be fitted: with {len(problem.genes):,} "
            f"genes and {problem.samples} samples the largest k is {largest}."
        )
    return [each for each in asked if each <= largest]


def _g_values(g: GChoice, problem: Problem) -> list[float | None]:
    if isinstance(g, str) and g == "auto":
        mostly_sampled = 2 * len(set(problem.grid.steps)) > problem.grid.size
        return [DEFAULT_G, None] if mostly_sampled else [DEFAULT_G]
    asked: list[Any] = list(g) if isinstance(g, Iterable) and not isinstance(g, str) else [g]
    name = "g, if not 'auto' or 'free',"
    values = [None if each in ("free", None) else number(name, each, 0, 1) for each in asked]
    if not values:
        raise InputError("g is an empty list. Give at least one value.")
    return list(dict.fromkeys(values))
