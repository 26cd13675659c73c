"""The models of transcription factor activity in dense algebra, one step at a time."""

import numpy as np
import pandas as pd
from scipy import linalg, stats

import sigssm
from sigssm.arrays import frozen
from sigssm.tfa.layout import Layout, Links


def layout(Y, times, X, variances=None):
    """Dense tables as the core takes them, with nothing scaled."""
    distinct, time_of = np.unique(times, return_inverse=True)
    links = Links.of(X.shape, *np.nonzero(X), X[X != 0])
    samples = frozen(time_of, np.intc), frozen(0 * time_of, np.intc)
    return Layout(links, frozen(Y), variances, *samples, frozen(np.diff(distinct, prepend=0)))


def awkward_problem(random, known):
    """For `layout`: uneven times in any order, unequal replicates, gaps and signed weights."""
    genes, factors, count = random.integers([3, 1, 3], [11, 4, 10])
    times = random.uniform(0.2, 2, count).cumsum().repeat(random.integers(1, 3, count))
    Y = random.normal(size=(genes, len(times)))
    Y[:, 1:][random.random(Y[:, 1:].shape) < 0.2] = np.nan
    linked = random.random((genes, factors)) < 0.4
    linked[np.arange(genes), np.arange(genes) % factors] = True
    X = linked * random.choice([-1, 0.5, 1, 2], linked.shape)
    return Y, random.permutation(times), X, random.exponential(0.3, Y.shape) if known else None


def ar1(gamma, times):
    return gamma ** np.abs(np.subtract.outer(times, times))


def gene_loglik(y, times, x, mu, Sigma, gamma, noise):
    """`noise` may be one variance for each sample."""
    seen = ~np.isnan(y)
    covariance = x @ Sigma @ x * ar1(gamma, times) + noise * np.eye(len(y))
    return stats.multivariate_normal.logpdf(y[seen] - x @ mu, cov=covariance[seen][:, seen])


def gene_posterior(y, times, x, mu, Sigma, gamma, noise):
    """The mean, factors x times, and the covariance of all of one gene's activities."""
    seen = ~np.isnan(y)
    distinct, time_of = np.unique(times, return_inverse=True)
    prior = np.kron(Sigma, ar1(gamma, distinct))
    design = np.kron(x, np.eye(len(distinct))[time_of])[seen]
    errors = (noise * np.eye(len(y)))[seen][:, seen]
    gain = linalg.solve(design @ prior @ design.T + errors, design @ prior).T
    mean = mu[:, None] + (gain @ (y[seen] - x @ mu)).reshape(len(x), -1)
    return mean, (prior - gain @ design @ prior).reshape(2 * mean.shape)


def simulate_gene_specific(genes, factors, times, seed, gamma=0.8, noise=0.1, flat=0.0):
    """Data, binding and each link's activity. A share `flat` of the genes never changes."""
    random = np.random.default_rng(seed)
    binding = sigssm.tfa.simulate(genes, factors, seed=seed)[1]
    gene_of, names = pd.factorize(binding["target"])
    root = linalg.cholesky(0.5 * ar1(gamma, times))
    activity = random.standard_normal((len(binding), len(times))) @ root
    activity[gene_of < flat * genes] = 0
    values = np.sqrt(noise) * random.standard_normal((genes, len(times)))
    np.add.at(values, gene_of, binding[["weight"]].to_numpy() * activity)
    truth = pd.DataFrame(activity, pd.MultiIndex.from_frame(binding[["source", "target"]]))
    return sigssm.TimeCourse(values, times, genes=names), binding, truth


def variational_step(Y, times, X, b, b_variance, gammas, noise, spread, level=None):
    """Updates q(c) and then q(b). Returns c, its variances, b, its variances and the bound.

    `noise` is genes x samples. `level` holds the means of q(level), if there are levels.
    """
    distinct, time_of = np.unique(times, return_inverse=True)
    q, T = X.shape[1], len(distinct)
    prior = linalg.block_diag(*(ar1(gamma, distinct) for gamma in gammas))
    cells = np.argwhere(~np.isnan(Y))
    Y = Y if level is None else Y - level[:, None]
    precision, pull = linalg.inv(prior), np.zeros(q * T)
    for n, s in cells:
        at = np.arange(q) * T + time_of[s]
        moments = np.outer(b[n], b[n]) + np.diag(b_variance[n])
        precision[np.ix_(at, at)] += np.outer(X[n], X[n]) * moments / noise[n, s]
        pull[at] += X[n] * b[n] * Y[n, s] / noise[n, s]
    V = linalg.inv(precision)
    c = V @ pull
    bound = -divergence(c, V, prior)

    b, b_variance = np.zeros(X.shape), np.zeros(X.shape)
    for n, x in enumerate(X):
        own, samples = np.flatnonzero(x), cells[cells[:, 0] == n, 1]
        y, r, x = Y[n, samples], noise[n, samples], x[own]
        at = own * T + time_of[samples, None]
        moments = [np.outer(x, x) * (V + np.outer(c, c))[np.ix_(each, each)] for each in at]
        covariance = linalg.inv(np.eye(len(x)) / spread + np.tensordot(1 / r, moments, 1))
        b[n, own] = mean = covariance @ (x * (y / r @ c[at]))
        b_variance[n, own] = covariance.diagonal()
        squares = y**2 - 2 * y * (c[at] @ (x * mean))
        squares += np.tensordot(moments, covariance + np.outer(mean, mean))
        if level is not None:
            squares += (u := 1 / (1 + np.sum(1 / r)))
            bound -= divergence(level[[n]], np.array([[u]]), np.eye(1))
        bound -= np.sum(np.log(2 * np.pi * r) + squares / r) / 2
        bound -= divergence(mean, covariance, spread * np.eye(len(x)))
    return c.reshape(q, T), V.diagonal().reshape(q, T), b, b_variance, bound


def divergence(mean, covariance, prior):
    """Of N(mean, covariance) from N(0, prior)."""
    ratio = linalg.solve(prior, covariance)
    distance = mean @ linalg.solve(prior, mean)
    return (np.trace(ratio) + distance - len(mean) - np.linalg.slogdet(ratio)[1]) / 2


def shape_errors(result, truth):
    """Each activity's error in standard errors, once the true curve has its level and scale."""
    errors = []
    for factor, curve in result.activity.iterrows():
        true = truth.loc[factor].to_numpy()
        matched = np.polyval(np.polyfit(true, curve, 1), true)
        errors += list((curve - matched) / result.activity_sd.loc[factor])
    return np.array(errors)
