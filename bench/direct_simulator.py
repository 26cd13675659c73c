"""Time courses from random networks: linear ones, and ones with saturating kinetics.

The kinetics are in the manner of GeneNetWeaver, which made the DREAM4 data.
Proteins bind in modules by Hill kinetics, mRNA and protein follow Langevin equations, and the
mRNA is measured with microarray noise. Each series has its own perturbation from time 0 to 500.
"""

import numpy as np

import sigssm

TIMES = np.arange(0, 1001, 50)
WINDOW = (0, 500)
STEP = 2.5


def random_edges(rng, genes):
    """targets x regulators: a few hubs, many genes that regulate none, and some loops."""
    sources = max(6, round(genes * rng.uniform(0.25, 0.5)))
    reach = rng.permutation(np.arange(1, sources + 1) ** -rng.uniform(0.6, 1.1))
    edges = np.zeros((genes, genes), bool)
    while edges.sum() < min(0.17 * genes**2, 2 * genes):
        source, target = rng.choice(sources, p=reach / reach.sum()), rng.integers(genes)
        if source < target or (source > target and rng.random() < 0.15):
            edges[target, source] = True
            above = np.flatnonzero(edges[source])
            if len(above) and rng.random() < 0.25:
                edges[target, rng.choice(above)] = True
            np.fill_diagonal(edges, False)
    return edges


def bounded_normal(rng, mean, sd, low, high, size):
    draws = rng.normal(mean, sd, 20 * size + 100)
    return draws[(draws > low) & (draws < high)][:size]


class Kinetics:
    """Each gene's regulators form up to three modules, which enhance or silence it."""

    def __init__(self, rng, edges):
        genes = len(edges)
        target, self.source = np.nonzero(edges)
        count = len(target)
        module = 3 * target + rng.integers(np.minimum(edges.sum(axis=1), 3)[target])
        self.member = np.eye(3 * genes)[module].T
        first = np.isin(np.arange(count), np.unique(module, return_index=True)[1])
        self.activates = (first | (rng.random(count) < 0.7))[:, None]
        self.half = rng.uniform(0.01, 1, (count, 1))
        self.hill = bounded_normal(rng, 2, 2, 1, 10, count)[:, None]
        self.complex = rng.random((3 * genes, 1)) < 0.5
        self.opposed = self.member @ ~self.activates > 0

        effect = bounded_normal(rng, 0.625, 0.125, 0.25, 1, 3 * genes) * self.member.any(axis=1)
        effect = (effect * rng.choice([1, -1], 3 * genes, p=[0.6, 0.4])).reshape(genes, 3)
        up, down = effect.clip(min=0), effect.clip(max=0)
        low, middle = np.abs(rng.normal(0, 0.05, genes)), rng.uniform(0.35, 0.65, genes)
        self.basal = np.where(up.any(axis=1), np.where(down.any(axis=1), middle, low), 1)
        for part, span in (up, 1 - self.basal), (down, self.basal - low):
            part *= np.maximum(1, span / np.abs(part.sum(axis=1)).clip(0.01))[:, None]
        self.states = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
        self.rates = (self.basal[:, None] + (up + down) @ self.states.T).clip(0, 1)

    def production(self, protein, shift):
        bound = self.hill * np.log(protein[self.source].clip(1e-6) / self.half)
        active = np.exp(self.member @ (bound * self.activates))
        together = 1 + active + self.opposed * np.exp(self.member @ bound)
        apart = np.exp(self.member @ np.logaddexp(0, bound))
        on = (active / np.where(self.complex, together, apart)).reshape(len(protein), 1, 3, -1)
        chance = np.where(self.states[:, :, None], on, 1 - on).prod(axis=2)
        return (chance * (self.rates[:, :, None] + shift[:, None]).clip(0, 1)).sum(axis=1)


def kinetic(seed, genes=100, series=10):
    """A TimeCourse, and the true edges as a targets x regulators table."""
    rng = np.random.default_rng(seed)
    edges = random_edges(rng, genes)
    kinetics = Kinetics(rng, edges)
    decay = np.log(2) / bounded_normal(rng, 27.5, 7.5, 5, 50, 2 * genes).reshape(2, genes, 1)
    hit, raised = rng.random((2, genes, series)) < [[[1 / 3]], [[0.5]]]
    raised = np.where(np.abs(kinetics.basal - 0.5) < 0.25, raised.T, kinetics.basal < 0.5).T
    shift = hit * np.where(raised, 1, -1) * rng.uniform(0.4, 1, (genes, series))
    state, samples = np.full((2, genes, series), 0.5), []
    for time in np.arange(-600, TIMES[-1] + STEP, STEP):
        if time in TIMES:
            samples.append(state[0])
        made = kinetics.production(state[1], shift * (WINDOW[0] <= time < WINDOW[1]))
        gain, loss = decay * STEP * np.stack([made, state[0]]), decay * STEP * state
        state = np.abs(state + gain - loss + 0.05 * rng.normal(0, np.sqrt(gain + loss)))
    mrna = np.stack(samples, axis=2).reshape(genes, -1)
    values = mrna * rng.lognormal(0, np.sqrt(0.001 + 0.689 / (1 + mrna / 0.01)))
    replicates = np.repeat(np.arange(series), len(TIMES))
    return sigssm.TimeCourse(values / values.max(), np.tile(TIMES, series), replicates), edges


def linear(seed, genes, series, times, parents=1.5, noise=0.3, sources=None, kept=(0.1, 0.8)):
    """A stable x(t) = A x(t - 1) + N(0, 1), measured with `noise`, and A off its diagonal.

    Only the first `sources` genes regulate others; `kept` is the range of the diagonal.
    """
    rng, sources = np.random.default_rng(seed), sources or genes
    own = rng.uniform(*kept, (genes, 1))
    while True:
        weights = rng.normal(0, 0.4, (genes, sources))
        weights *= (rng.random(weights.shape) < parents / sources) * (1 - np.eye(genes, sources))
        if np.abs(np.linalg.eigvals(weights[:sources] + np.diag(own[:sources, 0]))).max() < 1:
            break
    state, states = np.zeros((genes, series)), []
    for _ in range(50 + times):
        state = own * state + weights @ state[:sources] + rng.normal(size=state.shape)
        states.append(state)
    values = np.stack(states[50:], axis=2).reshape(genes, -1)
    values += noise * rng.normal(size=values.shape)
    design = np.tile(np.arange(times), series), np.repeat(np.arange(series), times)
    return sigssm.TimeCourse(values, *design), weights
