"""LS-means, and the differences, slices and contrasts among them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.errors import InputError, some_of
from sigssm.mixed.columns import position
from sigssm.mixed.design import independent
from sigssm.mixed.inference import Tester
from sigssm.mixed.study import Study


class Cells:
    """The LS-means of an effect: `rows` is levels of `by` x cells of the effect x full design."""

    def __init__(
        self, study: Study, effect: str | Sequence[str], by: str | Sequence[str] = ()
    ) -> None:
        self.design = study.design
        outer = self.design.factors_named(() if by is None else by)
        inner = [factor for factor in self.design.factors_named(effect) if factor not in outer]
        if not inner:
            raise InputError("The effect must have a factor that is not in `by`.")
        self.within = any(study.varies_within(factor.values) for factor in outer + inner)
        self.outer, self.inner, self.index = _index(outer), _index(inner), _index(outer + inner)
        self.rows = self.design.mean_rows(outer + inner).reshape(
            len(self.outer), len(self.inner), -1
        )

    def _t_tests(self, tester: Tester, rows: Floats) -> pd.DataFrame:
        rows, estimable = self.design.reduced(rows.reshape(-1, rows.shape[-1]))
        return tester.t_tests(rows, self.within, estimable)

    def lsmeans(self, tester: Tester) -> pd.DataFrame:
        return self._t_tests(tester, self.rows).set_axis(self.index)

    def differences(self, tester: Tester, control: Any) -> pd.DataFrame:
        base = 0 if control is None else position(self.inner, control)
        others = np.arange(len(self.inner)) != base
        rows = self.rows[:, others] - self.rows[:, [base]]
        table, size = self._t_tests(tester, rows), others.sum()
        families = [
            tester.dunnett(family[:, self.design.kept], table[number * size : (number + 1) * size])
            for number, family in enumerate(rows)
        ]
        table.insert(0, "control", [self.inner[base]] * len(table))
        table.insert(6, "p_adjusted", np.concatenate(families))
        return table.set_axis(self.index[np.tile(others, len(self.outer))])

    def deviations(self, tester: Tester) -> pd.DataFrame:
        table = self._t_tests(tester, self.rows - self.rows.mean(axis=1, keepdims=True))
        table.insert(5, "p_adjusted", (table["p"] * len(self.inner)).clip(upper=1))
        return table.set_axis(self.index)

    def slices(self, tester: Tester) -> pd.DataFrame:
        matrices = []
        for family in self.rows:
            rows, estimable = self.design.reduced(family)
            matrices.append(_independent_rows(rows[estimable][1:] - rows[estimable][:1]))
        return tester.f_tests(matrices, self.within).set_axis(self.outer)


def contrast(
    study: Study, tester: Tester, weights: Any, effect: str | Sequence[str] | None
) -> pd.Series:
    design = study.design
    if effect is None:
        rows = _weight_rows(weights, pd.Index(design.names))
        estimable = design.ignores_aliasing(rows)
        within = study.within_columns[rows.any(axis=0)].all()
    else:
        cells = Cells(study, effect)
        rows, each = design.reduced(_weight_rows(weights, cells.inner) @ cells.rows[0])
        estimable, within = each.all(), cells.within
    if not estimable or not len(rows := _independent_rows(rows)):
        raise InputError(
            "This contrast is not estimable: it is zero, or rests on an empty cell or on collinear "
            "terms."
        )
    test = tester.f_tests([rows], within).iloc[0].rename(None)
    return test if len(rows) > 1 else pd.concat([tester.t_tests(rows, within).iloc[0], test[:3]])


def _index(factors: Sequence[Any]) -> pd.Index:
    names = [each.columns[0] if len(each.columns) == 1 else each.name for each in factors]
    if len(factors) < 2:
        return pd.Index(factors[0].values.levels, name=names[0]) if factors else pd.Index(["all"])
    return pd.MultiIndex.from_product([factor.values.levels for factor in factors], names=names)


def _independent_rows(rows: Floats) -> Floats:
    rows = np.where(np.abs(rows) > 1e-12 * np.abs(rows).max(initial=0), rows, 0)
    return rows[independent(rows @ rows.T)]


def _weight_rows(weights: Any, labels: pd.Index) -> Floats:
    if isinstance(weights, str):
        weights = {weights: 1}
    if isinstance(weights, Mapping | pd.Series):
        by_place = {position(labels, label): weight for label, weight in weights.items()}
        weights = [[by_place.get(place, 0) for place in range(len(labels))]]
    elif np.iterable(weights) and any(isinstance(each, Mapping | str) for each in weights):
        return np.vstack([_weight_rows(each, labels) for each in weights])
    try:
        rows = np.atleast_2d(np.asarray(weights, float))
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.shape[1:] != (len(labels),) or not np.isfinite(rows).all():
        raise InputError(
            f"A contrast needs {len(labels)} finite weights, for {some_of(labels, 12)}."
        )
    return rows
