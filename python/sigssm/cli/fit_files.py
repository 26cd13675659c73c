"""The files that `sigssm fit` writes."""

import pandas as pd

from sigssm.cli.diff import write_regulation
from sigssm.cli.output import Output
from sigssm.files import write_table
from sigssm.report.fit_results import Findings, Results
from sigssm.report.fit_text import module_warnings
from sigssm.ssm.model import Model
from sigssm.ssm.modules import activity_table, gene_table
from sigssm.ssm.signssm import write_signssm


def write_findings(findings: Findings, output: Output) -> None:
    """Write every file but the reports, and say what was found."""
    tables: dict[str, pd.DataFrame] = {}
    for stem, (model, results) in findings.fits.items():
        own = _tables(model, results)
        tables |= {f"{stem}.{name}.tsv": table for name, table in own.items()}
        title = [] if results.condition is None else [f"Modules of {results.condition}"]
        summary = own["module_summary"]
        output.say("", *title, *_module_lines(summary, own["modules"]), *module_warnings(summary))
        output.say(*results.notes)
    tables |= {f"{findings.prefix}.{n}.tsv": t for n, t in _shown(findings.results).items()}
    for path in tables:
        output.path(path.removeprefix(f"{findings.prefix}."))

    findings.save()
    for path, table in tables.items():
        write_table(table, path)
    for stem, (model, results) in findings.fits.items():
        write_signssm(model, results.data, stem)
    if findings.comparison is not None:
        output.write_tables("comparison", findings.comparison.tables())
        output.say("", *findings.comparison.summary())
    for name, regulation in findings.regulations.items():
        write_regulation(regulation, output, f"{findings.results.conditions[name]}.diff")
    if findings.prefix not in findings.fits:
        output.say(*findings.results.notes)


def _tables(model: Model, results: Results) -> dict[str, pd.DataFrame]:
    return _shown(results) | {
        "modules": model.modules(results.top),
        "module_summary": model.module_summary(results.data),
        "module_edges": model.module_network().edges,
        "states": activity_table(model, results.data),
        "genes": gene_table(model, results.data),
        "edges": model.network(results.edges).edges,
        "dropped": results.left_out(model).to_frame(),
    }


def _shown(results: Results) -> dict[str, pd.DataFrame]:
    """The results' tables, less the user's own."""
    return {name: table for name, table in results.tables.items() if name != "annotations"}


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
