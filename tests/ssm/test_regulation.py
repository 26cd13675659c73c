import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigssm
from bench.differential import CHANGED, DESIGNS, K, rates, simulated
from sigssm import InputError
from sigssm.ssm.prediction import prediction_test
from sigssm.ssm.regulation import compare_regulation

P = ["p", "p_prediction", "p_rewired"]


def compared(control, case, **options):
    model = sigssm.fit(control, K, restarts=1, **options)
    return compare_regulation(model, control, case, resamples=30)


@pytest.fixture(scope="module")
def study():
    control, case = simulated(0, series=3, paths="one", missing=0.03)
    return sigssm.fit(control, K, restarts=1), control, case


@pytest.mark.parametrize(
    "design",
    [
        "10 times, 4 series",
        "shifted series",
        "one path, drifting series",
        "batches, removed",
    ],
)
def test_calibration_and_power(design):
    found = rates(6, **DESIGNS[design])
    assert max(found[name] for name in P) <= 0.07
    assert found["power of p_rewired"] >= 0.9
    assert found["power of p_prediction"] >= 0.5


def test_p_is_the_two_way_anovas_for_independent_samples():
    control, case = simulated(1, series=12, paths="one")
    a, b = (part.values.reshape(-1, 12, 10) for part in (control, case))
    gain = 6 * np.square(b.mean(axis=1) - a.mean(axis=1)).mean(axis=1)
    error = (a.var(axis=1, ddof=1) + b.var(axis=1, ddof=1)).mean(axis=1) / 2
    table = compared(control, case).table
    expected = stats.f.sf(gain / error, 10, 220)
    assert np.median(np.abs(table["p"] - expected)) < 0.05
    change = b.mean(axis=1) - a.mean(axis=1)
    np.testing.assert_allclose(table["time"], np.abs(change).argmax(axis=1))
    np.testing.assert_allclose(table["change"], change[range(len(a)), table["time"].astype(int)])


@pytest.mark.parametrize("each_series", [False, True])
def test_ratios_to_time_zero_are_not_all_flagged(each_series):
    parts = []
    for part in simulated(2, series=3, paths="one"):
        values = part.values.reshape(-1, 3, 10)
        start = values[:, :, :1] if each_series else values[:, :, :1].mean(axis=1, keepdims=True)
        parts.append(part.replace(values=(values - start).reshape(-1, 30).round(2)))
    table = compared(*parts).table
    assert (table[P][CHANGED:] <= 0.05).mean().max() < 0.09
    assert (table["q"][:CHANGED] < 0.05).mean() >= 0.9


@pytest.mark.parametrize("trajectory", ["replicate", "shared"])
def test_a_module_that_moves_takes_its_genes_along_without_rewiring(trajectory):
    control, case = simulated(3, series=3, paths="one")
    unchanged = slice(CHANGED, None)
    control, case = control.take(unchanged), case.take(unchanged)
    assert (compared(control, case, trajectory=trajectory).modules["q"] > 0.05).all()
    model = sigssm.fit(control, K, restarts=1, trajectory=trajectory)
    case = case.replace(values=case.values + np.outer(model.H[:, 1], 3 * (case.times == 6)))
    result = compare_regulation(model, control, case, resamples=30)
    assert (result.modules["q"] < 0.01).tolist() == [False, True, False]
    assert result.modules.loc[2, ["change", "time"]].tolist() == pytest.approx([3, 6], abs=0.2)
    assert (result.table["q"] < 0.05).sum() > 30
    assert (result.table["q_rewired"] < 0.05).sum() <= 2


def test_a_batch_that_is_confounded_with_the_condition():
    control, case = simulated(4, series=3, paths="one")
    case = case.replace(values=case.values + np.random.default_rng(0).normal(0, 2, (200, 1)))
    result = compared(control.replace(batches=["May"] * 30), case.replace(batches=["June"] * 30))
    assert (result.table[P][CHANGED:] <= 0.05).mean().max() < 0.09
    assert (result.table["q_rewired"][:CHANGED] < 0.05).all()
    assert "No batch holds both" in result.notes[0]


@pytest.mark.core
def test_errors_are_those_of_the_models_predictions(study):
    model, _, case = study
    test = prediction_test(model, case.replace(batches=case.replicates), resamples=10)
    errors = (case.values - model.predict(case).values).reshape(-1, 3, 10)
    np.testing.assert_allclose(
        test.errors, np.ma.masked_invalid(errors).mean(axis=1).filled(np.nan)
    )


@pytest.mark.core
def test_order_and_threads_do_not_matter(study):
    model, control, case = study
    table = sigssm.differential(*study, resamples=10, threads=1)
    backwards = (
        part.take(slice(None, None, -1), slice(None, None, -1)) for part in (control, case)
    )
    pd.testing.assert_frame_equal(table, sigssm.differential(model, *backwards, resamples=10))
    two = sigssm.differential(*study, resamples=10, threads=2)
    pd.testing.assert_frame_equal(table, two, check_exact=True)


@pytest.mark.parametrize("series", [1, 3])
def test_a_saved_model_does_not_overstate(series, tmp_path):
    flagged = []
    for seed in range(12):
        data, _ = sigssm.simulate(100, 3, range(8), series + 3, seed)
        old = data.replicates > "3"
        sigssm.fit(data.take(samples=old), 3, restarts=1).save(tmp_path / "model.npz")
        test = prediction_test(sigssm.load(tmp_path / "model.npz"), data.take(samples=~old))
        flagged.append(test.table["p_prediction"] <= 0.05)
    assert np.mean(flagged) <= 0.07


def test_a_saved_model_remembers_the_batches_that_were_removed(tmp_path):
    control, case = simulated(5, series=4, paths="one")
    batches = np.random.default_rng(0).permutation(40) % 20
    misfits = []
    for data in (control, sigssm.prepare(control, remove_batches=batches)):
        sigssm.fit(data, K, restarts=1).save(tmp_path / "model.npz")
        model = sigssm.load(tmp_path / "model.npz")
        misfits.append((prediction_test(model, case).table["p_prediction"][CHANGED:] < 0.05).mean())
    assert model.batches == 20
    assert max(misfits) <= 0.07


def test_genes_that_do_not_match(study):
    model, control, case = study
    table = sigssm.differential(model, control, case.take(slice(2, None)), resamples=10)
    assert "The case lacks 2 of the model's 200 genes: gene1, gene2." in table.attrs["notes"]
    assert (table[P][:2] == 1).all(axis=None)
    assert (table["q"][2:CHANGED] < 0.05).all()
    assert table.notna().all(axis=None)
    with pytest.raises(InputError, match=r"case lacks 200 of the model's 200 genes.*like x0"):
        sigssm.differential(model, control, case.replace(genes=[f"x{n}" for n in range(200)]))


def test_a_gene_that_is_silent_in_the_control_is_tested(study):
    _, control, case = study
    values = control.values.copy()
    values[50] = 0
    table = compared(control.replace(values=values), case).table
    assert table.loc["gene51", "q"] < 1e-3


def test_a_case_at_other_times(study):
    model, control, case = study
    result = compare_regulation(
        model, control, case.replace(times=np.where(case.times == 4, 4.5, case.times)), resamples=10
    )
    assert "not fitted to time 4.5" in result.notes[0]
    assert (result.table["q"][:CHANGED] < 0.05).all()
    result = compare_regulation(model, control, case.replace(times=case.times + 0.5))
    assert (result.table["p_prediction"] == 1).all()
    assert (result.table["q_rewired"][:CHANGED] < 0.05).mean() >= 0.9
    assert result.errors.empty
    assert "fitted to other times" in result.notes[-1]
    with pytest.raises(InputError, match="one unit"):
        sigssm.differential(model, control.replace(time_unit="h"), case.replace(time_unit="min"))


@pytest.mark.parametrize("start", [0, 5])
def test_a_case_that_outlasts_the_control_is_not_flagged_for_it(start):
    control, case = simulated(6, series=3, paths="one")
    result = compared(
        control.take(samples=control.times < 5), case.take(samples=case.times >= start)
    )
    assert (result.table[P][CHANGED:] <= 0.05).mean().max() < 0.09
    assert result.errors.columns.tolist() == list(range(start, 10))


def test_several_conditions_are_refused(study):
    model, control, case = study
    with pytest.raises(InputError, match="case has several conditions"):
        sigssm.differential(model, control, case.replace(conditions=case.replicates))


def test_influenza_against_mock(shared):
    lungs = sigssm.read(shared / "data/shoemaker/influenza_lung.tsv")
    mock = lungs.subset(condition="M")
    assert (compared(mock, lungs.subset(condition="C")).table["q"] < 0.05).sum() > 200
    one = mock.replicates == "1"
    table = compared(mock.take(samples=~one), mock.take(samples=one)).table
    assert (table[["q", "q_prediction", "q_rewired"]] < 0.05).mean().max() < 0.01


def test_one_fission_replicate_against_the_others(shared):
    counted = sigssm.prepare(sigssm.read(shared / "data/fission/counts.tsv.gz"), counts=True)
    wild = counted.subset(condition="wt")
    one = wild.replicates == "1"
    table = compared(wild.take(samples=~one), wild.take(samples=one)).table
    assert (table[["q", "q_prediction", "q_rewired"]] < 0.05).mean().max() < 0.01
