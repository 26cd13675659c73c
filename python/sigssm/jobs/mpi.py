"""Running jobs on MPI ranks. Rank 0 runs the program, deals out the jobs, and works too."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from sigssm.arrays import Integers
from sigssm.errors import InputError
from sigssm.jobs.batch import Batch, Finished, Monitor
from sigssm.jobs.threads import allowed_cores, thread_count
from sigssm.jobs.workers import Dealer, Parts, run_part
from sigssm.launch import launched_ranks

POLL_SECONDS = 0.001  # MPI's own waiting spins, and would take a core from the jobs
SAME_BATCH, STOP = "same batch", "stop"


class Ranks:
    """All the ranks of this run. Every one of them must construct it."""

    def __init__(self, threads: int | None) -> None:
        try:
            from mpi4py import MPI
            from mpi4py.util import pkl5
        except (ImportError, RuntimeError) as error:
            raise InputError(
                "--mpi needs mpi4py (sigssm's `mpi` extra) and an MPI library, such as the "
                f"cluster's or `pip install mpich`: {str(error).splitlines()[0]}."
            ) from None
        self.comm = pkl5.Intracomm(MPI.COMM_WORLD)  # it has no 2 GB limit
        if self.comm.size == 1 < launched_ranks()[1]:
            raise InputError(
                "The launcher started several ranks, but they cannot see each other. "
                f"Use the mpiexec that belongs to mpi4py's library, {MPI.get_vendor()[0]}."
            )
        place = socket.gethostname(), allowed_cores()
        sharing = self.comm.allgather(place).count(place)
        self.threads: list[int] = self.comm.allgather(thread_count(threads, sharing))
        self._sent: Batch | None = None
        self._working = False

    @contextmanager
    def leading(self) -> Iterator[None]:
        """For rank 0: the others serve until the block ends."""
        from mpi4py.run import set_abort_status

        try:
            yield
        finally:
            if self._working:  # they are in mid-job, so end them once our message is out
                set_abort_status(1)
            else:
                self._broadcast(STOP)

    def serve(self) -> None:
        """For the other ranks."""
        try:
            while (message := self._broadcast()) != STOP:
                if message != SAME_BATCH:
                    batch = message
                while len(jobs := self.comm.recv(source=0)):
                    self.comm.send(run_part(batch, jobs, self.threads[self.comm.rank]), dest=0)
        except BaseException as error:
            where = f"rank {self.comm.rank} ({socket.gethostname()}, process {os.getpid()})"
            print(f"Error on {where}: {error!r}", file=sys.stderr, flush=True)
            self.comm.Abort(1)

    def run(self, batch: Batch, jobs: Integers, seconds: float | None) -> Parts:
        from mpi4py import MPI

        self._working = True
        self._broadcast(SAME_BATCH if batch is self._sent else batch)
        self._sent, dealer, status = batch, Dealer(jobs, self.comm.size, seconds), MPI.Status()
        monitor = Monitor()
        running: dict[int, Integers] = {}
        own: Future[Any]

        def give(rank: int) -> None:
            nonlocal own
            part = dealer.deal(rank, self.threads[rank])
            if rank > 0:
                self.comm.send(part, dest=rank)
            elif len(part):
                own = thread.submit(batch.run, part, self.threads[0], monitor)
            if len(part):
                running[rank] = part

        with ThreadPoolExecutor(1) as thread:
            try:
                for rank in range(self.comm.size):
                    give(rank)
                while running:
                    if 0 in running and own.done():
                        rank, finished = 0, Finished(running[0], own.result())
                    elif self.comm.iprobe(status=status):
                        rank, finished = status.source, self.comm.recv(source=status.source)
                    else:
                        time.sleep(POLL_SECONDS)
                        continue
                    del running[rank]
                    give(rank)
                    yield finished
            finally:
                monitor.cancel()
        self._working = False

    def _broadcast(self, message: Any = None) -> Any:
        arrived = self.comm.Ibarrier()
        while not arrived.Test():
            time.sleep(POLL_SECONDS)
        return self.comm.bcast(message)
