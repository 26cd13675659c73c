"""The bootstrap of a model with F free, and the errors that it gives to edges and modules.

With W the loadings in units of the noise, Psi = W M W' and M = F (W'W)^-1. A refit's loadings are
W T + E: a change of the states' basis, plus errors that are independent from gene to gene. So k x k
matrices describe a refit, however many genes there are.

Products over genes use einsum, because a threaded BLAS could change the last bits.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

import sigssm._core.ssm as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.linear import indicators, regress, with_batches
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError
from sigssm.ssm.batch import single_job
from sigssm.ssm.estimates import unbiased_noise
from sigssm.ssm.layout import Problem
from sigssm.ssm.model import Model
from sigssm.ssm.pairs import Factors, PairTest
from sigssm.ssm.resampling import Dynamics, design_of, source_of, succeeded
from sigssm.ssm.states import States
from sigssm.statistics import q_values

# Set by simulation (bench/edge_tests.py), to keep false positives under the level when few steps
# are sampled, and when batches are centred.
BIAS_MARGIN, BATCH_MARGIN = 6, 2
MOST_ABSORBED = 1 / 2  # of the common course's moves; see _independent_moves


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The free model, and its refits. Stacks have a k x k matrix for each refit."""

    model: Model  # the user's
    F: Floats
    W: Floats  # genes x k
    noise: Floats  # r, without its bias
    gene_df: Floats
    errors: Floats  # the covariance of a row of E is this times the gene's share
    share: Floats
    df: float  # of the dynamics
    batches: int
    T: Floats  # stack
    refit_F: Floats  # stack
    refit_M: Floats  # stack

    @property
    def inflation(self) -> float:
        """What the refits' variance lacks: fitted innovations are too small, as residuals are,
        and correcting F's bias towards 0 stretches its error too."""
        moves = self.df + len(self.F)
        bias = len(self.F) + BIAS_MARGIN + BATCH_MARGIN * max(self.batches - 1, 0)
        return moves / self.df * (1 + bias / moves) ** 2

    def tail(self, evidence: Floats) -> Floats:
        return special.fdtrc(1, self.df, evidence)

    def pair_test(self) -> PairTest:
        W, T, k, share = self.W, self.T, len(self.F), self.share
        aligned = T @ self.refit_M @ T.mT
        unbiased = 2 * self.F @ np.linalg.pinv(_gram(W, W)) - aligned.mean(axis=0)
        estimate = Factors(np.einsum("ik,kl->il", W, unbiased), W)

        # Var(w_i' M w_j) is bilinear in the packed w_i w_i' and w_j w_j'.
        deviations = aligned - aligned.mean(axis=0)
        spread = np.einsum("bkl,bmn->kmln", deviations, deviations) / (len(T) - 1)
        rows, columns = np.tril_indices(k)
        squares = W[:, rows] * W[:, columns]
        folded = _fold(_fold(spread * self.inflation).transpose(2, 0, 1))
        # The target's own error, the source's, and their product.
        of_target, of_source, of_self = (
            each.T @ self.errors @ each for each in (unbiased, unbiased.T, unbiased + unbiased.T)
        )
        of_both = np.trace(self.errors @ of_source)
        dynamics = np.einsum("jb,ba->ja", squares, folded)
        variance = Factors(
            np.column_stack([squares, share]),
            np.column_stack(
                [
                    dynamics + np.outer(share, _fold(of_source)),
                    np.einsum("ja,a->j", squares, _fold(of_target)) + share * of_both,
                ]
            ),
        )
        weight = Factors(*self.model.psi_factors())

        # On the diagonal the two errors are one, whose square adds a bias.
        own = estimate.diagonal() - share * np.trace(self.errors @ unbiased)
        own_variance = np.einsum("ia,ia->i", squares, dynamics + np.outer(share, _fold(of_self)))
        own_variance += 2 * share**2 * of_both
        self_p = self._p(own, own_variance, weight.diagonal())
        return PairTest(weight, estimate, variance, self.tail, self_p)

    def links(self) -> pd.DataFrame:
        """A row an entry of F, the best supported first."""
        model, k = self.model, len(self.F)
        basis = self._to_model()
        turned = basis @ self.T
        refits = turned @ self.refit_F @ np.linalg.pinv(turned)
        free = 2 * basis @ self.F @ np.linalg.pinv(basis) - refits.mean(axis=0)
        variance = refits.var(axis=0, ddof=1) * self.inflation
        p = self._p(free, variance, model.F).ravel()
        names = model.module_names.to_numpy()
        table = {"source": np.tile(names, k), "target": np.repeat(names, k)}
        table |= {"weight": model.F.ravel(), "free": free.ravel(), "se": np.sqrt(variance).ravel()}
        return pd.DataFrame(table | {"p": p, "q": q_values(p)}).sort_values(
            "p", kind="stable", ignore_index=True
        )

    def membership(self) -> pd.DataFrame:
        """A row a module and gene, each module's heaviest genes first."""
        model, back = self.model, np.linalg.pinv(self._to_model())
        # Procrustes' rotation undoes a refit's arbitrary basis. A module's scale is free too.
        left, _, right = np.linalg.svd(self.T.mT @ _gram(self.W, self.W))
        turn = left @ right @ back
        mixing = self.T @ turn
        scale = np.einsum("kl,blk->bk", self._to_model(), mixing)[:, None]
        mixing = mixing - back * scale
        spread = np.einsum("bkj,blj->jkl", mixing, mixing) / len(turn) * (1 + model.k / self.df)
        own = np.diag(back.T @ self.errors @ back)
        variance = np.einsum("ik,jik->ji", self.W, np.einsum("jkl,il->jik", spread, self.W))
        variance += np.outer(own, self.share)
        loadings = model.H.T / np.sqrt(self.noise)
        evidence = np.divide(loadings**2, variance, out=np.zeros_like(variance), where=variance > 0)
        p = special.fdtrc(1, self.gene_df, evidence)
        strength = np.maximum(model.strength, 1e-12 * model.strength.max())[:, None]
        se = np.sqrt(variance * self.noise / model.r + loadings**2 / (2 * self.gene_df)) / strength
        order = np.argsort(-np.abs(model.D), axis=1, kind="stable")
        columns = {"weight": model.D, "se": se, "p": p, "q": q_values(p.ravel()).reshape(p.shape)}
        return pd.DataFrame(
            {"module": model.module_names.repeat(len(self.W)), "gene": model.genes[order.ravel()]}
            | {name: np.take_along_axis(each, order, 1).ravel() for name, each in columns.items()}
        )

    def _to_model(self) -> Floats:
        """Takes the free model's states to those of the user's modules."""
        given = self.model.H / np.sqrt(self.noise)[:, None]
        return np.linalg.pinv(_gram(given, given)) @ _gram(given, self.W)

    def _p(self, estimate: Floats, variance: Floats, weight: Floats) -> Floats:
        tested = (estimate * weight > 0) & (variance > 0)
        return self.tail(np.divide(estimate**2, variance, out=np.zeros_like(weight), where=tested))


def bootstrap(
    model: Model,
    data: TimeCourse,
    problem: Problem,
    resamples: int,
    seed: int,
    threads: int | None,
    executor: Executor | None,
) -> Bootstrap:
    """Free F, starting from the model; then draw from that fit, and refit each draw."""
    rows = np.argsort(problem.rows)
    free = _with_free_dynamics(model, problem, rows, threads)
    design = design_of(
        problem.layout, None if data.batches is None else data.batches[problem.columns]
    )
    observed = problem.observed.astype(float)
    noise = unbiased_noise(free, observed)[0]
    states = States(free, data)
    source = source_of(free, rows, noise, design, seed, _shared_innovations(states))
    batch = Dynamics(source, resamples)
    refits = succeeded(jobs.run(batch, label="Resampling", threads=threads, executor=executor))

    cross, strength, F = refits.swapaxes(0, 1)
    W = free.H / np.sqrt(noise)[:, None]
    T, M = np.linalg.pinv(_gram(W, W)) @ cross, F @ np.linalg.pinv(strength)
    # A gene's loadings are its regression on the states that this experiment happened to have.
    path = states.smoothed(states.series[states.held], data.times[states.held]).mean
    errors = len(path) * np.linalg.pinv(_gram(path, path)).astype(float)
    # The prior on r is too low for a gene that is mostly noise, so its own residuals count too.
    held = data.take(samples=states.held)
    residuals = regress(held.values, with_batches(path, held.batches))
    gene_df = np.maximum(residuals.df, 1.0)
    share = np.maximum(residuals.rss / gene_df / noise, 1) / observed
    moves = _independent_moves(problem, source.shared, path, held)
    dynamics_df = max(moves - model.k - max(problem.batches, 1), 1)
    df = 1 / (1 / dynamics_df + 1 / (len(T) - 1))
    return Bootstrap(model, free.F, W, noise, gene_df, errors, share, df, design.batches, T, F, M)


def _with_free_dynamics(
    model: Model, problem: Problem, rows: Integers, threads: int | None
) -> Model:
    job = single_job(model.k, None)
    start = model.mean[rows], model.H[rows], model.r[rows], model.F, model.initial_mean
    options, count = replace(model.options, tol=1e-4, max_iter=1000), jobs.thread_count(threads)
    result, arrays = jobs.watched(
        lambda monitor: core.fit_one(problem.layout, options, job, count, monitor, start), "Fitting"
    )
    if not np.isfinite(result["objective"]):
        raise InputError("The model cannot be refitted to this data. Are their scales alike?")
    return replace(
        model,
        **{name: arrays[name][problem.rows] for name in ("H", "r", "mean")},
        F=arrays["F"],
        initial_mean=arrays["mu"],
        initial_cov=np.eye(model.k),
        state_scatter=arrays["scatter"] / problem.samples,
        batches=problem.batches,
        g=None,
    )


def _shared_innovations(states: States) -> Floats:
    """The correlation between the innovations of two series on one step."""
    steps = states.innovations()
    own = np.einsum("stk,stl->kl", steps, steps)
    total = steps.sum(axis=0)
    between = (_gram(total, total) - own) / max(len(steps) - 1, 1)
    sizes, axes = np.linalg.eigh(own)
    whiten = axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes.max() + 1e-300)) @ axes.T
    return whiten @ between @ whiten


def _independent_moves(problem: Problem, shared: Floats, path: Floats, data: TimeCourse) -> float:
    """The moves between samples, counting correlated ones for less.

    With many states for the times, F can follow much of any course that the replicates share.
    That hides the correlation of their innovations, so then only the course's own moves count.
    """
    layout = problem.layout
    correlation = np.square(shared).sum(axis=0)
    moves = float(layout.moves / (1 + (layout.series - 1) * np.square(correlation).mean()))

    samples = data.samples
    starts = (samples["time"] < samples.groupby("condition")["time"].transform("max")).to_numpy()
    if not starts.any():
        return moves
    cells, states = indicators(data.conditions[starts], data.times[starts]), path[starts]
    course = regress(states.T, cells).fitted.T
    # How many of the course's moves a regression on the states uses up.
    leverage = np.trace(np.linalg.pinv(_gram(states, states)) @ _gram(course, course))
    common_moves = cells.shape[1]
    return min(moves, common_moves) if leverage > MOST_ABSORBED * common_moves else moves


def _gram(left: Floats, right: Floats) -> Floats:
    return np.einsum("ik,il->kl", left, right)


def _fold(matrix: Floats) -> Floats:
    """Packs the last two axes, so that w' A w is a product with the lower triangle of w w'."""
    rows, columns = np.tril_indices(matrix.shape[-1])
    return matrix[..., rows, columns] + (rows != columns) * matrix[..., columns, rows]
