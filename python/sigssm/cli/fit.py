"""`sigssm fit`."""

import zipfile
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.output import Output, file_labels
from sigssm.cli.running import job_options
from sigssm.cli.source import Reader, reading_options
from sigssm.errors import InputError, some_of

if TYPE_CHECKING:
    from sigssm import Model, Selection, TimeCourse


def _word_or_number(text: str) -> str | float:
    return text if text.isalpha() else float(text)


def _g(text: str) -> Any:
    values = [_word_or_number(part.strip()) for part in text.split(",")]
    return values if len(values) > 1 else values[0]


K = options.Parsed(
    "k", lambda text: text if text == "auto" else options.whole_numbers(text), "4, 2-8 or auto"
)
G = options.Parsed("g", _g, "0.8, free, auto or 0.5,0.8,free")
STEP = options.Parsed("step", _word_or_number, "auto, index or 5")


@click.command("fit")
@click.argument("file", type=options.existing_file)
@options.prefix
@reading_options
@click.option(
    "-k",
    type=K,
    default="auto",
    help="The number of modules, or a range such as 2-8 to choose from; auto is 1-10.",
)
@click.option(
    "-g",
    type=G,
    default="auto",
    help="Smoothness, the mean of F's diagonal: 0 to 1, free, or a list to choose from.",
)
@click.option(
    "--criterion",
    type=click.Choice(["cv", "bic"]),
    default="cv",
    help="Choose k by held-out cells or by BIC.",
)
@click.option("--restarts", default=32, help="Starts to try, against local optima.")
@click.option(
    "--step", type=STEP, default="auto", help="The time grid's step; index spaces the times evenly."
)
@click.option(
    "--trajectory",
    type=click.Choice(["replicate", "shared"]),
    default="replicate",
    help="shared suits designs where every sample is a different animal.",
)
@click.option(
    "--initial",
    type=click.Choice(["fit", "zero"]),
    default="fit",
    help="The mean of the first state.",
)
@click.option("--center/--no-center", default=True, help="Model each gene around its mean.")
@click.option(
    "--prior/--no-prior", default=True, help="Use the weak priors that keep the fit finite."
)
@click.option("--pool", is_flag=True, help="Fit one model to all conditions, not one to each.")
@click.option("--tol", default=1e-4, help="Stop when the objective gains less than this.")
@click.option("--max-iter", default=1000, help="The most iterations of a restart.")
@click.option(
    "--top", type=click.IntRange(1), default=15, help="Genes to list for each sub-module."
)
@click.option(
    "--edges", type=click.IntRange(1, 10**7), default=1000, help="Gene-to-gene edges to list."
)
@click.option(
    "--ssm",
    type=options.existing_file,
    help="Apply this saved model (.npz or A.dat), without fitting.",
)
@options.seed
@job_options
def command(
    file: str,
    prefix: str,
    reader: Reader,
    top: int,
    edges: int,
    ssm: str | None,
    **settings: Any,
) -> None:
    """Find the modules of a time course and the network between them.

    FILE is a table with a row a gene, under an @time row and optional @replicate and @condition
    rows. Several conditions are fitted one by one, as PREFIX.CONDITION.*

    \b
    PREFIX.modules.tsv         the top genes of each sub-module
    PREFIX.module_summary.tsv  each module's variance, time and replicate shares
    PREFIX.module_edges.tsv    the network between modules (F)
    PREFIX.states.tsv          each module's activity in each sample
    PREFIX.edges.tsv           the strongest gene-to-gene edges, untested
    PREFIX.selection.tsv       held-out error and BIC for each k
    PREFIX.model.npz           the model, for sigssm.load and --ssm
    PREFIX.D00k.S000.*.dat     SiGN-SSM's A, B and K files
    PREFIX.log                 the version, options and seed
    """
    from sigssm.files import write_table

    output = Output(prefix)
    data = reader.read(file, output)
    parts = {prefix: data}
    if len(data.condition_names) > 1 and not settings["pool"]:
        names = file_labels(data.condition_names)
        parts = {f"{prefix}.{name}": data.subset(condition=each) for each, name in names.items()}

    refusals = []
    for stem, part in parts.items():
        if len(parts) > 1:
            output.say("", f"Condition {part.conditions[0]}")
        try:
            if ssm is None:
                selection = sigssm.select(part, **settings)
                write_table(selection.table, f"{stem}.selection.tsv")
                model = selection.best
                output.say(*_describe_fit(selection))
            else:
                model = _load(ssm, part, settings)
                output.say(f"Applied {ssm}: {model!r}", f"Log-likelihood {model.score(part):.2f}")
            output.say(*_write_results(model, part, stem, top, edges))
        except InputError as error:
            if len(parts) == 1:
                raise
            refusals.append(f"Condition {part.conditions[0]}: {error}")
            output.say(f"Not fitted: {error}")
    if len(refusals) < len(parts):
        output.finish()
    if refusals:
        raise InputError("\n".join(refusals))


def _load(path: str, data: "TimeCourse", settings: dict[str, Any]) -> "Model":
    if zipfile.is_zipfile(path) or path.endswith(".npz"):
        return sigssm.load(path)
    wanted = {name: settings[name] for name in ("step", "center", "trajectory")}
    return sigssm.load_signssm(path, data, **wanted)


def _describe_fit(selection: "Selection") -> list[str]:
    model, ks = selection.best, selection.table["k"].unique()
    by = "held-out cells" if selection.criterion == "cv" else "BIC"
    state = "Converged" if model.converged else "NOT converged"
    lines = [
        f"k = {model.k}"
        + f", chosen from {ks[0]}-{ks[-1]} by {by}" * (len(ks) > 1)
        + ("; F free" if model.g is None else f"; g = {model.g:g}")
        + f"; step {model.step:g}",
        f"{state} after {model.iterations} iterations; "
        f"{model.restarts_agreeing} of {len(model.restart_table)} restarts reached the best fit",
        f"Log-likelihood {model.loglik:.2f}, BIC {model.bic:.2f}",
    ]
    if model.dropped:
        genes = some_of((f"{gene} ({reason})" for gene, reason in model.dropped.items()), 8)
        lines.insert(0, f"Left out {len(model.dropped):,} of the genes: {genes}")
    return [*lines, *model.notes]


def _write_results(
    model: "Model", data: "TimeCourse", stem: str, top: int, edges: int
) -> list[str]:
    """Write a model's files, and return its table of modules as lines of text."""
    import pandas as pd

    from sigssm.files import write_table
    from sigssm.ssm.modules import activity_table
    from sigssm.ssm.signssm import write_signssm

    summary, members = model.module_summary(data), model.modules(top)
    tables = {
        "modules": members,
        "module_summary": summary,
        "module_edges": model.module_network().edges,
        "states": activity_table(model, data),
        "edges": model.network(edges).edges,
        "dropped": pd.DataFrame(model.dropped.items(), columns=["gene", "reason"]),
    }
    model.save(f"{stem}.model.npz")
    for name, table in tables.items():
        write_table(table, f"{stem}.{name}.tsv")
    write_signssm(model, data, stem)

    leading = members[members["rank"] == 1]
    names = (leading["sign"] + leading["gene"]).groupby(leading["module"]).agg(" ".join)
    lines = ["", "module  variance  time  replicate  period  top genes"]
    for module, row in summary.iterrows():
        period = f"{row['period']:.3g}".replace("inf", "-")
        lines.append(
            f"{module:>6}  {row['variance']:>8.0%}  {row['time']:>4.0%}  {row['replicate']:>9.0%}  "
            f"{period:>6}  {names.get(module, '')}"
        )
    return lines + [
        f"Module {module} {text}." for module, text in summary["warning"].items() if text
    ]
