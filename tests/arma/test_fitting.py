import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize

import sigssm
from sigssm import InputError, TimeCourse, arma
from tests.oracles import arma as oracle

FULL = np.array([-0.15, 0.42, 0.91, 0.63, 0.30, -0.38, -0.52, -0.81, -0.12, 0.08, 0.66, 0.49, 0.55,
                 -0.10, -0.29, -0.64, -0.18, 0.21])  # fmt: skip
GAPS = np.where(np.isin(np.arange(18), [4, 11]), np.nan, FULL)


def course(values):
    """From genes x steps, or genes x replicates x steps."""
    values = np.asarray(values, float)
    flat = values.reshape(len(values), -1)
    return TimeCourse(flat, np.arange(flat.shape[1]) % values.shape[-1])


# From R 4.2.2's arima(method="ML"): the coefficients, mean, sigma2, loglik and aicc.
@pytest.mark.core
@pytest.mark.parametrize(
    ("series", "order", "expected"),
    [
        (FULL, (0, 0, 0), [0.058889, 0.227865, -12.229893, 29.2598]),
        (FULL, (1, 0, 0), [0.586588, 0.054955, 0.142431, -8.211680, 24.1376]),
        (FULL, (2, 0, 0), [0.932922, -0.513180, 0.050410, 0.102362, -5.572520, 22.2220]),
        (FULL, (0, 0, 1), [0.484186, 0.056190, 0.153409, -8.802631, 25.3195]),
        (FULL, (1, 0, 1), [0.472263, 0.251572, 0.053307, 0.130668, -7.496138, 26.0692]),
        (GAPS, (1, 0, 0), [0.559106, 0.047825, 0.157939, -8.398080, 24.7962]),
        (GAPS, (2, 0, 0), [1.036182, -0.624037, 0.056536, 0.088544, -4.965131, 21.5666]),
        (GAPS, (1, 0, 1), [0.437946, 0.347999, 0.052571, 0.135338, -7.548270, 26.7329]),
        (FULL, (1, 1, 0), [0.248250, 0.174159, -9.297574, 23.4523]),
        (GAPS, (1, 1, 0), [0.305804, 0.179255, -9.470202, 23.9404]),
    ],
)
def test_reference_fits(series, order, expected):
    table = arma.fit(course([series]), order, normalize=False).table
    estimates = table.filter(regex=r"^((ar|ma)\d|mean|sigma2)$").iloc[0]
    assert [*estimates, table["loglik"].item()] == pytest.approx(expected[:-1], abs=3e-6)
    assert table["aicc"].item() == pytest.approx(expected[-1], abs=1e-4)


def test_the_oracle_gives_the_reference_likelihoods():
    found = [oracle.loglik(series, [0.5, -0.3], [0.4], mean=0) for series in (FULL, GAPS)]
    assert found == pytest.approx([-8.89897830, -7.47189458], abs=1e-8)


@pytest.mark.core
@given(st.integers(0, 4), st.integers(0, 1), st.integers(0, 3), st.integers(1, 3), st.integers(0))
def test_likelihood_equals_the_dense_one(p, d, q, replicates, seed):
    series = oracle.simulate([0.6, -0.3], [0.4], (replicates, 30), seed) + 5
    series[np.random.default_rng(seed).random(series.shape) < 0.15] = np.nan
    result = arma.fit(course([series]), (p, d, q), normalize=False)
    row = result.table.iloc[0]
    dense = oracle.loglik(series, result.ar[0], result.ma[0], d, row.get("mean"), row["sigma2"])
    assert row["loglik"] == pytest.approx(dense, abs=1e-4 if row["boundary"] else 1e-8)


@pytest.mark.core
@pytest.mark.parametrize("order", [(8, 1, 0), (0, 0, 8), (4, 0, 4), (2, 0, 5)])
def test_the_largest_orders(order):
    series = oracle.simulate([0.5], [0.3], (40,))
    result = arma.fit(course([series]), order, normalize=False)
    dense = oracle.loglik(series, result.ar[0], result.ma[0], order[1])
    assert result.table["loglik"].item() == pytest.approx(dense, abs=1e-4)


def test_a_replicate_of_one_value_has_no_difference():
    series = np.full((3, 18), np.nan)
    series[0, 3], series[1], series[2, 9] = 1, GAPS, -1
    row = arma.fit(course([series]), (1, 1, 0), normalize=False).table.iloc[0]
    assert (row["n"], row["loglik"]) == (15, pytest.approx(-9.470202, abs=1e-6))


@pytest.mark.parametrize("order", [(2, 0, 0), (1, 0, 1), (0, 0, 2)])
def test_standard_errors_invert_the_full_hessian(order):
    series, p = oracle.simulate([0.5], [0.3], (2, 25), seed=3) + 2, order[0]
    series[0, [3, 4, 20]] = np.nan
    table = arma.fit(course([series]), order, normalize=False).table
    best = table.filter(regex=r"^((ar|ma)\d|mean|sigma2)$").to_numpy()[0]

    def cost(x):
        return -oracle.loglik(series, x[:p], x[p:2], 0, x[2], x[3])

    h = 1e-4 * np.eye(4)
    hessian = [
        [
            cost(best + a + b) - cost(best + a - b) - cost(best - a + b) + cost(best - a - b)
            for a in h
        ]
        for b in h
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-8)))
    assert table.filter(like="_se").to_numpy()[0] == pytest.approx(errors[:3], rel=1e-4)


def test_no_point_of_a_dense_search_is_higher():
    series = oracle.simulate([0.3], [-0.2], (4, 14), seed=5)
    found = arma.fit(course(series), (1, 0, 1), normalize=False).table["loglik"]
    for row, loglik in zip(series, found, strict=True):
        grid = [(-0.995, 0.995)] * 2
        costs = optimize.brute(
            lambda x, row=row: -oracle.loglik(row, x[:1], x[1:]), grid, Ns=11, full_output=True,
            finish=None,
        )[-1]  # fmt: skip
        assert loglik >= -costs.min()


@pytest.mark.parametrize("order", [(2, 0, 0), (1, 0, 1)])
def test_at_least_as_high_as_statsmodels_on_spellman(shared, order):
    from statsmodels.tsa.arima.model import ARIMA

    result = arma.fit(sigssm.read(shared / "data/spellman/alpha.tsv"), order)
    assert len(result.dropped) == 103
    assert result.table["converged"].all()
    assert not result.table.isna().any(axis=None)
    with warnings.catch_warnings(action="ignore"):
        theirs = [ARIMA(row, order=order).fit().llf for row in result.profiles.values[::400]]
    assert (result.table["loglik"][::400] >= np.array(theirs) - 1e-6).all()


def test_normalizing_changes_only_the_scale():
    plain, unit = (arma.fit(course([GAPS]), normalize=each).table for each in (False, True))
    norm = np.sqrt(np.nansum(GAPS**2))
    assert unit["loglik"].item() == pytest.approx(plain["loglik"].item() + 16 * np.log(norm))
    assert unit["mean"].item() == pytest.approx(plain["mean"].item() / norm)
    assert unit["ar2"].item() == pytest.approx(plain["ar2"].item())


def test_scale_sign_and_offset_change_no_coefficient():
    result = arma.fit(course([FULL, -1e-90 * FULL, 1e90 * FULL, 1e-6 * FULL + 12]), (1, 0, 1))
    assert np.ptp(np.hstack([result.ar, result.ma]), axis=0).max() < 1e-6


def test_period_and_damping():
    row = arma.fit(TimeCourse([FULL], 7 * np.arange(18))).table.iloc[0]
    damping = np.sqrt(-row["ar2"])
    assert row["damping"] == pytest.approx(damping)
    assert row["period"] == pytest.approx(7 * 2 * np.pi / np.arccos(row["ar1"] / 2 / damping))

    decays = arma.fit(course([oracle.simulate([-0.3, 0.4], [], (900,))])).table.iloc[0]
    assert (decays["period"], decays["damping"]) == (np.inf, pytest.approx(0.8, abs=0.04))

    # Poles at 0.95, and at 0.8 with a period of 6.
    ar = -np.convolve([1, -0.95], [1, -0.8, 0.64])[1:]
    mixed = arma.fit(course([oracle.simulate(ar, [], (900,))]), (3, 0, 0)).table.iloc[0]
    assert [mixed["period"], mixed["damping"]] == pytest.approx([6, 0.8], rel=0.05)


def test_auto_takes_the_least_aicc():
    truths = {"white noise": ([], []), "AR(2)": ([1, -0.6], []), "MA(1)": ([], [0.8])}
    data = course(np.vstack([oracle.simulate(*each, (20, 100)) for each in truths.values()]))
    result = arma.fit(data, "auto")
    assert (result.table["model"] == np.repeat(list(truths), 20)).mean() > 0.6
    for order in result.orders:
        alone = arma.fit(data, order).table
        assert (alone["aicc"] == result.aicc[str(order)]).all()
        assert (alone["aicc"] >= result.table["aicc"]).all()
        chosen = result.table[result.table["model"] == str(order)]
        pd.testing.assert_frame_equal(chosen[alone.columns], alone.loc[chosen.index])
        assert (chosen.drop(columns=alone.columns) == 0).all(axis=None)


def test_a_fit_on_the_boundary_is_flagged():
    overdifferenced = np.diff(np.random.default_rng(1).normal(size=19))
    row = arma.fit(course([overdifferenced]), (0, 0, 1)).table.iloc[0]
    assert (row["ma1"], row["boundary"], row["ma1_se"]) == (
        pytest.approx(-1, abs=1e-4),
        True,
        np.inf,
    )


def test_genes_that_cannot_be_fitted_get_their_reason():
    short, noisy = np.where(np.arange(18) < 5, FULL, np.nan), np.random.default_rng(1).random(18)
    values = {"good": FULL, "flat": [0.3] * 18, "zero": [0] * 18, "none": [np.nan] * 18,
              "short": short, "noisy": noisy}  # fmt: skip
    data = TimeCourse(list(values.values()), range(18), genes=values)
    result = arma.fit(data, runs_filter=0.05)
    assert list(result.genes) == ["good"]
    assert result.dropped == {
        "flat": "constant",
        "zero": "constant",
        "none": "no values",
        "short": "too short: AR(2) needs 6 values",
        "noisy": "runs test p > 0.05",
    }
    assert list(np.isfinite(arma.fit(data, "auto").aicc.loc["short"])) == [True] * 3 + [False] * 3
    with pytest.raises(InputError, match=r"short was not fitted \(too short"):
        result.neighbors("short")


def test_skipped_times_are_gaps_and_the_samples_may_come_in_any_order():
    kept = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(GAPS)))
    result = arma.fit(TimeCourse([GAPS[kept]], 10 + 2.5 * kept), normalize=False)
    assert (result.step, result.table["loglik"].item()) == (2.5, pytest.approx(-4.965131, abs=1e-6))


def test_uneven_times_need_a_step():
    data = TimeCourse([FULL], 10 * np.arange(18) + np.arange(18) % 3)
    with pytest.raises(InputError, match="equally spaced"):
        arma.fit(data)
    for step in 10, "index":
        assert arma.fit(data, step=step).ar[0] == pytest.approx([0.932922, -0.513180], abs=3e-6)


def test_doubling_times_need_replicates_or_a_step():
    times = [0, 10, 20, 40, 80, 160]
    with pytest.raises(InputError, match="too few of the times"):
        arma.fit(TimeCourse([FULL[:6]], times))
    assert arma.fit(TimeCourse([FULL[:6]], times), step="index").table["n"].item() == 6
    assert arma.fit(TimeCourse([FULL], times * 3)).table["n"].item() == 18


def test_shared_replicates_are_averaged():
    wobble = np.where(np.isnan(GAPS), 0, np.cos(np.arange(18)))
    data = course([[FULL + wobble, GAPS - wobble]]).replace(replicates=range(36))
    assert arma.fit(data, trajectory="shared").ar == pytest.approx(arma.fit(course([FULL])).ar)
    with pytest.raises(InputError, match="trajectory='shared'"):
        arma.fit(data)


@pytest.mark.core
def test_the_same_bits_wherever_the_jobs_run():
    data = course(oracle.simulate([0.5], [0.2], (60, 12)))
    alone = arma.fit(data, "auto", threads=1).table
    with ThreadPoolExecutor(2) as pool:
        assert alone.equals(arma.fit(data, "auto", executor=pool).table)
    assert alone.equals(arma.fit(data.take(slice(None, None, -1)), "auto", threads=3).table[::-1])


@pytest.mark.core
@given(
    arrays(float, (4, 14), elements=st.sampled_from([0, 1, -1, 1e-9, 30, np.nan])),
    st.sampled_from(["auto", (2, 0, 0), (2, 1, 1), (0, 1, 0), (3, 0, 2), (6, 0, 0)]),
)
def test_degenerate_profiles_give_no_nan(values, order):
    t = np.arange(14)
    exact = [t, (-1.0) ** t, np.sin(t), -(t**2), -(2.0**t), t == 5]
    result = arma.fit(course(np.vstack([values, exact])), order)
    assert len(result.genes) + len(result.dropped) == 10
    assert not result.table.isna().any(axis=None)
    assert np.isfinite(result.table[["loglik", "aicc", "sigma2", "damping"]]).all(axis=None)
    assert np.isfinite(result.features("martin")).all(axis=None)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (course([FULL]), {"order": 2}, r"\(p, d, q\)"),
        (course([FULL]), {"order": "best"}, r"\(p, d, q\)"),
        (course([FULL]), {"order": [(1, 0, 0), (2, 0)]}, r"\(p, d, q\)"),
        (course([FULL]), {"order": (1.5, 0, 0)}, "order's p"),
        (course([FULL]), {"order": (1, 2, 0)}, "order's d"),
        (course([FULL]), {"order": (5, 0, 5)}, r"p \+ q"),
        (course([FULL]), {"order": [(1, 0, 0), (1, 1, 0)]}, "same d"),
        (course([FULL]), {"runs_filter": 5}, "runs_filter"),
        (course([FULL]), {"alternative": "more"}, "alternative"),
        (course([FULL[:5]]), {}, "needs 6 values"),
        (course([FULL.reshape(9, 2)]), {}, "needs 3 times"),
        (course([FULL * np.nan]), {}, "no values"),
        (course([np.rint(1000 * FULL**2)]), {}, "raw counts"),
        (course([FULL]).replace(conditions=["a", "b"] * 9), {}, "several conditions"),
        (FULL, {}, "must be a TimeCourse"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        arma.fit(data, **options)
