"""The state space model as one dense Gaussian over all states and all observed cells."""

import numpy as np
from scipy.linalg import block_diag


def _joint(model, data, samples):
    """For one path: its states' prior precision and mean, and the cells as y = Z x + noise."""
    k, steps = model.k, np.rint((data.times - model.grid.times[0]) / model.step).astype(int)
    size = steps[samples].max() + 1
    innovations = np.eye(size * k) - np.kron(np.eye(size, k=-1), model.F)
    weights = block_diag(np.linalg.inv(model.initial_cov), np.eye((size - 1) * k))
    mean = [np.linalg.matrix_power(model.F, step) @ model.initial_mean for step in range(size)]
    gene, sample = np.nonzero(~np.isnan(data.values) & samples)
    Z = np.zeros((len(gene), size, k))
    Z[np.arange(len(gene)), steps[sample]] = model.H[gene]
    cells = Z.reshape(len(gene), size * k), data.values[gene, sample] - model.mean[gene]
    return innovations, weights, np.concatenate(mean), *cells, model.r[gene], steps, steps[sample]


def _paths(model, data):
    if model.options.trajectory == "shared":
        return [np.ones(len(data.times), bool)]
    return [data.replicates == replicate for replicate in dict.fromkeys(data.replicates)]


def loglik(model, data):
    """From the cells' full covariance matrix."""
    total = 0.0
    for samples in _paths(model, data):
        innovations, weights, mean, Z, y, r, *_ = _joint(model, data, samples)
        effect = Z @ np.linalg.inv(innovations)
        cov, error = effect @ np.linalg.inv(weights) @ effect.T + np.diag(r), y - Z @ mean
        total -= (np.linalg.slogdet(2 * np.pi * cov)[1] + error @ np.linalg.solve(cov, error)) / 2
    return total


def states(model, data, given=lambda cell_steps, step: cell_steps >= 0):
    """Each sample's state mean and covariance, given the cells on the chosen steps."""
    k = model.k
    means, covs = np.empty((len(data.times), k)), np.empty((len(data.times), k, k))
    for samples in _paths(model, data):
        innovations, weights, _, Z, y, r, steps, cell_steps = _joint(model, data, samples)
        first = np.zeros(len(weights))
        first[:k] = model.initial_mean
        for sample in np.flatnonzero(samples):
            weighted = Z.T * given(cell_steps, steps[sample]) / r
            cov = np.linalg.inv(innovations.T @ weights @ innovations + weighted @ Z)
            mean = cov @ (innovations.T @ weights @ first + weighted @ y)
            own = slice(steps[sample] * k, (steps[sample] + 1) * k)
            means[sample], covs[sample] = mean[own], cov[own, own]
    return means, covs


def psi(model):
    """The whole gene x gene matrix, from its definition."""
    whitened = model.H / np.sqrt(model.r)[:, None]
    return whitened @ model.F @ np.linalg.pinv(whitened)
