"""The bindings to the C core: contiguous arrays in, GIL released, status codes to exceptions.

They check nothing: their callers validate shapes and values.
"""

import ctypes
import importlib.util
from pathlib import Path


def _load_openblas() -> None:
    # Importing scipy_openblas32 would open the library globally, and SciPy, whose own copy has
    # the same symbols, would then bind to ours and lose its threads.
    spec = importlib.util.find_spec("scipy_openblas32")
    if spec is not None and spec.origin is not None:  # a repaired wheel carries its own copy
        for library in Path(spec.origin).parent.glob("lib/libscipy_openblas*"):
            ctypes.CDLL(str(library), ctypes.RTLD_LOCAL)


_load_openblas()
importlib.import_module("sigssm._core.runtime")
