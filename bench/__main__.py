"""`python -m bench [NAME ...]`: run the named modules of this folder, or all that have a main."""

import pkgutil
import sys
from importlib import import_module

import bench

names = [m.name for m in pkgutil.iter_modules(bench.__path__) if not m.name.startswith("_")]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(names)}.")
for name in sys.argv[1:] or names:
    if main := getattr(import_module(f"bench.{name}"), "main", None):
        print(f"\n## {name}\n", flush=True)
        main()
