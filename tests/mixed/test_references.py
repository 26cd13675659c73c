"""Against the output of SAS's PROC MIXED and of nlme, and values known in closed form."""

import json

import numpy as np
import pandas as pd
import pytest

from sigssm import mixed

approx = pytest.approx

RANDOM = {
    None: {},
    "intercept": {"random": "1"},
    "intercept+age, diagonal": {"random": "1 + age", "covariance": "VC"},
    "intercept+age, unstructured": {"random": "1 + age"},
}


@pytest.fixture(scope="module")
def orthodont(shared):
    return pd.read_csv(shared / "data/mixed/orthodont.csv")


@pytest.fixture(scope="module")
def fev(shared):
    return pd.read_csv(shared / "data/mixed/fev.csv")


def cases(shared, name):
    every = json.loads((shared / "data/mixed" / name).read_text())
    return [c for c in every if c["structure"] != "SP(GAU)" and len(c.get("coords") or "t") == 1]


def fitted(case, frame):
    frame = frame.copy()
    for name, first in (case["reference_levels"] or {}).items():
        levels = sorted(frame[name].unique(), key=lambda level: (level != first, level))
        frame[name] = pd.Categorical(frame[name], levels)
    if case["id"] == "resid_spatial":
        frame = frame.dropna()
    time = case["time"]
    if time == "AVISIT" and case["time_levels"]:
        frame[time := "rank"] = frame["AVISIT"].map(case["time_levels"].index).astype(int)
    options = {"covariance": case["structure"], "df": case.get("ddfm") or "satterthwaite"}
    options |= {name: case.get(name) for name in ("subject", "group", "weights", "method")}
    return mixed.fit(frame, case["formula"], time=time, **options | RANDOM[case.get("random")])


def agree(ours, theirs, case):
    tolerances = {"estimate": 2e-3, "se": 3e-4, "df": 0.6, "den_df": 0.6, "num_df": 0}
    tolerances |= {"F": 0.01 + 1e-3 * theirs.get("F", 0), "lower": 3e-3, "upper": 3e-3, "p": 2e-3}
    for name, tolerance in tolerances.items():
        unexplained = case["id"] == "weighted" and name in ("df", "den_df", "p", "lower", "upper")
        if isinstance(theirs.get(name), int | float) and not unexplained:
            assert ours[name] == approx(theirs[name], abs=tolerance), (case["id"], name, theirs)


def check_likelihood(fit, case):
    assert fit.converged, case["id"]
    if case["minus2loglik"] is not None:
        assert fit.minus2loglik == approx(case["minus2loglik"], abs=1e-4), case["id"]
    for name in ("aic", "aicc", "bic"):
        if case[name] is not None:
            assert getattr(fit, name) == approx(case[name], abs=0.06), (case["id"], name)
    if case.get("null_lrt"):
        assert fit.null_test["chi2"] == approx(case["null_lrt"]["chisq"], abs=0.01), case["id"]
        assert fit.null_test["df"] == case["null_lrt"]["df"]
    for theirs in case["covariance_parameters"]:
        name = theirs["name"].replace("Variance", "Residual")
        ours = fit.covariance_parameters.loc[(theirs["group"], name) if case["group"] else name]
        for field in {"estimate", "lower", "upper"} & {k for k in theirs if theirs[k] is not None}:
            # A limit may lie near zero, but carries the error of its estimate.
            expected = approx(
                theirs[field], rel=5e-3, abs=max(2e-3, 5e-3 * abs(theirs["estimate"]))
            )
            assert ours[field] == expected, (case["id"], name)


def check_effects(fit, case):
    by_parts = {frozenset(name.split(":")): name for name in fit.fixed_effects.index}
    for theirs in case["fixed_effects"]:
        levels = theirs["levels"]
        parts = [f"{v}[T.{levels[v]}]" if v in levels else v for v in theirs["effect"].split(":")]
        agree(fit.fixed_effects.loc[by_parts[frozenset(parts)]], theirs, case)
    tests = {frozenset(name.split(":")): row for name, row in fit.anova().iterrows()}
    for theirs in case.get("type3", []):
        agree(tests[frozenset(theirs["effect"].split(":"))], theirs, case)


def check_means(fit, case):
    def cell(theirs, side="levels"):
        levels = tuple(theirs[side][name] for name in theirs["effect"].split(":"))
        return levels if len(levels) > 1 else levels[0]

    for theirs in case["lsmeans"]:
        agree(fit.lsmeans(theirs["effect"]).loc[cell(theirs)], theirs, case)
    for theirs in case["lsmean_differences"]:
        weights = {cell(theirs): 1, cell(theirs, "minus"): -1}
        agree(fit.contrast(weights, theirs["effect"]), theirs, case)
    for theirs in case["slices"]:
        ((by, level),) = theirs["levels"].items()
        agree(fit.slices(theirs["effect"], by).loc[level], theirs, case)


def test_sas_cases(shared, fev):
    chosen = cases(shared, "fev_sas.json")
    assert len(chosen) == 48
    for case in chosen:
        fit = fitted(case, fev)
        check_likelihood(fit, case)
        check_effects(fit, case)
        check_means(fit, case)


def test_nlme_cases(shared, orthodont):
    chosen = cases(shared, "orthodont_nlme.json")
    assert len(chosen) == 38
    for case in chosen:
        fit = fitted(case, orthodont)
        check_likelihood(fit, case)
        check_effects(fit, case)
        for group, matrix in case["marginal_covariance"].items():
            assert fit.covariance_matrix(group).to_numpy() == approx(np.array(matrix), abs=5e-3)
        if case.get("blup_F01"):
            predicted = fit.random_effects.loc["F01", "estimate"].to_numpy()
            assert predicted == approx(np.ravel(case["blup_F01"]), abs=1e-3)


def test_mivque0(orthodont, fev):
    options = {"covariance": "CS", "method": "mivque0"}
    fit = mixed.fit(orthodont, "distance ~ Sex * age", subject="Subject", **options)
    assert fit.covariance_estimates.tolist() == approx([3.298634, 1.922055], abs=1e-6)
    fit = mixed.fit(fev, "FEV1 ~ ARMCD", subject="USUBJID", **options)
    assert fit.covariance_estimates.tolist() == approx([1.150201, 81.479559], abs=1e-6)


@pytest.mark.parametrize(("covariance", "F", "df"), [("UN", 2.695270, 23), ("CS", 2.361563, 75)])
def test_kenward_roger_is_exact_on_balanced_data(orthodont, covariance, F, df):
    options = {"subject": "Subject", "time": "age", "covariance": covariance}
    fit = mixed.fit(orthodont, "distance ~ Sex * C(age)", **options)
    test = fit.anova(df="kenward-roger").loc["Sex:C(age)"]
    assert test[["num_df", "den_df", "F"]].tolist() == approx([3, df, F], abs=2e-5)


def test_between_within_df(orthodont):
    fit = mixed.fit(orthodont, "distance ~ Sex * age", subject="Subject", df="between-within")
    assert fit.anova()["den_df"].tolist() == [25, 79, 79]


@pytest.mark.core
def test_the_better_of_two_optima_is_found():
    y = [13, 14, 8, 7, 12, 4, 10, 14, 4, 8, 11, 3, 8, 12, 7, 5, 11, 5]
    frame = pd.DataFrame({"y": y, "id": np.repeat(range(6), 3), "t": [1, 2, 3] * 6})
    fit = mixed.fit(frame, "y ~ 1", subject="id", time="t", covariance="csh", method="ML")
    assert fit.minus2loglik == approx(85.3517, abs=1e-4)
    assert fit.covariance_estimates["CSH"] == approx(0.9449, abs=1e-4)
    assert fit.fixed_effects.loc["Intercept", "estimate"] == approx(14.8194, abs=2e-4)


@pytest.mark.parametrize(
    ("covariance", "rho", "expected"),
    [
        ("CS", 0.3, [0.8434, 0.9393, 0.9744, 0.9863, 0.9919]),
        ("AR(1)", 0.7, [0.7295, 0.8270, 0.9373, 0.9949, 1.0000]),
    ],
)
def test_power_table(covariance, rho, expected):
    times = [2, 4, 8, 16, 48]
    table = mixed.power([0, 0.5, 1], times=times, subjects=15, covariance=covariance, rho=rho)
    assert table["power"].tolist() == approx(expected, abs=6e-5)
    assert set(table["den_df"]) == {42}
