"""Hard tables, odd formulas and wrong options."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigssm import ConvergenceWarning, InputError, mixed

approx = pytest.approx
COLUMNS = {"subject": "id", "time": "t"}


def test_unstructured_converges_on_thirteen_visits(study):
    frames = [study(450, range(13), missing=share) for share in (0, 0.03)]
    whole, gapped = (mixed.fit(f, "y ~ arm * C(t)", **COLUMNS, covariance="UN") for f in frames)
    values = frames[0]["y"].to_numpy().reshape(225, 2, 13)
    pooled = (np.cov(values[:, 0].T) + np.cov(values[:, 1].T)) / 2
    assert (whole.converged, gapped.converged) == (True, True)
    assert whole.covariance_matrix().to_numpy() == approx(pooled, abs=1e-4)
    assert gapped.covariance_matrix().to_numpy() == approx(pooled, abs=0.1)


def test_visits_never_seen_together_have_no_covariance(study):
    frame = study(60)
    frame = frame[frame["t"] != np.where(frame["id"] < 30, 0, 7)]
    fit = mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS, covariance="UN")
    assert fit.notes == ("Not estimable: UN(4,1).",)
    assert fit.covariance_estimates.isna().sum() == 1
    assert np.isnan(fit.covariance_matrix().loc[7, 0])
    assert fit.aic == approx(fit.minus2loglik + 2 * 9)
    assert fit.anova()["p"].between(0, 1).all()


@pytest.mark.parametrize(
    "labels", [["day 0", "day 1", "day 3", "day 10"], ["0min", "1min", "180s", "10 min"]]
)
def test_labels_give_real_times(study, labels):
    frame = study(times=(0, 1, 3, 10))
    labelled = frame.assign(t=np.tile(labels, 16)).sample(frac=1, random_state=0)
    fits = [mixed.fit(each, "y ~ arm * C(t)", **COLUMNS) for each in (frame, labelled)]
    assert [fit.name for fit in fits] == ["SP(POW)"] * 2
    assert fits[1].minus2loglik == approx(fits[0].minus2loglik)
    assert fits[1].lsmeans("t").index.tolist() == labels


def test_labels_without_times_are_never_ranked_for_a_spatial_structure(study):
    frame = study().assign(t=["before", "during", "after", "late"] * 16)
    with pytest.raises(InputError, match="needs real times"):
        mixed.fit(frame, "y ~ t", **COLUMNS, covariance="SP(POW)")
    assert "before, during, after, late" in mixed.fit(frame, "y ~ t", **COLUMNS).notes[0]


def test_an_empty_cell_is_reported(study):
    frame = study().query("arm != 'drug' or t != 7")
    fit = mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS)
    assert "rank deficient" in fit.notes[0]
    assert fit.anova()["num_df"].tolist() == [1, 3, 2]
    assert fit.lsmeans("arm")["note"].tolist() == ["", "not estimable"]
    with pytest.raises(InputError, match="not estimable"):
        fit.contrast({"drug": 1, "control": -1}, "arm")


@pytest.mark.core
@pytest.mark.parametrize(("options", "name"), [({"random": "1"}, "D(1,1)"), ({}, "SP(POW)")])
def test_a_boundary_is_reported_and_not_counted(study, options, name):
    frame = study()
    frame["y"] += 3 * np.tile([1, -1], 32) * np.cos(frame["id"])
    frame["y"] -= 0.9 * frame.groupby("id")["y"].transform("mean")
    fit = mixed.fit(frame, "y ~ arm", **COLUMNS, **options)
    assert fit.notes == (f"On its boundary: {name}.",)
    assert fit.aic == approx(fit.minus2loglik + 2)
    assert fit.anova()["den_df"].item() == approx(62)


@pytest.mark.parametrize(("origin", "unit"), [(2020, 1), (45000, 1), (0, 1e-6), (1.7e9, 86400)])
def test_lines_do_not_depend_on_the_origin_or_unit_of_time(study, origin, unit):
    frame = study()
    frame["y"] += np.cos(frame["id"]) * frame["t"] + 2 * np.sin(frame["id"] ** 2)
    frame["g"] = (frame["id"] % 3).astype(str)
    near, far = (
        mixed.fit(frame.assign(t=times), "y ~ g * t", **COLUMNS, random="t")
        for times in (frame["t"], origin + unit * frame["t"])
    )
    assert far.notes == near.notes == ()
    assert far.minus2loglik == approx(near.minus2loglik + 6 * np.log(unit))
    assert far.anova()[1:].to_numpy() == approx(near.anova()[1:].to_numpy(), rel=1e-3)
    assert far.lsmeans("g").to_numpy() == approx(near.lsmeans("g").to_numpy(), rel=1e-3)
    A = np.array([[1, -origin / unit], [0, 1 / unit]])  # takes a line to the other times
    line = ["Intercept", "t"]
    assert far.fixed_effects["estimate"][line].values == approx(
        A @ near.fixed_effects["estimate"][line], rel=1e-4
    )
    D = [fit.covariance_estimates.to_numpy()[[[0, 1], [1, 2]]] for fit in (near, far)]
    assert D[1] == approx(A @ D[0] @ A.T, rel=1e-3)
    errors = [fit.covariance_parameters["se"]["D(2,2)"] for fit in (near, far)]
    assert errors[1] * unit**2 == approx(errors[0], rel=1e-3)
    lines = [fit.random_effects["estimate"].to_numpy().reshape(-1, 2) for fit in (near, far)]
    assert lines[1] == approx(lines[0] @ A.T, rel=1e-3)


def test_a_parabola_in_calendar_years_keeps_its_square(study):
    frame = study()
    near, far = (
        mixed.fit(frame.assign(t=frame["t"] + origin), "y ~ t + I(t**2)", **COLUMNS)
        for origin in (0, 2020)
    )
    assert far.fixed_effects.values[-1] == approx(near.fixed_effects.values[-1], rel=1e-3)


def test_dates_are_days_and_an_index_may_hold_the_columns(study):
    frame = study()
    frame["t"] = frame["t"] ** 2 - frame["t"].min() ** 2
    dates = pd.Timestamp("2024-02-27") + pd.to_timedelta(frame["t"], "D")
    expected = mixed.fit(frame, "y ~ t", **COLUMNS).minus2loglik
    dated = [frame.assign(t=times) for times in (dates, dates.astype(str))]
    for other in (*dated, frame.set_index(["id", "t"]), frame.astype(object)):
        assert mixed.fit(other, "y ~ t", **COLUMNS).minus2loglik == approx(expected)


def test_subjects_with_times_of_their_own_get_the_structures_that_suit(study):
    frame = study()
    frame["t"] = frame["t"] + frame["id"] / 1000
    assert [*mixed.compare(frame, "y ~ t", **COLUMNS).index] == ["IND", "VC", "CS", "SP(POW)"]


def test_labels_that_two_subjects_share_are_noted(study):
    frame = study()
    fit = mixed.fit(frame.assign(id=frame["id"] // 2), "y ~ t", **COLUMNS, covariance="CS")
    assert "has two values at t" in fit.notes[0]


@pytest.mark.parametrize("option", ["time", "group", "weights"])
def test_values_in_place_of_a_column_name_are_refused(study, option):
    with pytest.raises(InputError, match="name of one column"):
        mixed.fit(study(), "y ~ t", **COLUMNS | {option: np.ones(3)})


def test_the_factor_compared_is_the_one_that_interacts_with_time(study):
    frame = study().assign(
        sex=lambda rows: rows["id"] % 4 < 2, arm=lambda rows: rows["id"] % 2 == 0
    )
    analysis = mixed.analyze(frame, "y ~ sex + arm * C(t)", **COLUMNS, covariance="CS")
    assert analysis.effect == "arm"


def test_a_search_that_is_cut_short_says_so(study):
    with pytest.warns(ConvergenceWarning):
        fit = mixed.fit(study(missing=0.2), "y ~ arm", **COLUMNS, covariance="TOEPH", max_iter=1)
    assert not fit.converged
    assert "Not to be relied on" in fit.summary()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 1.0}, {}, "no variation"),
        ({"y": np.nan}, {}, "No row"),
        ({"y": np.inf}, {}, "infinite"),
        ({"w": -1.0}, {"weights": "w"}, "negative weight"),
        ({"t": 0}, {"covariance": "AR(1)"}, "two values at t 0"),
        ({}, {"group": "t"}, "two levels"),
        ({}, {"covariance": "AR(2)"}, "must be one of"),
        ({}, {"method": "ml", "df": "kr"}, "With ml"),
        ({}, {"subject": "mouse"}, "no column 'mouse'"),
        ({}, {"subject": "arm", "covariance": "UN"}, "two values"),
    ],
)
def test_refusals(study, change, options, message):
    with pytest.raises(InputError, match=message):
        mixed.fit(study().assign(**change), "y ~ arm", **COLUMNS | options)


@pytest.mark.parametrize(
    "term",
    [
        "open('made', 'w')",
        "I(__import__('os').mkdir('made'))",
        "{t.to_csv('made')}",
        "np.save('made', t)",
        "I(np.log.__call__(t))",
        "C([x for x in t])",
        "I((lambda: t)())",
        "log(t[0])",
        "I(f'{t}')",
        "bs(*t)",
    ],
)
def test_a_formula_runs_no_code(study, term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for formula, random in ((f"y ~ {term}", None), (f"{term} ~ t", None), ("y ~ t", term)):
        with pytest.raises(InputError, match="cannot be read"):
            mixed.fit(study(), formula, **COLUMNS, random=random)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("term", ["I(9**9**9**9)", "I('a' * 10**12)", "log(t)", "C(t, Sum)"])
def test_expressions_without_a_value_are_refused(study, term):
    with pytest.raises(InputError):
        mixed.fit(study(), f"y ~ {term}", **COLUMNS)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ C(arm, contr.treatment('drug')) * poly(t, 3)",
        "y ~ C(arm, Treatment(reference='drug')) * bs(t, df=3)",
        "y ~ arm * (t + I(t**2) + np.sin(2 * np.pi * t / 24))",
        "log2(2**y) ~ factor(t) * I(arm == 'drug')",
    ],
)
def test_formulas_of_one_span_have_one_likelihood(study, formula):
    fits = [
        mixed.fit(study(), each, **COLUMNS, method="ml") for each in (formula, "y ~ arm * C(t)")
    ]
    assert fits[0].minus2loglik == approx(fits[1].minus2loglik)


ODD = [
    "log2 ratio",
    "class",
    "C",
    "np",
    "a:b",
    "1",
    "\N{MICRO SIGN}g",
    "_column0_",
    "exit()",
    "it's",
]
NAMES = st.sampled_from(ODD) | st.text(st.characters(exclude_characters="`"), min_size=1)


@settings(max_examples=20)
@given(st.lists(NAMES, min_size=4, max_size=4, unique=True))
def test_any_text_can_name_a_column(study, names):
    (y, arm, t, one), frame = names, study(6)[["y", "arm", "t", "id"]]
    fit = mixed.fit(
        frame.set_axis(names, axis=1), f"`{y}` ~ `{arm}` * C(`{t}`)", subject=one, time=t
    )
    assert fit.minus2loglik == mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS).minus2loglik
    assert fit.lsmeans(arm).index.tolist() == ["control", "drug"]


def test_a_file_as_a_spreadsheet_saves_it(study, tmp_path):
    frame = study(missing=0.1)
    saved = frame.rename(columns={"t": "\N{MICRO SIGN}s", "y": "a`b"})
    saved.to_csv(tmp_path / "t.csv", sep=";", decimal=",", na_rep="n/a", encoding="utf-8-sig")
    formula = "Q('a`b') ~ arm * C(\N{MICRO SIGN}s)"
    fit = mixed.fit(tmp_path / "t.csv", formula, subject="id", time="\N{MICRO SIGN}s")
    assert fit.minus2loglik == approx(mixed.fit(frame, "y ~ arm * C(t)", **COLUMNS).minus2loglik)


def test_a_huge_design_is_refused():
    frame = pd.DataFrame({"y": 0.0, "id": range(5000), "t": range(5000)})
    with pytest.raises(InputError, match="the limit is"):
        mixed.fit(frame, "y ~ C(t)", **COLUMNS)
