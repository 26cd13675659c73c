"""Builds the API reference from the docstrings, in build/reference."""

from pathlib import Path

import pdoc

import sigssm

# pdoc sees only the names that have been loaded.
vars(sigssm).update({name: getattr(sigssm, name) for name in sigssm.__all__})
parts = [f"sigssm.{name}" for name in ("arma", "genesets", "jobs", "mixed", "plot", "tfa")]
pdoc.render.configure(docformat="numpy", show_source=False)
pdoc.pdoc("sigssm", *parts, output_directory=Path("build/reference"))
