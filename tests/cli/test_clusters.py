"""Threads, MPI ranks, array tasks and resumed runs all write the same bytes."""

import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

SIGSSM = [sys.executable, "-m", "sigssm"]
MPIEXEC = [Path(sys.executable).with_name("mpiexec"), "-n", "3"]
FIT = ["fit", "data.tsv", "-k", "2-4", "--restarts", "6"]


@pytest.fixture(autouse=True)
def data(command):
    command("simulate", "-o", "data.tsv", "--genes", 100, "--missing", 0.05)


def launch(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=90, **options)


def results(folder):
    """The bytes of every file, but for those that hold the command line."""
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.name: path.read_bytes() for path in files if path.suffix not in (".log", ".html")}


def test_mpi_ranks(command):
    command(*FIT, "-o", "threads/out")
    done = launch(*MPIEXEC, *SIGSSM, *FIT, "-o", "ranks/out", "--mpi")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote") == 1
    assert results("ranks") == results("threads")


@pytest.mark.parametrize(
    ("options", "message"), [([], "Add --mpi"), (["--mpi", "-k", "50"], "largest k")]
)
def test_mpi_refusals_are_said_once(options, message):
    done = launch(*MPIEXEC, *SIGSSM, *FIT, "-o", "out", *options)
    assert (done.returncode, done.stderr.count(message)) == (2, 1)
    assert os.listdir() == ["data.tsv"]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_failing_rank_ends_the_run(rank):
    program = f"""
from sigssm.cli.main import main
from sigssm.launch import launched_ranks
from sigssm.ssm.batch import Fits
def fail(*arguments): raise MemoryError("none left")
if launched_ranks()[0] == {rank}: Fits.run = fail
main()
"""
    done = launch(*MPIEXEC, sys.executable, "-c", program, *FIT, "-o", "out", "--mpi")
    assert done.returncode != 0
    assert "none left" in done.stderr
    assert os.listdir() == ["data.tsv"]


def test_array_tasks_in_any_order(command):
    command(*FIT, "-o", "threads/out")
    for task in (3, 1, 2):
        command(*FIT, "-o", "tasks/out", "--task", f"{task}/3", "--threads", task)
    assert os.listdir("tasks") == ["out.shares"]
    os.chdir("tasks")
    command("merge", "out")
    assert results(".") == results("../threads")


def test_merge_names_what_is_wrong(command):
    assert "no shares" in command("merge", "out", status=2)
    for task, seed in ((1, 0), (2, 7), (4, 0)):
        command(*FIT, "-o", "out", "--task", f"{task}/4", "--seed", seed)
    damaged = Path("out.shares/task-4-of-4.npz")
    damaged.write_bytes(damaged.read_bytes()[:-40])
    message = command("merge", "out", status=2)
    assert "Missing from out.shares: task 3/4" in message
    assert "task-4-of-4.npz is damaged" in message
    assert "Task 2/4 had other data or options than task 1/4: --seed" in message

    for task in (2, 3, 4):
        command(*FIT, "-o", "out", "--task", f"{task}/4")
    command("simulate", "-o", "data.tsv", "--genes", 100, "--seed", 1)
    assert "FILE has changed" in command("merge", "out", status=2)
    assert len(os.listdir("out.shares")) == 4


def test_killed_runs_resume(command):
    long = [*FIT, "--restarts", "300", "--checkpoint", "0.01", "--threads", "1"]
    command(*long, "-o", "whole/out")
    chance, saved = random.Random(0), Path("killed/out.fit.checkpoints")
    for _ in range(3):
        before = len(list(saved.glob("*.npz")))
        with subprocess.Popen([*SIGSSM, *long, "-o", "killed/out", "--resume"]) as process:
            while process.poll() is None and len(list(saved.glob("*.npz"))) <= before:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
    assert "Nothing was saved" not in command(*long, "-o", "killed/out", "--resume")
    assert results("killed") == results("whole")


@pytest.mark.parametrize("room", [500, 30_000])
def test_a_full_disk_leaves_only_whole_files(command, room):
    command(*FIT, "-o", "whole/out")
    done = launch(
        *SIGSSM, *FIT, "-o", "full/out", "--checkpoint", "0",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )  # fmt: skip
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    left = {name: data for name, data in results("full").items() if name.startswith("out.")}
    assert left.items() < results("whole").items()
    assert not list(Path("full").rglob(".*"))
    command(*FIT, "-o", "full/out", "--resume")
    assert results("full") == results("whole")
