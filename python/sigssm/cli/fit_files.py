"""The files that `sigssm fit` writes for one model."""

import pandas as pd

from sigssm.files import write_table
from sigssm.report.fit_results import Results
from sigssm.report.fit_text import module_warnings
from sigssm.ssm.model import Model
from sigssm.ssm.modules import activity_table, gene_table
from sigssm.ssm.signssm import write_signssm


def write_fit(model: Model, results: Results, stem: str) -> list[str]:
    """Write a model's files, and return its table of modules as lines of text."""
    data = results.data
    summary, members = model.module_summary(data), model.modules(results.top)
    tables = {
        "modules": members,
        "module_summary": summary,
        "module_edges": model.module_network().edges,
        "states": activity_table(model, data),
        "genes": gene_table(model, data),
        "edges": model.network(results.edges).edges,
        "dropped": results.left_out(model).to_frame(),
    }
    model.save(f"{stem}.model.npz")
    results.save(f"{stem}.results.npz")
    write_tables(tables | results.tables, stem)
    write_signssm(model, data, stem)
    return [*_module_lines(summary, members), *module_warnings(summary)]


def write_tables(tables: dict[str, pd.DataFrame], stem: str) -> None:
    for name, table in tables.items():
        if name != "annotations":  # the user's own
            write_table(table, f"{stem}.{name}.tsv")


def _module_lines(summary: pd.DataFrame, members: pd.DataFrame) -> list[str]:
    leading = members[members["rank"] == 1]
    names = (leading["sign"] + leading["gene"]).groupby(leading["module"]).agg(" ".join)
    lines = ["module  variance  time  replicate  period  top genes"]
    for module, row in summary.iterrows():
        period = f"{row['period']:.3g}".replace("inf", "-")
        lines.append(
            f"{module:>6}  {row['variance']:>8.0%}  {row['time']:>4.0%}  {row['replicate']:>9.0%}  "
            f"{period:>6}  {names.get(module, '')}"
        )
    return lines
