"""An edge test on MPI ranks: measured efficiency, and a projection to large clusters."""

import pickle
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor, Future
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import sigssm
from bench._timing import best_seconds, show
from sigssm.jobs import thread_count
from sigssm.jobs.mpi import POLL_SECONDS
from sigssm.jobs.workers import Dealer

TEST = "network model.npz data.tsv -o out --top 1000 --no-report --mpi --threads 1"
LARGE_TEST = 100_000  # resamples


class Meter(Executor):
    """Runs parts at once, and notes their seconds and the bytes that would travel."""

    num_workers = 1
    seconds = returned = 0

    def submit(self, run, batch, *arguments):
        future, start = Future(), time.perf_counter()
        future.set_result(run(batch, *arguments))
        self.seconds += time.perf_counter() - start
        self.sent = len(pickle.dumps(batch))
        self.returned += future.result().rows.nbytes
        return future


def on_ranks(ranks, method, resamples):
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", str(ranks)]
    arguments = [*TEST.split(), "--test", method, "--resamples", str(resamples)]
    subprocess.check_output([*launcher, sys.executable, "-m", "sigssm", *arguments])


def measure(model, data, method, seconds):
    """Time the command on each number of ranks, with about `seconds` of jobs for each core."""
    cores, meter, few = thread_count(None), Meter(), 40
    sigssm.edge_test(model, data, method, few, top=1000, executor=meter)
    job = meter.seconds / few
    serial = best_seconds(partial(on_ranks, 1, method, few), repeats=2)[0] - meter.seconds
    print(
        f"{method}: {1e3 * job:.3g} ms and {meter.returned // few:,} bytes a job; "
        f"{meter.sent:,} bytes sent once; {serial:.2f} s of the command are serial"
    )
    resamples = min(round(seconds * cores / job), LARGE_TEST)
    counts = [2**power for power in range(cores.bit_length())]
    times = best_seconds(*(partial(on_ranks, n, method, resamples) for n in counts), repeats=2)
    show(
        {"resamples": resamples, "ranks": n, "s": s, "efficiency": times[0] / s / n}
        for n, s in zip(counts, times, strict=True)
    )
    return job, serial


def projected(job, serial, cores):
    """The real dealer's parts, each after a wait of one poll; then the serial share."""
    dealer, free_at = Dealer(np.arange(LARGE_TEST), cores, None), np.zeros(cores)
    while len(part := dealer.deal(rank := free_at.argmin(), 1)):
        free_at[rank] += POLL_SECONDS + len(part) * job
    seconds, alone = free_at.max() + serial, LARGE_TEST * job + serial
    return {"cores": cores, "s": seconds, "efficiency": alone / seconds / cores}


def main(seconds=20, methods=("bootstrap", "permutation")):
    data, _ = sigssm.simulate(5000, 8, range(24), 6, missing=0.02)
    model = sigssm.fit(data, 8)
    print("5,000 genes x 144 samples, 2% missing, k = 8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        data.write("data.tsv")
        model.save("model.npz")
        for method in methods:
            job, serial = measure(model, data, method, seconds)
            print(f"A projection, not a measurement, for {LARGE_TEST:,} resamples")
            show(projected(job, serial, cores) for cores in (256, 4096))
