import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from numpy.testing import assert_array_equal

import sigssm


def test_a_process_pool_gives_the_same_bits():
    data, _ = sigssm.simulate(100, missing=0.05)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        pooled = sigssm.select(data, [2, 3], restarts=4, executor=pool)
    here = sigssm.select(data, [2, 3], restarts=4)
    assert pooled.table.equals(here.table)
    assert_array_equal(pooled.best.H, here.best.H)
