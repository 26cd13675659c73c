"""One model of a few genes together, such as a panel of reporters."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of
from sigssm.mixed.analysis import Analysis, analyze

SUBJECT = ("gene", "condition", "replicate")
MOST_COEFFICIENTS = 400
_AVERAGED = (
    f"A curve for each gene and condition would take over {MOST_COEFFICIENTS} coefficients, so the "
    "errors include differences in shape. Genes and conditions are therefore compared under CS, "
    "which compares the series' plain averages; other structures misjudge those effects."
)
# In the order in which they join the mean.
_TERMS = (
    ("batch",),
    ("condition",),
    ("gene",),
    ("time",),
    ("condition", "time"),
    ("condition", "gene"),
    ("gene", "time"),
    ("condition", "gene", "time"),
)


def analyze_course(data: TimeCourse, formula: str | None = None, **options: Any) -> Analysis:
    """`analyze` all genes in one model. A subject is a gene in one replicate of one condition.

    A formula may name value, gene, condition, replicate, time and batch. By default the mean has
    condition, gene, time as a factor, and their interactions up to 400 coefficients. The group
    is the condition, and the control is the first condition in the data.
    """
    varies = np.fmax.reduce(data.values, axis=1) > np.fmin.reduce(data.values, axis=1)
    notes = []
    if not varies.all():
        notes.append(f"Left out, as constant or empty: {some_of(data.genes[~varies])}.")
    if not varies.any():
        raise InputError(notes[0])
    frame = long_table(data.take(varies))
    settings: dict[str, Any] = {"group": "condition"} if len(data.condition_names) > 1 else {}
    usual, complete = _usual_formula(frame)
    # Where the genes' shapes are left in the errors, weighting the times by a fitted covariance
    # would make the effects those of a few times.
    if formula is None and not complete and options.get("use") is None:
        settings["between"] = "CS"
        notes.append(_AVERAGED)
    analysis = analyze(frame, formula or usual, subject=SUBJECT, time="time", **settings | options)
    return replace(analysis, notes=(*notes, *analysis.notes))


def long_table(data: TimeCourse) -> pd.DataFrame:
    """A row a value. Genes and conditions keep their order."""
    genes, samples = np.indices(data.values.shape).reshape(2, -1)
    frame = data.samples.iloc[samples].reset_index(drop=True)
    return frame.assign(
        gene=pd.Categorical.from_codes(genes, data.genes),
        condition=pd.Categorical(frame["condition"], data.condition_names),
        value=data.values.ravel(),
    )


def _usual_formula(frame: pd.DataFrame) -> tuple[str, bool]:
    """The formula, and whether it has every interaction that the data allow."""
    sizes = frame.nunique()
    between = {name for name in ("gene", "condition") if sizes[name] > 1}
    replicated = frame.groupby("condition", observed=True)["replicate"].nunique().max() > 1
    terms, coefficients = [], 1
    for term in _TERMS:
        added = math.prod(sizes.get(name, 1) - 1 for name in term)
        if added == 0 or (not replicated and between <= set(term)):
            continue  # without replicates, such a term is what estimates the error
        if (coefficients := coefficients + added) > MOST_COEFFICIENTS and len(term) > 1:
            break
        terms.append(":".join(term).replace("time", "C(time)"))
    return f"value ~ {' + '.join(terms) or 1}", coefficients <= MOST_COEFFICIENTS
