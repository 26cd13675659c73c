"""What the three models share: expression and binding, checked, matched and scaled."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.checks import check_one_condition
from sigssm.data.reading import read
from sigssm.data.scales import check_scale
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of, whole_number
from sigssm.tfa.binding import BindingSource, Edges, read_binding, rows_of
from sigssm.tfa.layout import Layout, Links

Variances: TypeAlias = TimeCourse | ArrayLike | None
Center: TypeAlias = bool | Literal["auto"]

MOST_FACTORS = 3000
LEVELS_OVER_CHANGES = 10  # in mean square; log ratios stay below, and log abundances above
LEAST_GAP = 1e-3  # in typical steps
LARGEST_VARIANCE = 1e12  # of the data's own


@dataclass(frozen=True, eq=False)
class Problem:
    """The bound genes and their factors, both in order of name, so input order has no effect."""

    data: TimeCourse  # every gene, as given
    rows: Integers  # of the bound genes
    factors: pd.Index
    times: pd.Index
    step: float  # the median gap between times
    layout: Layout
    scale: float  # of the values
    weight: Floats  # of each link, as given
    weight_scale: float
    dropped: dict[str, str]
    notes: tuple[str, ...]

    @property
    def genes(self) -> pd.Index:
        return self.data.genes[self.rows]

    def by_time(self, table: ArrayLike) -> pd.DataFrame:
        return pd.DataFrame(table, self.factors, self.times)

    def unscaled(self, log_density: float) -> float:
        """A log density of the layout's values, as one of the values in their own unit."""
        return float(log_density - self.layout.count * np.log(self.scale))


def set_up(
    data: TimeCourse,
    binding: BindingSource,
    cut: float | None,
    variances: Variances,
    min_targets: int,
    center: Center,
    *,
    dynamic: bool,
) -> Problem:
    """`dynamic` models need several times, and learn nothing from a constant gene."""
    data, known = _checked(data, variances, dynamic)
    edges = read_binding(binding, data.genes, cut)
    rows, factors, links, dropped, notes = _match(
        data, edges, whole_number("min_targets", min_targets, 1), dynamic
    )
    if dynamic and (twins := _twins(links)).any():
        notes.append(
            "Factors with the same targets cannot be told apart, and one may take all of the "
            f"credit: {some_of(factors[twins], 20)}."
        )
    values = data.values[rows]
    levels = np.nanmean(values, axis=1, keepdims=True)
    if center == "auto":
        changes = np.nanmean((values - levels) ** 2)
        center = bool(np.mean(levels**2) > LEVELS_OVER_CHANGES * changes > 0)
        if center:
            notes.append("The values are not log ratios, so each gene was centred on its mean.")
    elif not isinstance(center, bool | np.bool_):
        raise InputError(f"center must be True, False or 'auto', not {center!r}.")
    values = values - levels if center else values
    scale, weight_scale = _size(values), _size(links.weight)
    if known is not None:
        known = frozen(np.minimum(known[rows] / scale**2, LARGEST_VARIANCE))

    times, time_of = np.unique(data.times, return_inverse=True)
    step = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    batches = np.zeros(len(time_of)) if data.batches is None else pd.factorize(data.batches)[0]
    layout = Layout(
        Links(links.factors, links.first, links.factor_of, frozen(links.weight / weight_scale)),
        frozen(values / scale),
        known,
        frozen(time_of, np.intc),
        frozen(batches, np.intc),
        frozen(np.maximum(np.diff(times, prepend=times[0]) / step, LEAST_GAP)),
    )
    index = pd.Index(times, name="time")
    return Problem(
        data,
        rows,
        factors,
        index,
        step,
        layout,
        scale,
        links.weight,
        weight_scale,
        dropped,
        tuple(notes),
    )


def _twins(links: Links) -> NDArray[np.bool_]:
    """Whether another factor has the same targets, and weights that differ by one ratio."""
    first_weight = links.weight[np.unique(links.factor_of, return_index=True)[1]]
    ends = pd.Series(zip(links.gene_of, links.weight / first_weight[links.factor_of], strict=True))
    return ends.groupby(links.factor_of).agg(tuple).duplicated(keep=False).to_numpy()


def _size(values: Floats) -> float:
    """The root mean square, safe from overflow; 1 if all are zero."""
    largest = np.nanmax(np.abs(values))
    return float(largest * np.sqrt(np.nanmean((values / largest) ** 2))) if largest > 0 else 1.0


def _checked(
    data: TimeCourse, variances: Variances, dynamic: bool
) -> tuple[TimeCourse, Floats | None]:
    """The data and its variances, without any sample that has no value."""
    check_one_condition(data)
    check_scale(data)
    known = None if variances is None else _known_variances(data, variances)
    held = ~np.isnan(data.values).all(axis=0)
    if (count := len(set(data.times[held]))) < (3 if dynamic else 1):
        remedy = " With fewer than 3, use the regression model." * (count > 0)
        raise InputError(f"The data has values at {count} time points.{remedy}")
    if held.all():
        return data, known
    return data.take(samples=held), None if known is None else known[:, held]


def _known_variances(data: TimeCourse, variances: TimeCourse | ArrayLike) -> Floats:
    if isinstance(variances, pd.DataFrame) and "time" in variances.columns.names:
        variances = read(variances)  # as from `to_pandas`, with its samples in any order
    if not isinstance(variances, TimeCourse):
        named = isinstance(variances, pd.DataFrame) and type(variances.index) is not pd.RangeIndex
        shape = np.shape(variances)
        if shape != data.values.shape and not (named and shape[1] == len(data.times)):
            raise InputError(f"variances must be a table of the data's shape, {data.values.shape}.")
        variances = data.replace(values=variances, genes=None if named else data.genes)
    keys = ["time", "replicate"] + ["condition"] * (len(variances.condition_names) > 1)
    have, want = (pd.MultiIndex.from_frame(each.samples[keys]) for each in (variances, data))
    if ((columns := have.get_indexer(want)) < 0).any():
        time, replicate, *_ = want[columns.argmin()]
        raise InputError(f"The variances have no sample at time {time:g}, replicate {replicate}.")
    if absent := [gene for gene in data.genes if gene not in variances.genes]:
        raise InputError(f"There are no variances for the genes {some_of(absent)}.")
    known = variances.values[variances.rows_of(data.genes)][:, columns]
    known = np.where(np.isnan(data.values), 0, known)
    if (bad := ~(known >= 0)).any():
        gene, sample = np.argwhere(bad)[0]
        raise InputError(
            f"The variance of gene {data.genes[gene]} at time {data.times[sample]:g} is missing or "
            "negative. Give 0 where none is known."
        )
    return known


def _match(
    data: TimeCourse, edges: Edges, min_targets: int, dynamic: bool
) -> tuple[Integers, pd.Index, Links, dict[str, str], list[str]]:
    """The bound genes' rows, their factors and links, what was left out, and notes."""
    if len(edges.weight) == 0:
        raise InputError(f"{edges.note} No link is left. Loosen the cut, or check the weights.")
    row_of = rows_of(edges.target, data.genes)
    if not (found := row_of >= 0).any():
        raise InputError(
            "No target of the binding network is a gene of the data. The targets are named like "
            f"{some_of(pd.unique(edges.target)[:3])}, and the genes like "
            f"{some_of(data.genes[:3])}. Use the same kind of identifier in both, and give the "
            "factor first in each link."
        )
    source_of, sources = pd.factorize(edges.source, sort=True)
    twice = pd.Index(row_of * len(sources) + source_of).duplicated() & found
    if twice.any():
        repeated = some_of(map("{} -> {}".format, edges.source[twice], edges.target[twice]))
        raise InputError(f"The binding network repeats links: {repeated}. Give each only once.")

    by_sample = np.ascontiguousarray(data.values.T)  # NumPy reduces short rows slowly
    spread = np.fmax.reduce(by_sample) - np.fmin.reduce(by_sample)
    usable = found & (spread > 0 if dynamic else spread >= 0)[row_of]
    dropped = {
        data.genes[row]: "constant" if spread[row] == 0 else "no values"
        for row in np.unique(row_of[found & ~usable])
    }
    kept = usable & (np.bincount(source_of, usable) >= min_targets)[source_of]
    rows, gene_of = np.unique(row_of[kept], return_inverse=True)
    columns, factor_of = np.unique(source_of[kept], return_inverse=True)
    if len(rows) < 2:
        raise InputError(
            f"Under 2 genes have usable values and a factor with {min_targets} or more targets."
        )
    if len(columns) > MOST_FACTORS:
        raise InputError(
            f"The network has {len(columns):,} factors, and the limit is {MOST_FACTORS:,}. Are its "
            "sources and targets swapped? If not, raise min_targets (--min-targets)."
        )
    names = data.genes[rows].tolist()
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    shape = len(rows), len(columns)
    links = Links.of(shape, np.argsort(order)[gene_of], factor_of, edges.weight[kept])

    notes = [
        edges.note,
        f"Used {len(links):,} of its {len(kept):,} links, from {len(columns):,} of "
        f"{len(sources):,} factors to {len(rows):,} of the {len(data.genes):,} genes.",
    ]
    if not found.all():
        notes.append(f"Targets not in the data: {some_of(pd.unique(edges.target[~found]))}.")
    if dropped:
        notes.append(f"Targets that are constant or have no values: {some_of(dropped)}.")
    if len(columns) < len(sources):
        few = "no target" if min_targets == 1 else f"under {min_targets} targets"
        notes.append(f"Factors with {few} in the data: {some_of(np.delete(sources, columns))}.")
    factors = pd.Index(sources[columns], name="factor", dtype=object)
    return rows[order], factors, links, dropped, notes
