"""One target's exact posterior, by listing every set of inputs and using dense covariances."""

from itertools import product

import numpy as np

PRIOR_SQUARES = 1.5


def own_lags(y, starts):
    known = np.zeros(len(y))
    for t, value in enumerate(y):
        known[t] = value if not np.isnan(value) else 0 if starts[t] else known[t - 1]
    before = np.arange(len(y)) - ~starts
    return [known[before], known[before][before]]


def dense_model(batch, y, inputs, decay, linger, share):
    """y, the columns and the noise covariance, with each series' unknown start taken out."""
    keep, gain, spread = batch.steps[decay]
    series = np.cumsum(batch.starts)
    size = len(y)
    carry = np.linalg.inv(np.eye(size) - np.diag((keep * ~batch.starts)[1:], -1))
    lasting = np.linalg.inv(np.eye(size) - np.diag(linger[1:], -1))
    pushes = carry * spread @ lasting * np.sqrt(1 - linger**2)
    covariance = (1 - share) * pushes @ pushes.T + share * np.eye(size)
    columns = np.hstack([batch.covariates.T, carry * gain @ inputs.T])
    contrasts = []
    for each in np.unique(series):
        first, *later = np.flatnonzero((series == each) & ~np.isnan(y))
        contrasts += [np.eye(size)[t] - carry[t, first] * np.eye(size)[first] for t in later]
    contrasts = np.array(contrasts)
    return contrasts @ np.nan_to_num(y), contrasts @ columns, contrasts @ covariance @ contrasts.T


def posterior(batch, target):
    """Each input's probability and mean effect, and the probability of each setting."""
    y, regulators = batch.values[target], batch.edge_odds.shape[1]
    inputs = np.vstack([own_lags(y, batch.starts), batch.inputs[2:]])
    views = 2 + np.arange(batch.views * regulators).reshape(batch.views, regulators)
    odds = batch.odds.copy()
    odds[views] *= batch.edge_odds[target]
    groups = [*views.T, *([f] for f in range(len(inputs)) if f not in views)]
    series = np.cumsum(batch.starts)
    later = np.concatenate([y[(series == each) & ~np.isnan(y)][1:] for each in np.unique(series)])
    flat = np.full(len(batch.covariates), (1 + later @ later) / len(later))
    sizes = [len(batch.steps), len(batch.lingers), len(batch.shares)]
    weights, values = [], []
    for setting in np.ndindex(*sizes):
        decay, linger, share = setting[0], batch.lingers[setting[1]], batch.shares[setting[2]]
        z, columns, noise = dense_model(batch, y, inputs, decay, linger, share)
        which = np.concatenate([np.eye(size)[i] for size, i in zip(sizes, setting, strict=True)])
        for chosen in product(*([None, *(f for f in group if odds[f])] for group in groups)):
            on = np.isin(np.arange(len(inputs)), [f for f in chosen if f is not None])
            variances = np.r_[flat, on / batch.precision]
            covariance = noise + columns * variances @ columns.T
            solved = np.linalg.solve(covariance, z)
            weights.append(
                np.log(odds[on]).sum()
                + which @ np.log(batch.setting_prior)
                - np.linalg.slogdet(covariance)[1] / 2
                - (len(z) + 1) / 2 * np.log(PRIOR_SQUARES + z @ solved)
            )
            values.append(np.r_[on, (variances * (solved @ columns))[len(flat) :], which])
    weights = np.exp(weights - np.max(weights))
    return np.split(weights @ values / weights.sum(), [len(inputs), 2 * len(inputs)])
