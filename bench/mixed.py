"""Mixed models beside statsmodels and R's nlme: CPU seconds on one thread, formulas included."""

import subprocess
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import sigssm
from bench._timing import best_seconds, show
from sigssm import mixed

MEANS = {
    "condition + time": "y ~ condition + visit",
    "condition x time + gene": "y ~ condition * visit + gene",
}
NLME = {
    "CS": "correlation = corCompSymm(form = ~ 1 | id)",
    "SP(POW)": "correlation = corCAR1(form = ~ time | id)",
    "CSH": "correlation = corCompSymm(form = ~ 1 | id), weights = varIdent(form = ~ 1 | visit)",
}
LOOPED_GENES = 200  # nlme's time for all genes is scaled up from these


def seconds(call, repeats=7):
    return best_seconds(call, repeats=repeats, clock=time.process_time)[0]


def r_seconds(frame, statement, repeats):
    """The least CPU time of an R statement on the data frame `d`."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.to_csv(file.name, index=False)
        script = (
            f"library(nlme); d <- read.csv('{file.name}', stringsAsFactors = TRUE); "
            f"cat(min(replicate({repeats}, sum(system.time({statement})[1:2]))))"
        )
        return float(subprocess.check_output(["Rscript", "-e", script]))


def noise(rng, series, times):
    """A level for each series, plus AR(1) errors."""
    lags = np.abs(np.subtract.outer(range(times), range(times)))
    return rng.standard_normal((series, times)) @ np.linalg.cholesky(0.3 + 0.7**lags).T


def panel(series=45, times=48):
    """15 genes in 3 conditions, with as many replicates as make up the series."""
    one, time = np.indices((series, times)).reshape(2, -1)
    y = noise(np.random.default_rng(0), series, times).ravel() + np.sin(time / 8) + one % 3 / 2
    labels = {"condition": one % 3, "gene": one // 3 % 15, "visit": time, "id": one}
    columns = {name: [f"{name}{n:03}" for n in codes] for name, codes in labels.items()}
    return pd.DataFrame(columns).assign(time=time / 2, y=y)


def course(genes):
    values = noise(np.random.default_rng(0), 6 * genes, 6).reshape(genes, 36)
    conditions = np.repeat(["control", "treated"], 18)
    return sigssm.TimeCourse(values, np.tile(range(6), 6), np.repeat([1, 2, 3] * 2, 6), conditions)


def own_seconds(frame, formula, structure):
    options = {"subject": "id", "time": "time", "covariance": structure}
    return seconds(partial(mixed.fit, frame, formula, **options))


def statsmodels_fit(frame, formula):
    with warnings.catch_warnings(action="ignore"):
        smf.mixedlm(formula, frame, groups="id").fit()


def single_fits():
    frame = panel()
    for mean, formula in MEANS.items():
        for structure, options in NLME.items():
            if structure == "CSH" and "gene" in formula:
                continue  # nlme takes minutes
            own = own_seconds(frame, formula, structure)
            call = f"gls({formula}, d, {options}, control = list(apVar = FALSE))"
            if structure == "CS":
                peer, theirs = "statsmodels", seconds(partial(statsmodels_fit, frame, formula), 3)
            else:
                peer, theirs = "nlme", r_seconds(frame, call, 1 if structure == "CSH" else 3)
            row = {"mean": mean, "structure": structure, "sigssm": own, "peer": peer}
            yield row | {"seconds": theirs, "ratio": theirs / own}


def scaling():
    for structure in NLME:
        frames = {f"{series} series": panel(series) for series in (9, 45, 450)}
        timed = {n: own_seconds(f, MEANS["condition + time"], structure) for n, f in frames.items()}
        yield {"structure": structure} | timed


def every_gene():
    few = course(LOOPED_GENES)
    frame = few.samples.assign(
        id=few.conditions + few.replicates, visit=[f"t{t}" for t in few.times]
    )
    frame = frame.join(pd.DataFrame(few.values.T, columns=few.genes))
    fit = f"gls(y ~ condition * visit, e, {NLME['SP(POW)']})"
    loop = f"for (y in d[-(1:5)]) {{e <- cbind(d[1:5], y); try(anova({fit}), silent = TRUE)}}"
    each = r_seconds(frame, loop, 2) / LOOPED_GENES
    for genes in (2000, 20_000, 200_000):
        for structures in ("SP(POW)", mixed.genes.USUAL_STRUCTURES):
            call = partial(mixed.fit_genes, course(genes), covariance=structures, threads=1)
            own = seconds(call, 1 if genes > 20_000 else 3)
            row = {"genes": genes, "structures": structures, "sigssm": own}
            yield row | {"nlme, SP(POW)": each * genes, "ratio": each * genes / own}


def main():
    show(list(single_fits()))
    show(list(scaling()))
    show(list(every_gene()))
