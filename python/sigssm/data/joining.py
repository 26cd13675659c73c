"""Time courses from several sources as the conditions of one."""

from collections.abc import Mapping

import pandas as pd

from sigssm.data.timecourse import ONLY_CONDITION, TimeCourse
from sigssm.errors import InputError, some_of


def side_by_side(parts: Mapping[str, TimeCourse], genes: pd.Index | None = None) -> TimeCourse:
    """The samples of all the parts, for `genes` or else for the genes of any, matched by name.

    A part whose condition has no name, or the name of another part's, takes the part's own.
    """
    named = {
        name: part.replace(conditions=_conditions(name, parts)) for name, part in parts.items()
    }
    return joined(named, genes)


def joined(parts: Mapping[str, TimeCourse], genes: pd.Index | None = None) -> TimeCourse:
    """As `side_by_side`, for parts whose labels already tell their samples apart."""
    units = {name: part.time_unit for name, part in parts.items() if part.time_unit}
    if len(set(units.values())) > 1:
        listed = some_of(f"{unit} in {name}" for name, unit in units.items())
        raise InputError(f"The times are in different units: {listed}. Give all in one unit.")
    samples = pd.concat(part.samples for part in parts.values())
    batches = samples["batch"].fillna("") if "batch" in samples else pd.Series([""])
    frames = [pd.DataFrame(part.values, part.genes) for part in parts.values()]
    values = pd.concat(frames, axis=1, sort=False)
    return TimeCourse(
        values if genes is None else values.reindex(genes),
        samples["time"],
        samples["replicate"],
        samples["condition"],
        batches=batches if batches.nunique() > 1 else None,
        time_unit=next(iter(units.values()), None),
        notes=dict.fromkeys(note for part in parts.values() for note in part.notes),
    )


def _conditions(name: str, parts: Mapping[str, TimeCourse]) -> list[str]:
    """The condition of each of a part's samples."""
    part = parts[name]
    taken = {each for other in parts if other != name for each in parts[other].condition_names}
    clashing = taken.intersection(part.condition_names)
    if len(part.condition_names) == 1 and (clashing or part.condition_names == [ONLY_CONDITION]):
        return [name] * len(part.times)
    if clashing:
        raise InputError(
            f"{name} has several conditions, and shares {some_of(sorted(clashing))} with another "
            "table. Choose one with --condition."
        )
    return list(part.conditions)
