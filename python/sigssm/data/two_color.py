"""Two-colour arrays: from the spots' red and green intensities to normalised log ratios."""

import re

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.cells import distinct
from sigssm.data.linear import indicators
from sigssm.data.roles import role
from sigssm.data.steps import group_means
from sigssm.data.tables import TableSource, as_numbers, read_table
from sigssm.data.timecourse import TimeCourse
from sigssm.data.times import read_times
from sigssm.errors import InputError, number, some_of

LEAST_IN_BLOCK = 150  # spots, for a print tip to get a curve of its own (Smyth and Speed, 2003)
LEAST_SPOTS = 20

_CHANNEL = "(?P<dye>R|G|red|green|Cy5|Cy3)[_. ]?(?P<background>b|bg|background)?"
_COLUMNS = [
    re.compile(form, re.I)
    for form in (f"{_CHANNEL}[_. ](?P<array>.+)", f"(?P<array>.+?)[_. ]{_CHANNEL}")
]


def read_two_color(
    spots: TableSource, samples: TableSource, reference: str | None = None, *, span: float = 0.3
) -> TimeCourse:
    """Log2 ratios of sample to reference, normalised by lowess and with dye swaps averaged.

    Parameters
    ----------
    spots : a file or a DataFrame
        A row a spot: its `id`, its print-tip `block` if known, and for each array X the intensities
        `R_X` and `G_X`, with backgrounds `Rb_X` and `Gb_X` if they are to be subtracted. Repeated
        spots are named ID#2 and so on: see `prepare(spots=...)`.
    samples : a file or a DataFrame
        A row an array, matched by name or else in order: what was in `Cy3` and `Cy5`, the `time`,
        and any `condition`, `replicate` and `batch`. Arrays of one replicate are averaged; without
        replicate labels, each array is averaged with one that has the dyes swapped.
    reference : str, optional
        The label, under Cy3 or Cy5, of the denominator. By default the only one on every array.
    span : float
        The share of the spots behind each point of a lowess curve.
    """
    table, sheet = read_table(spots), read_table(samples).astype(str)
    arrays = _channel_columns(table)
    sheet, notes = _in_order(sheet, list(arrays))
    reference, swapped, others = _orientation(sheet, reference)
    ratios, how = _normalised_ratios(table, arrays, number("span", span, 0.05, 1))
    notes.append(f"Took log2 ratios to {reference} on {len(arrays)} arrays, {how}.")
    design, unit = _design(sheet, others, swapped, list(arrays))
    labels = others.groupby([design["condition"], design["time"]]).unique()
    if len(mixed := max(labels, key=len)) > 1:
        notes.append(
            f"Took {some_of(mixed)} as replicates. If they are not, give the sample sheet a "
            "condition column."
        )
    groups = indicators(*(design[name] for name in ("condition", "time", "replicate")))
    values = _dye_swap_means(ratios, groups, swapped)
    paired = groups[swapped].any(axis=0) & groups[~swapped].any(axis=0)
    if len(arrays) > groups.shape[1]:
        notes.append(
            f"Averaged the arrays into {groups.shape[1]} samples, {paired.sum()} with a dye swap."
        )
    first = design.iloc[groups.argmax(axis=0)]
    return TimeCourse(
        values,
        first["time"],
        first["replicate"],
        first["condition"],
        _spot_names(table),
        first.get("batch"),
        time_unit=unit,
        notes=notes,
    )


def _channel_columns(table: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each array, the names of its columns R, G, Rb and Gb."""
    arrays: dict[str, dict[str, str]] = {}
    for name in table:
        if found := next(filter(None, (form.fullmatch(str(name)) for form in _COLUMNS)), None):
            dye = "R" if found["dye"].lower() in ("r", "red", "cy5") else "G"
            arrays.setdefault(found["array"], {})[dye + "b" * bool(found["background"])] = name
    if not arrays or any(set(own) not in ({*"RG"}, {*"RG", "Rb", "Gb"}) for own in arrays.values()):
        raise InputError(
            "Each array X needs the columns R_X and G_X, and may have both Rb_X and Gb_X. The "
            f"table has {some_of(table.columns, 12)}."
        )
    return arrays


def _normalised_ratios(
    table: pd.DataFrame, arrays: dict[str, dict[str, str]], span: float
) -> tuple[Floats, str]:
    """Spots x arrays: log2 of red over green less its trend, and in words how that was found."""
    red, green = (_log_intensities(table, arrays, dye) for dye in "RG")
    ratios, intensities, blocks = red - green, red + green, _blocks(table)
    for array in range(len(arrays)):
        for rows in blocks:
            ratios[rows, array] -= _trend(ratios[rows, array], intensities[rows, array], span)
    within = f", within each of {len(blocks)} blocks" if len(blocks) > 1 else ""
    how = f"less their lowess trend on intensity (span {span:g}{within})"
    if lost := np.isnan(ratios).sum():
        how += f"; {lost:,} with too little signal are missing"
    return ratios, how


def _dye_swap_means(ratios: Floats, groups: Floats, swapped: np.ndarray) -> Floats:
    """Each dye order counts equally in a group, so that a spot's preference for one dye cancels."""
    oriented = np.where(swapped, -ratios, ratios)
    by_order = [group_means(oriented, groups * side[:, None])[0] for side in (swapped, ~swapped)]
    return group_means(np.hstack(by_order), np.vstack([np.eye(groups.shape[1])] * 2))[0]


def _log_intensities(table: pd.DataFrame, arrays: dict[str, dict[str, str]], dye: str) -> Floats:
    net = np.column_stack(
        [
            as_numbers(table[own[dye]]) - (as_numbers(table[own[f"{dye}b"]]) if "Rb" in own else 0)
            for own in arrays.values()
        ]
    )
    return np.log2(np.where(net > 0, net, np.nan))


def _blocks(table: pd.DataFrame) -> list[np.ndarray]:
    """The rows of each print tip, or all the rows if the tips are unknown or have few spots."""
    column = _named(table, "block|grid|print.?tip")
    blocks = [] if column is None else list(table.groupby(column).indices.values())
    return blocks if min(map(len, blocks), default=0) >= LEAST_IN_BLOCK else [np.arange(len(table))]


def _trend(ratios: Floats, intensities: Floats, span: float) -> Floats:
    """Robust lowess at each spot; NaN if there are too few for a curve."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    if np.isfinite(ratios).sum() < LEAST_SPOTS:
        return np.full(len(ratios), np.nan)
    near = 0.01 * (np.nanmax(intensities) - np.nanmin(intensities))
    return lowess(ratios, intensities, span, it=3, delta=near, return_sorted=False)


def _spot_names(table: pd.DataFrame) -> list[str]:
    column = _named(table, "id") or _named(table, r"(gene|probe|spot)([_. ]?(id|name))?|orf|name")
    if column is None:
        raise InputError("The table of spots needs a column named id, gene or name.")
    return distinct([str(name) or f"row{row}" for row, name in enumerate(table[column], 1)])


def _in_order(sheet: pd.DataFrame, arrays: list[str]) -> tuple[pd.DataFrame, list[str]]:
    for name, cells in sheet.items():
        if (
            role(str(name)) not in ("time", "replicate")
            and cells.is_unique
            and {*arrays} <= {*cells}
        ):
            return sheet.iloc[pd.Index(cells).get_indexer(arrays)].reset_index(drop=True), []
    if len(sheet) != len(arrays):
        raise InputError(
            f"The sample sheet has {len(sheet)} rows for the {len(arrays)} arrays "
            f"{some_of(arrays)}, and no column with their names."
        )
    note = f"Took the sample sheet's rows as the arrays {some_of(arrays)}, in that order."
    return sheet.reset_index(drop=True), [note]


def _orientation(sheet: pd.DataFrame, reference: str | None) -> tuple[str, np.ndarray, pd.Series]:
    """The reference, whether each array has it in red, and what is in the other channel."""
    columns = [_named(sheet, f".*{dye}.*") for dye in ("cy3", "cy5")]
    if None in columns:
        raise InputError("The sample sheet needs columns Cy3 and Cy5, naming what each dye marked.")
    green, red = (sheet[column].str.strip() for column in columns)
    common = sorted(set.intersection(*({*pair} for pair in zip(green, red, strict=True))))
    if not common:
        raise InputError("No sample is on every array, so there is no common reference.")
    if reference not in common and (reference is not None or len(common) > 1):
        raise InputError(f"Name the reference with --reference: it is {' or '.join(common)}.")
    reference = common[0] if reference is None else reference
    swapped = (green != reference).to_numpy()
    return reference, swapped, green.where(swapped, red)


def _design(
    sheet: pd.DataFrame, others: pd.Series, swapped: np.ndarray, arrays: list[str]
) -> tuple[pd.DataFrame, str | None]:
    """A row an array, and the unit of time. Arrays of a single comparison need no times."""
    columns = {role(str(name)): name for name in reversed(sheet.columns) if any(sheet[name])}
    design = pd.DataFrame({"condition": "all", "time": 0.0}, sheet.index)
    for kind in {"condition", "replicate", "batch"} & set(columns):
        design[kind] = sheet[columns[kind]]
    unit = None
    if "time" in columns:
        design["time"], unit = read_times(list(sheet[columns["time"]]), arrays, columns["time"])
    elif others.nunique() > 1:
        raise InputError(f"The sample sheet needs a time column for {some_of(others.unique())}.")
    if "replicate" not in design:
        # The nth array of a sample in one dye order goes with its nth in the other.
        cell = [design["condition"], design["time"]]
        nth = design.groupby([*cell, others, swapped]).cumcount()
        pair = design.groupby([*cell, others, nth]).ngroup()
        design["replicate"] = pair.groupby(cell).rank(method="dense").astype(int)
    return design, unit


def _named(table: pd.DataFrame, pattern: str) -> str | None:
    return next((name for name in table if re.fullmatch(pattern, str(name), re.I)), None)
