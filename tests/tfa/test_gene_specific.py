import numpy as np
import pandas as pd
import pytest
import sigssm._core.tfa as core
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sigssm import tfa
from sigssm.tfa.specific import factor_sets
from tests.oracles import tfa as oracle

pytestmark = pytest.mark.core

LEAST_RATE, LEAST_NOISE = 1e-4, 1e-6  # the floors under the core's parameters


def posterior_at(layout, gamma, noise, rest):
    first = np.log([-np.log(gamma) - LEAST_RATE, noise - LEAST_NOISE])
    return core.specific_posterior(layout, factor_sets(layout.links), np.append(first, rest))


def test_reference_values():
    y, gamma, noise = np.array([[0.5, 1.2, np.nan, -0.4, -0.9, 0.1]]), 0.7, 0.09
    mu, d, w = [0.1, -0.2], [0.5, 0.4], [0.5, 0.2]
    found = posterior_at(oracle.layout(y, range(6), np.ones((1, 2))), gamma, noise, mu + d + w)
    assert_allclose(found["covariance"], [[0.5, 0.1], [0.1, 0.2]])
    assert found["loglik"] == pytest.approx(-5.8240074035, abs=1e-9)
    assert_allclose(found["score"], [2.639649, 1.520747], atol=1e-6)

    chain_rule = [gamma * (np.log(gamma) + LEAST_RATE), noise - LEAST_NOISE, 1, 2 * d[0]]
    slopes = found["gradient"][[0, 1, 2, 4]] / chain_rule / -2
    assert_allclose(slopes, [-1.444952, -0.167306, 0.595865, -0.374666], atol=1e-6)

    means = mu + np.outer(found["mean"][0, 1:3], found["slope"])
    sds = np.sqrt(np.outer(found["variance"][0, 1:3], found["slope"] ** 2) + found["rest"])
    assert_allclose(means, [[0.843879, 0.171939], [0.369010, -0.065495]], atol=1e-6)
    assert_allclose(sds, [[0.364827, 0.329051], [0.502289, 0.371582]], atol=1e-6)

    filled = oracle.layout(np.nan_to_num(y, nan=0.3), range(6), np.ones((1, 2)))
    assert posterior_at(filled, gamma, noise, mu + d + w)["loglik"] == pytest.approx(-6.324061)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), known=st.booleans())
def test_likelihood_and_gradient_equal_the_dense_ones(seed, known):
    random = np.random.default_rng(seed)
    Y, times, X, variances = oracle.awkward_problem(random, known)
    layout = oracle.layout(Y, times, X, variances)
    sets, q = factor_sets(layout.links), X.shape[1]

    def dense(parameters):
        (rate, noise), mu, d, w = np.split(parameters, [2, 2 + q, 2 + 2 * q])
        W = np.zeros((sets.genes, q))
        W[sets.gene_of, sets.factor_of] = w
        shared = mu, np.diag(d**2) + W.T @ W, np.exp(-LEAST_RATE - np.exp(rate))
        noises = LEAST_NOISE + np.exp(noise) + (variances if known else np.zeros(Y.shape))
        genes = zip(Y, X, noises, strict=True)
        loglik = sum(oracle.gene_loglik(y, times, x, *shared, r) for y, x, r in genes)
        return np.array([loglik, w @ w - 2 * loglik])

    parameters, direction = random.normal(0, 0.7, (2, 2 + 2 * q + len(sets)))
    found = core.specific_posterior(layout, sets, parameters)
    assert found["loglik"] == pytest.approx(dense(parameters)[0], rel=1e-8)
    slope = (dense(parameters + 1e-6 * direction) - dense(parameters - 1e-6 * direction)) / 2e-6
    assert found["gradient"] @ direction == pytest.approx(slope[1], rel=1e-5, abs=1e-5)


def test_results_equal_dense_algebra_in_the_users_units():
    data, binding, _ = tfa.simulate(40, 3, [0, 5, 15, 20, 45, 50], 2, missing=0.1)
    data, binding = data.replace(values=3 * data.values), binding.eval("weight = weight / 4")
    variances = np.random.default_rng(0).exponential(0.5, data.values.shape)
    result = tfa.gene_specific(data, binding, variances=variances)
    X = binding.pivot(index="target", columns="source", values="weight").fillna(0)
    shared = result.mean.to_numpy(), result.covariance.to_numpy(), result.gamma
    genes = {
        gene: (y, data.times / 5, X.loc[gene].to_numpy(), *shared, result.noise + known)
        for gene, y, known in zip(data.genes, data.values, variances, strict=True)
    }
    assert result.loglik == pytest.approx(sum(oracle.gene_loglik(*each) for each in genes.values()))

    means, sds = result.target_activity("TF2")
    scores = result.targets("TF2").set_index("target")["score"]
    for gene in means.index:
        mean, covariance = oracle.gene_posterior(*genes[gene])
        mean, V = mean[1], covariance[1, :, 1]
        assert_allclose(means.loc[gene], mean)
        assert_allclose(sds.loc[gene] ** 2, V.diagonal())
        changes = np.add.outer(V.diagonal(), V.diagonal()) - 2 * V + np.eye(len(V))
        assert scores[gene] == pytest.approx((np.subtract.outer(mean, mean) / changes**0.5).max())


def test_its_own_parameters_are_recovered_and_its_bars_cover():
    data, binding, truth = oracle.simulate_gene_specific(600, 6, np.arange(20), seed=0)
    result = tfa.gene_specific(data, binding)
    assert result.converged
    assert (result.gamma, result.noise) == pytest.approx((0.8, 0.1), abs=0.02)
    assert_allclose(np.diag(result.covariance), 0.5, atol=0.12)
    mean, sd = (
        pd.concat(dict(zip(result.factors, part, strict=True)))
        for part in zip(*map(result.target_activity, result.factors), strict=True)
    )
    errors = (mean - truth.loc[mean.index].to_numpy()) / sd
    assert np.mean(errors.abs() < 1.96) == pytest.approx(0.95, abs=0.015)


def test_factors_without_a_shared_target_are_uncorrelated():
    result = tfa.gene_specific(*tfa.simulate(60, 15)[:2])
    apart = result.shared_targets.to_numpy() == 0
    assert apart.any()
    assert (result.correlation.to_numpy()[apart] == 0).all()
    assert np.linalg.eigvalsh(result.covariance).min() > 0
