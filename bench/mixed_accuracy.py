"""How often the mixed models' tests reject a true null hypothesis at 0.05."""

import numpy as np

import sigssm
from bench._timing import show
from sigssm import mixed
from sigssm.mixed.analysis import best_structure
from sigssm.mixed.comparison import compare_study
from sigssm.mixed.fitting import fit_study
from sigssm.mixed.genes import EFFECTS
from sigssm.mixed.panel import long_table
from sigssm.mixed.study import Study

EVEN, UNEVEN = np.arange(6.0), np.array([0, 1, 2, 4, 8, 24.0])
LAGS, SAME, SCALES = np.abs(EVEN - EVEN[:, None]), np.eye(6), np.linspace(1, 2, 6)
TRUTHS = {
    "independent": (SAME, EVEN),
    "CS 0.3": (0.7 * SAME + 0.3, EVEN),
    "CS 0.7": (0.3 * SAME + 0.7, EVEN),
    "AR(1) 0.6": (0.6**LAGS, EVEN),
    "AR(1) 0.9": (0.9**LAGS, EVEN),
    "AR(1) -0.4": ((-0.4) ** LAGS, EVEN),
    "AR(1) + level": (0.5**LAGS + 0.5, EVEN),
    "ARH(1) 0.5": (0.5**LAGS * np.outer(SCALES, SCALES), EVEN),
    "SP(POW), uneven": (0.8 ** np.abs(UNEVEN - UNEVEN[:, None]), UNEVEN),
}


def null_course(truth, genes, replicates=3, missing=0.0):
    (V, times), rng = TRUTHS[truth], np.random.default_rng(0)
    values = rng.standard_normal((genes, 2 * replicates, 6)) @ np.linalg.cholesky(V).T
    values[rng.random(values.shape) < missing] = np.nan
    conditions = np.repeat(["control", "treated"], 6 * replicates)
    every = np.tile(times, 2 * replicates)
    return sigssm.TimeCourse(values.reshape(genes, -1), every, conditions=conditions)


def every_gene(genes=10_000):
    for truth, missing in [*((truth, 0) for truth in TRUTHS), ("AR(1) 0.6", 0.1)]:
        table = mixed.fit_genes(null_course(truth, genes, missing=missing))
        rates = {effect: (table[f"p_{effect}"] < 0.05).mean() for effect in EFFECTS}
        tail = (table.filter(regex="^p_") < 0.001).mean(axis=None)
        yield {"truth": truth, "missing": missing} | rates | {"all three, at 0.001": tail}


def chosen_tests(frame):
    """The type 3 tests of `mixed.analyze`, without its other tables."""
    study = Study(
        frame, "value ~ condition * C(time)", ["condition", "replicate"], "time", "condition"
    )
    structure = best_structure(study, *compare_study(study, None, False, "ml", 1, None))
    return fit_study(study, structure, "reml", "satterthwaite").anova()["p"]


def chosen_structure(tables=500):
    for replicates in (3, 15):
        frame = long_table(null_course("AR(1) + level", tables, replicates))
        p = np.array([chosen_tests(own) for _, own in frame.groupby("gene", observed=True)])
        yield {"replicates": replicates} | dict(zip(EFFECTS, (p < 0.05).mean(0), strict=True))


def main():
    show(list(every_gene()))
    show(list(chosen_structure()))
