"""The sentences of a fit's report."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sigssm.errors import some_of
from sigssm.report.fit_results import Results
from sigssm.ssm.model import Model
from sigssm.ssm.modules import sample_noise

if TYPE_CHECKING:
    from sigssm import Comparison

NOISY_SAMPLE = 2  # times the median sample's residuals

_MODEL = "the linear Gaussian state space model of SiGN-SSM (Tamada et al., 2011), in sigssm"
UNTESTED_EDGES = (
    "An edge from one gene to another says that the first gene's modules, at one time, predict the "
    "second gene's modules a step later. It does not say that one gene binds or regulates the "
    "other: genes of the same modules get the same edges. These edges are the strongest entries of "
    "Psi and are untested, so even noise would give some. The command sigssm network tests them, "
    "and can look for direct links."
)


def data_read(results: Results) -> list[str]:
    return [f"Read {results.name}: {results.read}.", *results.data.notes]


def left_out(model: Model) -> list[str]:
    if not model.dropped:
        return []
    genes = some_of((f"{gene} ({reason})" for gene, reason in model.dropped.items()), 8)
    return [f"Left out {len(model.dropped):,} of the genes: {genes}."]


def outcome(model: Model, results: Results, summary: pd.DataFrame) -> list[str]:
    """How many modules there are and why, and how the fit went."""
    found = (
        f"{model.k} module{'s' * (model.k > 1)}, explaining {summary['variance'].sum():.0%} of the "
        f"variance of {len(model.genes):,} genes."
    )
    if results.applied is not None:
        return [f"The saved model {results.applied} was applied without fitting. It has {found}"]
    state = "converged" if model.converged else "did not converge"
    return [
        f"The model has {found}",
        _choice(model, results.tables["selection"]),
        f"The fit {state} in {model.iterations} iterations, and {model.restarts_agreeing} of "
        f"{len(model.restart_table)} restarts reached it.",
    ]


def _choice(model: Model, selection: pd.DataFrame) -> str:
    ks = selection["k"].unique()
    if len(ks) == 1:
        return f"The number of modules was set to k = {model.k}."
    why = (
        "the smallest whose error on held-out values was within one standard error of the least"
        if "cv_error" in selection
        else "the one with the least BIC"
    )
    among = f"{len(ks)} values of k from {ks[0]} to {ks[-1]}"
    return f"The number of modules was chosen among {among}, as {why}."


def prediction(table: pd.DataFrame) -> str:
    found = table.index[table["q_prediction"] < 0.05]
    return (
        f"At q < 0.05, {len(found):,} of {len(table):,} genes are predicted worse than the model's "
        f"own error explains{f': {some_of(found)}' * bool(len(found))}."
    )


def module_warnings(summary: pd.DataFrame) -> list[str]:
    return [f"Module {module} {text}." for module, text in summary["warning"].items() if text]


def doubts(model: Model, results: Results, summary: pd.DataFrame) -> list[str]:
    """Whatever should make a reader look twice."""
    sentences = [*model.notes, *module_warnings(summary)]
    if model.converged is False:
        sentences.append("The fit did not converge: raise --max-iter or lower -k.")
    if model.restarts_agreeing == 1 and len(model.restart_table) > 4:
        sentences.append("Only one restart reached the best fit: raise --restarts to confirm it.")
    data, noise = results.data, sample_noise(model, results.data)
    noisy = np.flatnonzero(noise > NOISY_SAMPLE * np.nanmedian(noise))
    if samples := [f"time {data.times[n]:g} of replicate {data.replicates[n]}" for n in noisy]:
        sentences.append(f"Residuals are over twice the usual size at {some_of(samples)}.")
    return sentences


def methods(model: Model, results: Results) -> list[str]:
    options, unit = model.options, results.data.time_unit or "in the input's unit"
    paths = "a path for each replicate" if options.trajectory == "replicate" else "one shared path"
    F = "free" if model.g is None else f"constrained to a mean diagonal of {model.g:g}"
    sentences = [
        f"Expression of {len(model.genes):,} genes in {len(results.data.times)} samples was "
        f"analysed with {_MODEL} {results.release}.",
        *preparation(results),
        f"The model had k = {model.k} hidden states, with {paths} on a grid of step "
        f"{model.step:g} ({unit}). The transition matrix F was {F}"
        + ", and each gene was centred on its mean" * options.center
        + ". Missing values were left out of the likelihood.",
    ]
    if results.applied is None:
        sentences += [
            f"Parameters were estimated by {'penalised ' * options.prior}maximum likelihood with "
            f"the EM algorithm, taking the best of {len(model.restart_table)} starts (tolerance "
            f"{options.tol:g}, at most {options.max_iter:,} iterations, seed {options.seed}).",
            _choice(model, results.tables["selection"]),
        ]
    if "prediction" in results.tables:
        sentences.append(
            "The parameters came from an earlier fit. Each gene's one-step prediction errors "
            "(Yamaguchi et al., 2008) were compared with those of a parametric bootstrap that "
            "repeats that fit, with Benjamini-Hochberg correction."
        )
    sentences.append(
        "Genes were ranked within modules by their weights in D, and the gene network was the "
        f"{min(results.edges, len(model.genes) ** 2):,} largest entries of Psi, untested."
    )
    if "enrichment" in results.tables:
        sentences.append(
            "Each sub-module's top 50 genes were tested for enrichment among the fitted genes by "
            "the hypergeometric test, with Benjamini-Hochberg correction."
        )
    return sentences


def preparation(results: Results) -> list[str]:
    """The data's notes, less their advice on options."""
    steps = (step for note in results.data.notes for step in note.rstrip(".").split(". "))
    done = [step[:1].lower() + step[1:] for step in steps if "--" not in step]
    return [f"Preparation: {'; '.join(done)}."] * bool(done)


def comparison_methods(results: Results, comparison: "Comparison | None") -> list[str]:
    sentences = [
        f"Each of {len(results.conditions)} conditions was analysed with {_MODEL} "
        f"{results.release}; their own reports give the settings.",
        *preparation(results),
    ]
    if comparison is not None:
        shuffles = comparison.pairs["shuffles"].max()
        sentences.append(
            f"The networks (the {results.edges:,} largest entries of Psi) were compared on common "
            f"genes with k = {comparison.k}"
            + f", against refits to up to {shuffles} shuffles of the labels" * bool(shuffles)
            + "."
        )
    return sentences
