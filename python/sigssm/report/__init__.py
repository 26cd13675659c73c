"""One-file HTML reports: a module an analysis, each filling a Page."""
