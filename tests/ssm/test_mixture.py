import numpy as np
import pytest

import sigssm
from sigssm import InputError
from sigssm.ssm.mixture import cluster_profiles


def test_two_modules_of_opposed_genes_give_four_clusters():
    rng = np.random.default_rng(0)
    shapes = 2 * rng.standard_normal((2, 6))
    truth = np.repeat(np.arange(4), [60, 50, 40, 30])
    levels = rng.normal(8, 2, (180, 1))
    values = (
        levels + np.tile(np.vstack([shapes, -shapes])[truth], 2) + rng.normal(0, 0.3, (180, 12))
    )
    values[rng.random(values.shape) < 0.03] = np.nan
    data = sigssm.TimeCourse(np.vstack([values, np.ones(12)]), [*range(6)] * 2)

    found = sigssm.fit(data, 2, restarts=1).cluster_check(data, 6)
    assert (found.clusters, found.k, len(found.table)) == (4, 2, 24)
    assert (found.genes["cluster"] == truth + 1).all()
    assert "suggests k = 2" in repr(found)


def test_noise_is_one_cluster_whatever_its_unit():
    values = np.random.default_rng(0).standard_normal((100, 5))
    found = [cluster_profiles(sigssm.TimeCourse(values * unit, range(5)), 3) for unit in (1, 1e-6)]
    assert [each.clusters for each in found] == [1, 1]
    assert np.allclose(*(np.diff(each.table["bic"]) for each in found))


def test_too_few_genes_are_refused():
    with pytest.raises(InputError, match="needs 10 genes"):
        cluster_profiles(sigssm.simulate(5, 1)[0])
