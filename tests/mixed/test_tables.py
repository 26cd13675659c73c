"""Comparisons of structures, LS-means and power."""

import numpy as np
import pytest
from scipy import stats

from sigssm import InputError, mixed

approx = pytest.approx
COLUMNS = {"subject": "id", "time": "t"}


@pytest.mark.core
def test_compare_agrees_with_single_fits_and_goes_on_after_a_failure(study):
    frame = study(8, range(4))
    table = mixed.compare(frame, "y ~ arm * C(t)", **COLUMNS, group="arm")
    assert table.loc["UN by arm", "note"].startswith("Not fitted: UN needs more subjects")
    assert (table["minus2loglik"].notna() | table["note"].str.startswith("Not fitted")).all()
    plain, rich = (
        mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS, covariance=name) for name in ("CS", "CSH")
    )
    row, chi2 = table.loc["CSH"], plain.minus2loglik - rich.minus2loglik
    assert row[["aic", "aicc", "bic"]].tolist() == approx([rich.aic, rich.aicc, rich.bic])
    assert (row["against"], row["df"], row["p"]) == ("CS", 3, approx(stats.chi2.sf(chi2, 3)))


def test_differences_are_dunnetts(study):
    frame = study(24, times=[0]).assign(arm=list("abcd") * 6)
    frame["y"] += 1.5 * (frame["arm"] == "c")
    table = mixed.fit(frame, "y ~ arm", subject="id", covariance="IND").differences("arm", "b")
    a, b, c, d = (values for _, values in frame.groupby("arm")["y"])
    theirs = stats.dunnett(a, c, d, control=b, random_state=0)
    assert table["t"].to_numpy() == approx(theirs.statistic)
    assert table["p_adjusted"].to_numpy() == approx(theirs.pvalue, abs=1e-3)


def test_a_slice_under_un_is_a_t_test(study):
    frame = study()
    table = mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS, covariance="UN").slices("arm", "t")
    values = frame["y"].to_numpy().reshape(8, 2, 4)
    assert table["p"].to_numpy() == approx(stats.ttest_ind(values[:, 0], values[:, 1]).pvalue, 1e-3)


@pytest.mark.parametrize(("effect", "term"), [("condition", 0), ("time", 1), ("interaction", 2)])
def test_a_pilots_noncentrality_is_its_own_test(study, effect, term):
    fit = mixed.fit(study(), "y ~ arm * C(t)", **COLUMNS, covariance="CSH", group="arm")
    row = mixed.power(fit, times=4, effect=effect).iloc[0]
    test = fit.anova("between-within").iloc[term]
    assert row["noncentrality"] == approx(test["F"] * test["num_df"])
    assert row["den_df"] == test["den_df"]


def test_spread_times_beat_the_first_ones_under_serial_correlation():
    assumed = {"times": [4, 16], "subjects": 10, "covariance": "AR(1)", "rho": 0.7}
    first, spread = (
        mixed.power([0, 1], **assumed, spacing=s)["power"] for s in ("first", "spread")
    )
    assert spread[0] > first[0]
    assert spread[1] == first[1]
    with pytest.raises(InputError, match="not positive definite"):
        mixed.power([0, 1], times=5, subjects=4, rho=-0.5)


def test_fitted_correlation_allows_for_the_fitted_mean(study):
    fit = mixed.fit(study(12, range(4)), "y ~ arm * C(t)", **COLUMNS, covariance="UN")
    table = fit.correlation_by_lag()
    assert table["lag"].tolist() == [1, 2, 3]
    assert table["observed"].to_numpy() == approx(table["fitted"].to_numpy(), abs=1e-4)


def test_classical_anova_agrees_with_compound_symmetry(study):
    frame = study()
    tables = mixed.analyze(frame, "y ~ arm * C(t)", **COLUMNS, covariance=["CS"]).tables
    assert tables["split_plot"]["F"].to_numpy() == approx(tables["tests"]["F"].to_numpy(), 1e-4)
    means = frame["y"].to_numpy().reshape(8, 2, 4).mean(axis=2)
    assert tables["split_plot"].loc["arm", "p"] == approx(stats.ttest_ind(*means.T).pvalue)
    assert np.all(np.diff(tables["means"]["minus2loglik"]) < 0)


def test_a_pilots_imbalance_in_a_covariate_is_no_effect(study):
    frame = study()
    frame["x"] = frame["id"] % 2 + np.cos(frame["id"])
    tables = [
        mixed.power(mixed.fit(frame, f"I(y + {slope} * x) ~ x + arm * C(t)", **COLUMNS))
        for slope in (0, 5)
    ]
    assert tables[0]["power"].to_numpy() == approx(tables[1]["power"].to_numpy())
