"""Every analysis gives the same bits on threads, on a process pool and on a Dask cluster."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import LocalCluster

from tests.every.analyses import ANALYSES


@pytest.fixture(scope="module", params=["threads", "process pool", "dask"])
def placement(request):
    if request.param == "threads":
        yield {"threads": 3}
    elif request.param == "process pool":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield {"executor": pool}
    else:
        local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=2, **local) as cluster, cluster.get_client() as client:
            yield {"executor": client.get_executor()}


def test_the_same_bits(placement):
    for name, analyse in ANALYSES.items():
        assert analyse(**placement).equals(analyse(threads=1)), name
