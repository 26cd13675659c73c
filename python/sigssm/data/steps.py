"""What the steps of preparation share: each says in the data's notes what it did."""

from typing import Any

import numpy as np

from sigssm.arrays import Floats
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError


def noted(data: TimeCourse, note: str, **changes: Any) -> TimeCourse:
    return data.replace(notes=(*data.notes, note), **changes)


def keep_genes(data: TimeCourse, kept: Any, reason: str, remark: str = "") -> TimeCourse:
    """The genes where `kept` is true. `reason` completes "genes that ..."."""
    count, total = np.count_nonzero(kept), len(data.genes)
    if count == 0:
        raise InputError(f"None of the {total:,} genes is left: there are none that {reason}.")
    if count == total:
        return data
    note = f"Kept the {count:,} of {total:,} genes that {reason}; dropped {total - count:,}."
    return noted(data, f"{note} {remark}".strip(), values=data.values[kept], genes=data.genes[kept])


def group_means(values: Floats, groups: Floats) -> tuple[Floats, Floats]:
    """Genes x groups, for `indicators` of the samples: the means (NaN of nothing) and counts."""
    present = ~np.isnan(values)
    filled = np.where(present, values, 0)
    sums, counts = (
        np.column_stack([cells[:, group > 0].sum(axis=1, dtype=float) for group in groups.T])
        for cells in (filled, present)
    )
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0), counts
