"""A failed allocation, anywhere in the C core, is a MemoryError."""

import ctypes
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest


def fail_each_allocation():
    from tests.every.analyses import ANALYSES

    armed = ctypes.c_bool.in_dll(ctypes.CDLL(None), "armed")
    failures = 0
    for name, analyse in ANALYSES.items():
        expected, table = analyse(threads=1), None
        while table is None:
            armed.value = True
            try:
                table = analyse(threads=1)
            except MemoryError:
                failures += 1
        assert armed.value, f"{name} overlooked a failure"
        armed.value = False
        assert table.equals(expected), name
    print(failures)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it replaces glibc's calloc")
def test_failed_allocations_raise_memory_error(tmp_path):
    here, library = Path(__file__), tmp_path / "failing.so"
    source = here.with_name("failing_calloc.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-m", "tests.every.test_allocation"],
        env=os.environ | {"LD_PRELOAD": str(library)},
        cwd=here.parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100


if __name__ == "__main__":
    fail_each_allocation()
