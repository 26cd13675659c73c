import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sigssm
from bench.preparing import noise, rate_after_filter
from sigssm import InputError, TimeCourse, prepare
from sigssm.data.changes import change_tests
from sigssm.data.filters import responding, serial_p
from sigssm.data.linear import f_test, indicators
from sigssm.data.scales import raw_kind, size_factors


def counts(seed=0, genes=400):
    rng = np.random.default_rng(seed)
    depth = np.geomspace(0.5, 2, 12)
    means = np.outer(rng.lognormal(4, 2, genes), depth)
    return TimeCourse(rng.poisson(means), np.tile(range(4), 3)), depth


def test_size_factors_find_the_depths_despite_induced_genes():
    data, depth = counts()
    values = data.values.copy()
    values[:10, 3] *= 50
    assert size_factors(values) == pytest.approx(depth, rel=0.03)
    values[np.arange(400), np.arange(400) % 12] = 0  # now every gene has a zero
    assert size_factors(values) == pytest.approx(depth, rel=0.05)


def test_counts_become_logs_and_each_step_reports():
    data, _ = counts()
    prepared = prepare(data, counts=True)
    scaled = data.values / size_factors(data.values)
    kept = (scaled >= 10).sum(axis=1) >= 3
    np.testing.assert_allclose(prepared.values, np.log2(scaled[kept] + 1))
    assert f"dropped {(~kept).sum()}" in prepared.notes[1]


def test_log_adds_a_pseudocount_only_to_abundances_with_zeros():
    assert prepare(TimeCourse([[0, 1, 255]], range(3)), log=True).values.tolist() == [[0, 1, 8]]
    ratios = prepare(TimeCourse([[0, 0.5, 4]], range(3)), log=True)
    np.testing.assert_array_equal(ratios.values, [[np.nan, -1, 2]])
    assert "1 that had no logarithm" in ratios.notes[0]


def test_raw_values_are_refused_until_the_user_insists():
    data = counts(genes=30)[0]
    for raw in (data, data.replace(values=data.values * 1.37 - 5)):
        for analyse in (sigssm.fit, sigssm.select, lambda raw, _: prepare(raw, genes=5)):
            with pytest.raises(InputError, match=r"look like raw.*--as-is"):
                analyse(raw, 1)
    assert sigssm.fit(prepare(data, as_is=True).subset(data.genes[:20]), 1, restarts=1).k == 1


@given(st.integers(0, 10**6), st.integers(3, 300), st.sampled_from([1, 30, 1e6]))
def test_no_false_alarm_on_centred_shifted_logged_or_growing_data(seed, genes, scale):
    rng = np.random.default_rng(seed)
    values = sigssm.simulate(genes, 2, seed=seed)[0].values
    growing = np.outer(rng.uniform(0.2, 2, genes), np.exp(np.arange(12)))
    logged = np.log2(rng.lognormal(5, 3, (genes, 12)))
    for each in (scale * values, scale * (values + 100), growing, logged):
        assert raw_kind(each) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": True}, "logs already"),
        ({"counts": True}, "not read counts"),
        ({"log": True, "as_is": True}, "cannot go with"),
        ({"remove_batches": True}, "no batches"),
        ({"genes": ["ACT1"]}, "None of the listed"),
        ({"genes": "some"}, "'responding'"),
        ({"relative_to": "mock"}, "not 'mock'"),
        ({"fold_change": 1000}, "None of the 50 genes"),
        ({"moderated": True}, "give --fold-change"),
        ({"pseudocount": 1}, "give --log"),
        ({"remove_batches": np.True_}, "no batches"),
        ({"max_missing": 11}, "from 0 to 1"),
    ],
)
def test_a_step_that_does_not_suit_the_data_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        prepare(noise(50), **options)


def test_listed_genes_match_across_case():
    assert list(prepare(noise(5), genes=["GENE4", "gene2 "]).genes) == ["gene2", "gene4"]


def test_eleven_percent_missing_allows_4_of_36():
    values = np.where(np.arange(36) < np.arange(7)[:, None], np.nan, 1)
    assert len(prepare(TimeCourse(values, range(36)), max_missing=0.11).genes) == 5


def test_batches_go_even_with_gaps_and_later_tests_stay_calibrated():
    clean = noise(4000, missing=0.1)
    shifts = np.random.default_rng(1).normal(0, 5, (4000, 3))[:, clean.replicates.astype(int) - 1]
    shifted = clean.replace(values=clean.values + shifts - shifts.mean(axis=1, keepdims=True))
    removed = prepare(shifted, remove_batches="replicate")
    np.testing.assert_allclose(removed.values, prepare(clean, remove_batches="replicate").values)
    assert list(removed.batches) == list(clean.replicates)
    p = f_test(removed.values, np.ones((18, 1)), indicators(removed.times), removed.batches).p
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_batches_that_coincide_with_the_design_take_none_of_its_effects():
    data = noise(20, conditions=2)
    for labels in (data.conditions, data.times):
        same = prepare(data, remove_batches=labels)
        np.testing.assert_allclose(same.values, data.values)
        assert "Removed no batch" in same.notes[0]
    nested = prepare(data, remove_batches=data.conditions + data.replicates)
    cells, series = (indicators(data.conditions, each) for each in (data.times, data.replicates))
    np.testing.assert_allclose(nested.values @ cells, data.values @ cells)
    assert np.ptp((nested.values @ series)[:, :3], axis=1) == pytest.approx(0)
    assert "were left in" in nested.notes[0]


@pytest.mark.parametrize("length", [6, 18])
def test_autocorrelation_p_values_are_calibrated(length):
    p = serial_p(noise(20_000, length, 1, missing=0.1).values)
    assert (p[~np.isnan(p)] < 0.05).mean() == pytest.approx(0.05, abs=0.006)


@pytest.mark.parametrize("replicates", [1, 3])
def test_responding_genes_are_found_in_any_order_of_samples(replicates):
    data = noise(2100, 12, replicates)
    wave = 3 * np.sin(data.times / 2) * (np.arange(2100) < 200)[:, None]
    data = data.replace(values=data.values + wave)
    kept = responding(data)[0]
    assert kept[:200].mean() > 0.95
    assert kept[200:].mean() < 0.07
    shuffled = data.take(samples=np.random.default_rng(0).permutation(len(data.times)))
    assert list(prepare(shuffled, genes="auto").genes) == list(data.genes[kept])
    assert len(prepare(data.take(np.s_[:2000]), genes="auto").genes) == 2000


def test_auto_falls_back_on_the_most_variable_genes():
    for data, cause in [(noise(2100), "Only"), (noise(2100, 4, 1), "needs replicates")]:
        prepared = prepare(data, genes="auto")
        assert set(prepared.genes) == set(data.genes[np.argsort(-data.values.var(axis=1))[:2000]])
        assert cause in prepared.notes[0]


@pytest.mark.parametrize("steps", [{"genes": "responding"}, {"relative_to": "start"}])
def test_preparing_does_not_bias_a_test_between_conditions(steps):
    assert rate_after_filter(8000, **steps) == pytest.approx(0.05, abs=0.015)


def test_changes_are_students_t_tests():
    data = noise(30, conditions=2)
    cube = data.values.reshape(30, 2, 3, 6)
    expected = {
        "zero": stats.ttest_1samp(cube, 0, axis=2),
        "start": stats.ttest_ind(cube[..., 1:], cube[..., :1], axis=2),
        "c0": stats.ttest_ind(cube[:, 1], cube[:, 0], axis=1),
    }
    for baseline, test in expected.items():
        p = test.pvalue.reshape(30, -1)
        np.testing.assert_allclose(change_tests(data, baseline, False)[1], p)
    passed = ((np.abs(cube.mean(axis=2)) > 1) & (expected["zero"].pvalue < 0.05)).any(axis=(1, 2))
    assert list(prepare(data, fold_change=2, against="zero").genes) == list(data.genes[passed])


@pytest.mark.parametrize("batches", [None, "replicate"])
def test_moderated_changes_are_calibrated(batches):
    p = change_tests(prepare(noise(4000), remove_batches=batches), "start", True)[1]
    assert stats.kstest(p[:, 0], "uniform").pvalue > 0.01


def test_ratios_to_the_start_and_to_a_control():
    data = TimeCourse([[1, 3, 5, 10, 20]], [0, 0, 5, 0, 5], conditions=[*"aaabb"])
    assert prepare(data, relative_to="start").values.tolist() == [[-1, 1, 3, 0, 10]]
    assert prepare(data, relative_to="a").values.tolist() == [[8, 15]]
    with pytest.raises(InputError, match="a has no sample at time 5"):
        prepare(data.take(samples=[0, 1, 3, 4]), relative_to="a")
