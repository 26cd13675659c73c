"""`direct_network`."""

import warnings
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm import jobs
from sigssm.data.checks import check_type
from sigssm.data.scales import check_scale
from sigssm.data.timecourse import TimeCourse
from sigssm.direct import choices
from sigssm.direct.batch import DECAYS, NOISE_SHARES, Posterior, by_grid
from sigssm.direct.learning import SHIFT, Learner
from sigssm.direct.result import DISAGREEMENT, DirectNetwork
from sigssm.direct.series import lay_out
from sigssm.errors import ConvergenceWarning, number, random_seed, some_of, whole_number

LEARNING_STAGES = 4
TIMING_STAGES = 2  # the first of them
LEARNING_ROUNDS = (2, 2)
ROUNDS = (6, 24)  # of each chain: at least, and at most while the two differ by over TOLERANCE
TOLERANCE = 0.15
MOSTLY_SETTLED = 0.8


def direct_network(
    data: TimeCourse,
    regulators: choices.GeneList | None = None,
    perturbed: ArrayLike | None = None,
    min_probability: float = 0.5,
    seed: int = 0,
    *,
    prior: choices.EdgeList | None = None,
    covariates: ArrayLike | choices.Smoother | None = None,
    effort: int = 1,
    threads: int | None = None,
    executor: Executor | None = None,
) -> DirectNetwork:
    """Find which gene regulates which, with a probability and a signed weight for each edge.

    Every replicate of every condition is a series from one network. A gene's own past is always
    allowed for, so there are no self-edges.

    Parameters
    ----------
    regulators : gene names or a file of them, optional
        The only genes that may be sources. Needed for more than 2,000 genes.
    perturbed : (start, end) or several, optional
        A window in which each series had its own intervention, on genes unknown. Without one,
        any gene's level may shift at any time.
    min_probability : float
        Edges below it are left out. 0 keeps every pair.
    prior : a table with `source` and `target`, a Network or pairs of names, optional
        Edges with other support, such as binding. How far to trust them is learnt from the data.
    covariates : a fitted Model, or samples x covariates, optional
        What these explain, such as a wave that many genes share, is not taken for an edge.
    effort : int
        Multiplies the length of the chains.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal(size=(5, 60))
    >>> values[1, 1:] -= 0.8 * values[0, :-1]
    >>> network = direct_network(TimeCourse(values, times=range(60), genes=[*"ABCDE"]))
    >>> network.edges[["source", "target", "probability"]].round(1)
      source target  probability
    0      A      B          1.0
    """
    check_type(data)
    least, seed = number("min_probability", min_probability, 0, 1), random_seed(seed)
    effort = whole_number("effort", effort, 1, 1000)
    check_scale(data)
    series = lay_out(data, choices.covariate_table(covariates, data))
    sources, notes = choices.regulator_rows(regulators, series.genes)
    listed = choices.listed_edges(prior, series.genes, sources)
    learner = Learner(series, sources, listed, choices.windows(perturbed, series.times))

    def sample(stage: int, rounds: tuple[int, int], label: str) -> Posterior:
        batch = learner.targets((effort * rounds[0], effort * rounds[1]), TOLERANCE, seed, stage)
        return batch.unpack(jobs.run(batch, label=label, threads=threads, executor=executor))

    with jobs.unsplit():
        for stage in range(1, LEARNING_STAGES + 1):
            learner.learn(sample(stage, LEARNING_ROUNDS, f"Priors {stage}/{LEARNING_STAGES}"))
            if stage == TIMING_STAGES:
                learner.settle_timing()
    network = _network(learner, sample(0, ROUNDS, "Edges"), least)

    agreement = _agreement(network)
    if len(network.unsettled) > max(2, (1 - MOSTLY_SETTLED) * len(network.genes)):
        warnings.warn(agreement, ConvergenceWarning, stacklevel=2)
    if network.dropped:
        genes = some_of(f"{gene} ({reason})" for gene, reason in network.dropped.items())
        notes.append(f"Left out {len(network.dropped):,} of the genes: {genes}.")
    return replace(network, notes=(*notes, *network.notes, agreement))


def _network(learner: Learner, posterior: Posterior, least: float) -> DirectNetwork:
    series, sources = learner.series, learner.regulators
    probability = posterior.probability.clip(max=1)
    target, column = np.nonzero(learner.edges.possible & (probability >= least))
    order = np.argsort(-probability[target, column], kind="stable")
    target, column = target[order], column[order]
    source = sources[column]
    edges = {
        "source": series.genes[source],
        "target": series.genes[target],
        "weight": posterior.weight[target, column] * series.unit[target] / series.unit[source],
        "probability": probability[target, column],
    }
    decays, _, shares = by_grid(posterior.setting)
    targets = {
        "regulators": probability.sum(axis=1),
        "shifts": posterior.acting[:, learner.family >= SHIFT].sum(axis=1),
        "persistence": (decays * DECAYS).sum(axis=1),
        "measurement_noise": (shares * NOISE_SHARES).sum(axis=1),
        "disagreement": posterior.disagreement[:, 0].clip(max=1),
    }
    reach = pd.DataFrame({"targets": probability.sum(axis=0)}, series.genes[sources])
    notes = learner.findings()
    if len(source) == 0:
        notes.append(f"No edge reaches {least:g}; the best probability is {probability.max():.2g}.")
    return DirectNetwork(
        pd.DataFrame(edges),
        series.genes,
        notes=tuple(notes),
        targets=pd.DataFrame(targets, series.genes),
        regulators=reach.sort_values("targets", ascending=False, kind="stable"),
        dropped=series.dropped,
        step=series.step,
    )


def _agreement(network: DirectNetwork) -> str:
    if network.unsettled.empty:
        return f"The two chains agree on every edge's probability, to within {DISAGREEMENT}."
    return (
        f"The two chains differ by over {DISAGREEMENT} on an edge into {len(network.unsettled):,} "
        f"of the {len(network.genes):,} genes: {some_of(network.unsettled)}. Those probabilities "
        "are rough; --effort 4 (effort=4) runs the chains longer."
    )
