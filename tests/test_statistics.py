import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigssm.statistics import moderated_variances, q_values


def test_q_values_skip_what_was_not_tested():
    assert_allclose(q_values([0.01, np.nan, 0.04, 0.03]), [0.03, np.nan, 0.04, 0.04])


def test_moderation_recovers_the_prior():
    rng = np.random.default_rng(0)
    variances = 0.3 * 6 / rng.chisquare(6, 50_000) * rng.chisquare(4, 50_000) / 4
    moderated, df = moderated_variances(variances, 4)
    assert df[0] == pytest.approx(10, abs=0.3)
    assert_allclose(moderated, (0.3 * 6 + 4 * variances) / 10, rtol=0.04)
