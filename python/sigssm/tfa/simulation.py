"""Expression drawn from known activities, with a binding network that is partly false."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import number, random_seed, whole_number

GAMMA = 0.8  # a curve's correlation over the mean gap


class Truth(NamedTuple):
    activity: pd.DataFrame  # factors x times
    links: pd.DataFrame  # source, target and strength, which is 0 for a false link


def simulate(
    genes: int = 300,
    factors: int = 6,
    times: ArrayLike = range(20),
    replicates: int = 1,
    *,
    false_links: float = 0.2,
    noise: float = 0.16,
    missing: float = 0,
    seed: int = 0,
) -> tuple[TimeCourse, pd.DataFrame, Truth]:
    """A time course, a signed binding network and the truth behind them.

    Each gene is bound by one to three factors. A true link's strength has its weight's sign and a
    size from 0.5 to 1.5. `noise` is a variance; `false_links` and `missing` are shares.
    """
    random = np.random.default_rng(random_seed(seed))
    shape = whole_number("genes", genes, 1), whole_number("factors", factors, 1)
    times = np.unique([number("times", time, -np.inf) for time in np.ravel(times).tolist()])
    curves = random.standard_normal((factors, len(times)))
    for t, gap in enumerate(np.diff(times), 1):
        rho = GAMMA ** (gap * (len(times) - 1) / np.ptp(times))
        curves[:, t] = rho * curves[:, t - 1] + np.sqrt(1 - rho**2) * curves[:, t]

    drawn = np.arange(3) < random.integers(1, 4, (genes, 1))
    pairs = np.arange(genes)[:, None] * factors + random.integers(factors, size=(genes, 3))
    gene_of, factor_of = np.unravel_index(np.unique(pairs[drawn]), shape)
    weight = random.choice([-1.0, 1.0], len(gene_of), p=[0.3, 0.7])
    true = random.random(len(weight)) >= number("false_links", false_links, 0, 1)
    strength = weight * random.uniform(0.5, 1.5, len(weight)) * true

    values = np.zeros((genes, len(times)))
    np.add.at(values, gene_of, strength[:, None] * curves[factor_of])
    values = np.tile(values, whole_number("replicates", replicates, 1))
    values += np.sqrt(number("noise", noise)) * random.standard_normal(values.shape)
    values[random.random(values.shape) < number("missing", missing, 0, 1)] = np.nan
    data = TimeCourse(values, np.tile(times, replicates))
    names = pd.Index([f"TF{j + 1}" for j in range(factors)], name="factor")
    ends = pd.DataFrame({"source": names[factor_of], "target": data.genes[gene_of]})
    truth = Truth(pd.DataFrame(curves, names, times), ends.assign(strength=strength))
    return data, ends.assign(weight=weight), truth
