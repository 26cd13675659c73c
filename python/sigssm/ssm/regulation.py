"""`differential`: the genes and modules that are regulated differently in two conditions."""

import warnings
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.batches import batch_effects, crossed
from sigssm.data.joining import side_by_side
from sigssm.data.linear import indicators
from sigssm.data.steps import group_means
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import ConvergenceWarning, InputError, some_of
from sigssm.ssm.fitting import fit
from sigssm.ssm.model import Model
from sigssm.ssm.prediction import RESAMPLES, prediction_test
from sigssm.ssm.profiles import Profiles, compare_loadings, compare_profiles
from sigssm.ssm.resampling import REFIT_TOL, matched
from sigssm.ssm.states import States
from sigssm.statistics import q_values

FDR = 0.05  # of the counts in summaries
ROUNDING = 0.01  # of a baseline that was subtracted, as a share of the values' size
QUESTIONS = {
    "q": "have a different profile",
    "q_prediction": "are badly predicted by the control's model",
    "q_rewired": "are tied differently to the modules",
}


@dataclass(frozen=True, repr=False, eq=False)
class Regulation:
    """Two conditions compared, gene by gene and module by module.

    Attributes
    ----------
    table : DataFrame
        What `sigssm.differential` returns.
    modules : DataFrame
        A row a module of the model: its activity's largest `change`, the `time` of that, and the
        `p` and `q` of a difference between its trajectories.
    activity : DataFrame
        A row a module and sample: the design, and `activity`.
    errors : DataFrame
        Genes x times: the case's values less the model's one-step predictions, averaged over the
        replicates. NaN without a value.
    data : TimeCourse
        The control's samples and then the case's.
    notes : sentences
    """

    table: pd.DataFrame
    modules: pd.DataFrame
    activity: pd.DataFrame
    errors: pd.DataFrame
    data: TimeCourse
    notes: tuple[str, ...]

    def ranked(self) -> pd.DataFrame:
        """The table, with the clearest differences first."""
        return self.table.sort_values(["p", "p_rewired"], kind="stable")

    def tables(self) -> dict[str, pd.DataFrame]:
        """What `sigssm diff` writes, by the files' names."""
        errors = self.errors.rename(columns="{:.10g}".format)
        by_module = {"modules": self.modules, "activity": self.activity}
        return {"genes": self.ranked(), **by_module, "errors": errors}

    def summary(self) -> list[str]:
        """The findings and the notes, as sentences."""
        control, case = self.data.condition_names
        counts = [f"{(self.table[q] < FDR).sum():,} {finding}" for q, finding in QUESTIONS.items()]
        moved = self.modules.index[self.modules["q"] < FDR]
        return [
            f"{case} against {control}: at q < {FDR:g}, of {len(self.table):,} genes "
            f"{counts[0]}, {counts[1]}, and {counts[2]}.",
            f"Modules with a different trajectory: {some_of(moved, 20) or 'none'}.",
            *self.notes,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def differential(
    model: Model,
    control: TimeCourse,
    case: TimeCourse,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Test each gene for a difference between two conditions, given the control's model.

    Genes are matched by name. Batches and variation between series are allowed for.
    `compare_regulation` gives this table along with the modules' tests and the errors by time.

    Returns
    -------
    DataFrame
        A row a gene of the model, and then the genes that it dropped but that vary.
        A p-value is 1 where its test cannot be made; `attrs["notes"]` says why.

        - `p`, `q`: does its profile differ? `change` is the largest difference of the case from
          the control (a log fold change, for logged values), and `time` is when.
        - `p_prediction`, `q_prediction`: does the model predict it worse than it should?
          `misfit` is its squared errors over those typical of unchanged data.
        - `p_rewired`, `q_rewired`: has its tie to the modules changed?

    Examples
    --------
    >>> import sigssm
    >>> data, _ = sigssm.simulate(genes=100, k=2, replicates=6, seed=1)
    >>> treated = data.replicates > "3"
    >>> values = data.values.copy()
    >>> values[7, treated] *= -1
    >>> data = data.replace(values=values)
    >>> control, case = data.take(samples=~treated), data.take(samples=treated)
    >>> table = differential(sigssm.fit(control, k=2), control, case)
    >>> table.index[table["q_rewired"] < 0.01].tolist()
    ['gene8']
    """
    return compare_regulation(
        model, control, case, resamples=resamples, seed=seed, threads=threads, executor=executor
    ).table


def compare_regulation(
    model: Model,
    control: TimeCourse,
    case: TimeCourse,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Regulation:
    """`differential`, with the tests of the modules' trajectories and the errors by time."""
    data, notes = _join(model, control, case)
    case = data.take(samples=data.conditions != data.conditions[0])
    prediction = prediction_test(
        model, case, resamples=resamples, seed=seed, threads=threads, executor=executor
    )
    states, activity = _joint_states(model, data, threads)
    design = _with_baselines(data)
    genes = _profiles(data.values, data, design, moderated=True)
    modules = _profiles(activity.T, data, design, moderated=False)
    p_rewired = compare_loadings(design, states)

    if genes.smooth:
        notes.append(
            "With too few replicates at common times, p tests a smooth difference against the "
            "scatter around it, and cannot tell a condition from a single culture's drift."
        )
    for name, p in {"p": genes.p, "p_rewired": p_rewired}.items():
        if np.isnan(p).any():
            notes.append(f"{name} is 1 for lack of values for {some_of(data.genes[np.isnan(p)])}.")
    predicted = prediction.table.reindex(data.genes, fill_value=1.0)
    table = pd.DataFrame(
        _tested(genes.p)
        | {"change": genes.change, "time": genes.time}
        | {name: predicted[name] for name in ("p_prediction", "q_prediction", "misfit")}
        | _tested(p_rewired, "_rewired"),
        data.genes,
    )
    table.attrs["notes"] = all_notes = (*notes, *prediction.notes)
    by_module = {"change": modules.change, "time": modules.time} | _tested(modules.p)
    samples = model.module_names.to_frame(index=False).merge(data.samples, how="cross")
    return Regulation(
        table,
        pd.DataFrame(by_module, model.module_names),
        samples.assign(activity=activity.T.ravel()),
        prediction.errors,
        data,
        all_notes,
    )


def _profiles(values: Floats, data: TimeCourse, design: TimeCourse, moderated: bool) -> Profiles:
    """The changes as the data has them, and their test as `design` allows."""
    profiles = compare_profiles(values, data, moderated)
    if design is data:
        return profiles
    return profiles._replace(p=compare_profiles(values, design, moderated).p)


def _tested(p: Floats, suffix: str = "") -> dict[str, Floats]:
    both = {f"p{suffix}": p, f"q{suffix}": q_values(p)}
    return {name: np.nan_to_num(values, nan=1) for name, values in both.items()}


def _join(model: Model, control: TimeCourse, case: TimeCourse) -> tuple[TimeCourse, list[str]]:
    """The samples of both that hold a value, and notes on their genes and batches."""
    notes = []
    for role, part in {"control": control, "case": case}.items():
        notes += matched(model, part, role)[1]
        if len(part.condition_names) > 1:
            raise InputError(
                f"The {role} has several conditions ({some_of(part.condition_names)}). "
                "Choose one with data.subset(condition=...)."
            )
    # A gene that is silent or flat in the control may be induced or knocked out in the case.
    others = pd.Index(list(model.dropped), dtype=object)
    others = others[others.isin(control.genes) & others.isin(case.genes)]
    rows = np.hstack([part.values[part.rows_of(others)] for part in (control, case)])
    others = others[np.fmax.reduce(rows, axis=1) > np.fmin.reduce(rows, axis=1)]
    if len(others):
        notes.append(f"p_prediction is 1 for the genes that the model dropped: {some_of(others)}.")
    genes = model.genes.append(others)
    unused = control.genes.union(case.genes).difference(genes)
    if len(unused):
        notes.append(f"Not in the model, and so not tested: {some_of(unused)}.")

    data = side_by_side({"control": control, "case": case}, genes)
    if data.batches is not None and data.samples.groupby("batch")["condition"].nunique().max() == 1:
        notes.append(
            "No batch holds both conditions, so a constant shift between them counts as a batch "
            "effect, and only the profiles' shapes are compared."
        )
    return data.take(samples=np.isfinite(data.values).any(axis=0)), notes


def _with_baselines(data: TimeCourse) -> TimeCourse:
    """Ratios to one time all share the error of their baseline, as a batch's values would."""
    typical = np.nanmean(np.abs(data.values))
    for labels in ([data.conditions, data.replicates], [data.conditions]):
        groups = indicators(*labels).argmax(axis=1)
        cells = indicators(groups, data.times)
        means, counts = group_means(data.values, cells)
        level = np.nansum(np.abs(means), axis=0) <= ROUNDING * typical * (counts > 0).sum(axis=0)
        if len(set(groups[cells[:, level].any(axis=1)])) == groups.max() + 1:
            return data.replace(batches=crossed(data.batches, groups))
    return data


def _joint_states(model: Model, data: TimeCourse, threads: int | None) -> tuple[Floats, Floats]:
    """The states of one fit to both conditions: as they are, and as the model's modules.

    The control's model would fit the control's own noise, and so make the case look different.
    Each series has its own path, since a shared one would hide how much the replicates vary.
    """
    if data.batches is not None:  # a batch must not take a module's place
        data = data.replace(values=data.values - batch_effects(data)[0])
    with warnings.catch_warnings():  # the states settle long before F does
        warnings.simplefilter("ignore", ConvergenceWarning)
        joint = fit(
            data,
            model.k,
            g=0.8,
            restarts=1,
            step="index",
            pool=True,
            tol=REFIT_TOL,
            threads=threads,
        )
    smoother = States(joint, data)
    states = smoother.smoothed(smoother.series, data.times).mean
    kept = model.genes.isin(joint.genes)
    rows = joint.genes.get_indexer(model.genes[kept])
    weights = (model.D / np.sqrt(model.r))[:, kept]
    offset = np.einsum("ki,i->k", weights, joint.mean[rows] - model.mean[kept])
    basis = np.einsum("ki,il->kl", weights, joint.H[rows])
    return states, offset + np.einsum("nl,kl->nk", states, basis)
