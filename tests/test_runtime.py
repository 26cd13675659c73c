"""How the package behaves inside a user's process."""

import doctest
import os
import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

import sigssm

FIT = "sigssm.fit(sigssm.simulate(500, missing=0.1)[0], 3, restarts=2, threads=2).objective"
KERNELS = f"""[
    {FIT},
    (dynamics := sigssm.arma.fit(sigssm.simulate(70, missing=0.1)[0], "auto")).table.loglik.sum(),
    *dynamics.cluster(3),
    *sigssm.tfa.concentration(*sigssm.tfa.simulate(40, 3, missing=0.1)[:2]).links.p,
]"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.core
@pytest.mark.parametrize("instructions", ["baseline", "avx2"])
def test_instruction_sets_agree(instructions):
    other = python(f"import sigssm; print(*{KERNELS})", SIGSSM_SIMD=instructions)
    (objective, *rest), (ours, *our_rest) = map(float, other.split()), eval(KERNELS)
    assert objective == pytest.approx(ours, abs=1e-4)
    assert rest == pytest.approx(our_rest, abs=1e-5)


def test_a_forked_child_can_fit_on_threads():
    code = f"""
import multiprocessing, sigssm
def fit(): return {FIT}
print(fit() == multiprocessing.get_context("fork").Pool(1).apply(fit))
"""
    assert python(code) == "True"


def test_numpy_and_scipy_keep_their_threads():
    code = f"""
import sigssm, threadpoolctl
{FIT}
import scipy.linalg
pools = threadpoolctl.threadpool_info()
print(*(pool["num_threads"] for pool in pools if ".libs" in pool["filepath"]
        and "sigssm" not in pool["filepath"]))
"""
    two = {"OPENBLAS_NUM_THREADS": "2"}
    assert python(code, **two) == python(code.replace(FIT, ""), **two)


def test_help_imports_nothing_heavy():
    code = """
import sys
from sigssm.cli.main import main
main(["--help"], standalone_mode=False)
print({"numpy", "pandas", "matplotlib"} & set(sys.modules))
"""
    assert python(code).endswith("set()")


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(sigssm.__path__, "sigssm.")]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
