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
        # Even with no dashboard it serves HTTP, by default on a port that may be taken.
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        local["scheduler_kwargs"] = {"dashboard": False}
        with LocalCluster(n_workers=2, **local) as cluster, cluster.get_client() as client:
            yield {"executor": client.get_executor()}


def test_the_same_bits(placement):
    for name, analyse in ANALYSES.items():
        assert analyse(**placement).equals(analyse(threads=1)), name
