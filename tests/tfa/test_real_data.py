import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sigssm
from sigssm import tfa

ACE2_TARGETS = {"YER124C", "YGL028C", "YLR286C", "YHR143W"}  # the best four in chipDyno's paper


@pytest.fixture(scope="module")
def cell_cycle(shared):
    data = sigssm.read(shared / "data/spellman/cdc15.tsv")
    return tfa.regression(data, shared / "data/lee2002/pvalues.tsv.gz")


@pytest.mark.parametrize("model", [tfa.regression, tfa.gene_specific, tfa.concentration])
def test_ace2_has_the_papers_targets_and_random_links_fail(cell_cycle, model):
    real, random = cell_cycle.links[["source", "target"]], np.random.default_rng(0)
    added = pd.DataFrame({end: random.choice(real[end], 400) for end in real})
    binding = pd.concat([real, added], ignore_index=True).drop_duplicates()
    result = model(cell_cycle.problem.data, binding)
    assert (result.links.merge(binding[len(real) :])["p"] < 0.05).mean() < 0.07
    curve = result.activity.loc["ACE2"]
    assert set(result.targets("ACE2")["target"][:4]) == ACE2_TARGETS
    assert curve.idxmax() in (140, 150)
    assert curve.corr(cell_cycle.activity.loc["ACE2"]) > 0.85


def test_ulm_and_mlm_equal_decouplers_on_kaos_data(shared):
    """The values are decoupler 2.2.0's; bench/tfa_speed.py compares all of them."""
    folder = shared / "data/kao"
    result = tfa.regression(sigssm.read(folder / "expression.tsv"), folder / "connectivity.tsv")
    expected = {
        "ulm": (0.3818286099, 2.139290559, 372.3711002),
        "mlm": (1.609188034, 0.8185644681, 433.3029122),
    }
    for name, scores in ("ulm", result.ulm), ("mlm", result.mlm):
        found = scores.iloc[0, 0], scores.iloc[-1, -1], scores.abs().sum().sum()
        assert_allclose(found, expected[name], rtol=1e-8)
