"""The TimeCourse type."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.arrays import Floats, Labels, frozen
from sigssm.errors import InputError, some_of
from sigssm.files import PathLike, as_text, replacing

LARGEST_VALUE = 1e100  # its square can still be summed
ONLY_CONDITION = "all"


@dataclass(frozen=True, init=False, repr=False, eq=False)
class TimeCourse:
    """Expression values, with the time, replicate and condition of each sample.

    Parameters
    ----------
    values : genes x samples
        NaN where missing. A DataFrame's index names the genes.
    times : a number for each sample
        In any unit and order, evenly spaced or not.
    replicates, conditions, batches : a label for each sample, optional
        Kept as text. By default the samples of one time and condition are replicates 1, 2, ...
    genes : a distinct name for each row, optional
    time_unit : str, optional
        For labels, such as "min".
    notes : sentences, optional
        What was done to the data on its way here.

    Examples
    --------
    >>> TimeCourse([[0.1, 0.9, 0.4], [1.2, 0.3, 0.0]], times=[0, 15, 60], genes=["HSP12", "RPL3"])
    TimeCourse(2 genes x 3 samples: 3 times from 0 to 60, 1 replicate, 0% missing)
    """

    values: Floats
    times: Floats
    replicates: Labels
    conditions: Labels
    genes: pd.Index
    batches: Labels | None
    time_unit: str | None
    notes: tuple[str, ...]

    def __init__(
        self,
        values: ArrayLike,
        times: ArrayLike,
        replicates: Iterable[object] | None = None,
        conditions: Iterable[object] | None = None,
        genes: Iterable[object] | None = None,
        batches: Iterable[object] | None = None,
        *,
        time_unit: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        if genes is None and isinstance(values, pd.DataFrame):
            genes = values.index
        if getattr(getattr(times, "dtype", None), "kind", None) in ("m", "M"):
            raise InputError("times must be numbers, such as elapsed / pd.Timedelta(hours=1).")
        values, times = _numbers("values", values), _numbers("times", times)
        if values.ndim != 2 or values.size == 0:
            raise InputError(
                f"values must be a table of genes x samples, not of shape {values.shape}."
            )
        rows, samples = values.shape
        if times.shape != (samples,):
            hint = " Are the genes in columns? Then transpose values." * (times.size == rows)
            raise InputError(f"There are {times.size} times for {samples} samples (columns).{hint}")
        if not np.isfinite(times).all():
            raise InputError(f"Sample {np.argmin(np.isfinite(times)) + 1} has no finite time.")
        if genes is None:
            genes = (f"gene{row + 1}" for row in range(rows))
        if conditions is None:
            conditions = [ONLY_CONDITION] * samples
        conditions = _labels("conditions", conditions, samples)
        if replicates is None:
            replicates = pd.Series(times).groupby([conditions, times]).cumcount() + 1
        vars(self).update(
            values=values,
            times=times,
            replicates=_labels("replicates", replicates, samples),
            conditions=conditions,
            genes=pd.Index(_labels("genes", genes, rows), name="gene", dtype=object),
            batches=None if batches is None else _labels("batches", batches, samples),
            time_unit=time_unit,
            notes=tuple(notes),
        )
        self._check()

    def _check(self) -> None:
        if not self.genes.is_unique:
            repeated = some_of(self.genes[self.genes.duplicated()].unique())
            raise InputError(f"Gene names must be distinct, but these repeat: {repeated}.")
        if (twice := self.samples.duplicated(["condition", "replicate", "time"])).any():
            raise InputError(
                f"Two samples have the same {self._describe(twice.argmax())}. "
                "Give each its own replicate label."
            )
        if (
            max(np.fmax.reduce(self.values, None), -np.fmin.reduce(self.values, None))
            > LARGEST_VALUE
        ):
            gene, sample = np.argwhere(np.abs(self.values) > LARGEST_VALUE)[0]
            raise InputError(
                f"Gene {self.genes[gene]} has an infinite or enormous value "
                f"({self.values[gene, sample]:g}) at {self._describe(sample)}. If it is the log of "
                "zero, add a pseudocount before the log, or leave the cell empty."
            )

    def _describe(self, sample: int) -> str:
        return (
            f"time {self.times[sample]:g}, replicate {self.replicates[sample]} "
            f"and condition {self.conditions[sample]}"
        )

    @property
    def samples(self) -> pd.DataFrame:
        """The design: a row a sample."""
        table = {"condition": self.conditions, "replicate": self.replicates, "time": self.times}
        return pd.DataFrame(table if self.batches is None else table | {"batch": self.batches})

    @property
    def design(self) -> pd.DataFrame:
        """The number of samples for each condition (rows) and time (columns)."""
        counts = self.samples.groupby(["condition", "time"]).size().unstack(fill_value=0)
        return counts.loc[self.condition_names].sort_index(axis=1)

    @property
    def condition_names(self) -> list[str]:
        """The distinct conditions, in order of appearance."""
        return list(dict.fromkeys(self.conditions))

    def replace(self, **changes: Any) -> "TimeCourse":
        """A copy with some of the constructor's arguments changed."""
        kept = {name: getattr(self, name) for name in TimeCourse.__dataclass_fields__}
        return TimeCourse(**kept | changes)

    def take(self, genes: Any = slice(None), samples: Any = slice(None)) -> "TimeCourse":
        """The rows and columns at the given positions, or where a mask is true."""
        return self.replace(
            values=self.values[genes][:, samples],
            genes=self.genes[genes],
            times=self.times[samples],
            replicates=self.replicates[samples],
            conditions=self.conditions[samples],
            batches=None if self.batches is None else self.batches[samples],
        )

    def subset(
        self, genes: Iterable[object] | None = None, condition: object = None
    ) -> "TimeCourse":
        """The named genes, in the order given, and one condition or a list of them."""
        rows: Any = slice(None) if genes is None else self.rows_of(genes)
        if condition is None:
            return self.take(rows)
        wanted = [str(name) for name in np.atleast_1d(np.asarray(condition, object))]
        if absent := [name for name in wanted if name not in self.condition_names]:
            raise InputError(
                f"There is no condition {some_of(absent)}: "
                f"the data has {some_of(self.condition_names, 20)}."
            )
        return self.take(rows, np.isin(self.conditions, wanted))

    def rows_of(self, genes: Iterable[object]) -> Any:
        """The positions of the named genes, all of which must be here."""
        names = pd.Index([genes] if isinstance(genes, str) else genes, dtype=object).astype(str)
        rows = self.genes.get_indexer(names)
        if (rows < 0).any():
            raise InputError(
                f"The data lacks {(rows < 0).sum():,} of the {len(rows):,} genes needed: "
                f"{some_of(names[rows < 0])}. Its genes are named like {some_of(self.genes[:3])}."
            )
        return rows

    def to_pandas(self) -> pd.DataFrame:
        """Genes x samples, with the design as the levels of the columns. `read` takes it back."""
        columns = pd.MultiIndex.from_frame(self._sheet())
        return pd.DataFrame(self.values, self.genes, columns, copy=True)

    def to_anndata(self) -> Any:
        """Samples x genes, with the design in `obs`. `read` takes it back."""
        try:
            from anndata import AnnData
        except ImportError:
            raise InputError("This needs anndata: pip install 'sigssm[anndata]'.") from None
        samples = self._sheet().rename(lambda row: f"sample{row + 1}")
        return AnnData(self.values.T.copy(), samples, pd.DataFrame(index=self.genes))

    def _sheet(self) -> pd.DataFrame:
        return self.samples.assign(unit=self.time_unit) if self.time_unit else self.samples

    def write(self, path: PathLike) -> None:
        """Write the tab-separated `@time` format, with every digit kept."""
        header = {"@time": self.times, "@replicate": as_text(pd.Index(self.replicates))}
        if self.condition_names != [ONLY_CONDITION]:
            header["@condition"] = as_text(pd.Index(self.conditions))
        if self.batches is not None:
            header["@batch"] = as_text(pd.Index(self.batches))
        if self.time_unit:
            header["@unit"] = as_text(pd.Index([self.time_unit] * len(self.times)))
        blocks = pd.DataFrame(header).T, pd.DataFrame(self.values, as_text(self.genes))
        with replacing(path) as file:
            for block in blocks:
                block.to_csv(file, sep="\t", header=False, lineterminator="\n")

    def __repr__(self) -> str:
        replicates = self.samples.groupby(["condition", "time"]).size().max()
        conditions, times = len(self.condition_names), len(set(self.times))
        return (
            f"{type(self).__name__}({len(self.genes):,} genes x {len(self.times):,} samples: "
            f"{times} time{'s' * (times > 1)} from {self.times.min():g} to {self.times.max():g}, "
            f"{replicates} replicate{'s' * int(replicates > 1)}, "
            + f"{conditions} conditions, " * (conditions > 1)
            + f"{np.isnan(self.values).mean():.0%} missing)"
        )


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        if isinstance(values, pd.DataFrame):
            values = values.to_numpy(float, na_value=np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        return frozen(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers: {error}.") from None


def _labels(name: str, labels: Iterable[object], count: int) -> Labels:
    listed = (
        [str(label) for label in labels]
        if np.iterable(labels) and not isinstance(labels, str)
        else []
    )
    if len(listed) != count:
        raise InputError(f"{name} must be a list of {count} labels, but has {len(listed)}.")
    return frozen(listed, object)
