"""`sigssm diff`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.conditions import control_of, read_files
from sigssm.cli.output import Output, file_labels
from sigssm.cli.preparation import Preparation, preparation_options
from sigssm.cli.reporting import Reporter, report_options
from sigssm.cli.running import job_options
from sigssm.cli.source import Reader, reading_options
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm import Model, Regulation, TimeCourse
    from sigssm.report.page import Page

GENES_SHOWN = 10


@click.command("diff")
@click.argument("file", type=options.existing_file)
@click.argument("case_file", type=options.existing_file, required=False)
@options.prefix
@options.control
@reading_options
@preparation_options
@click.option(
    "-k", type=options.K, default="auto", help="The control's number of modules, or a range."
)
@options.step
@options.trajectory
@click.option("--ssm", type=options.existing_file, help="The control's saved model, not a new fit.")
@click.option("--resamples", default=100, help="Resamples that calibrate p_prediction.")
@options.seed
@report_options
@job_options
def command(
    file: str,
    case_file: str | None,
    prefix: str,
    control: str | None,
    reader: Reader,
    preparation: Preparation,
    reporter: Reporter,
    ssm: str | None,
    resamples: int,
    **settings: Any,
) -> None:
    """Find the genes and modules that are regulated differently in two conditions.

    FILE holds both conditions, or else it holds the control and CASE_FILE the case. Several cases
    are each tested against the control, as PREFIX.CASE.diff.*

    \b
    PREFIX.diff.report.html   the findings, with figures
    PREFIX.diff.genes.tsv     each gene's largest change, and its three tests
    PREFIX.diff.modules.tsv   each module's largest change, and its test
    PREFIX.diff.activity.tsv  each module's activity in each sample
    PREFIX.diff.errors.tsv    each gene's prediction errors by time
    """
    from sigssm import jobs
    from sigssm.ssm.resampling import resample_count

    output, resamples = Output(prefix), resample_count(resamples)
    data = read_files(reader, [file] if case_file is None else [file, case_file], output)
    if case_file is not None and control is None:
        control = data.condition_names[0]
    if len(data.condition_names) < 2:
        raise InputError(
            f"{file} gives one condition, and diff needs two. Add a second file, or name the "
            "conditions in a sample sheet. Without the control's data, `sigssm fit FILE --ssm "
            "MODEL` tests how well its saved model predicts each gene."
        )
    control = control_of(data.condition_names, control)
    data = preparation.apply(data, output)
    baseline = data.subset(condition=control)
    with jobs.unsplit():
        model = sigssm.load(ssm) if ssm else _fit(baseline, settings)
    output.say(f"The control is {control}: {model!r}", *model.notes)
    labels = file_labels(name for name in data.condition_names if name != control)
    placement = {name: settings[name] for name in ("seed", "threads")}

    def compare(name: str) -> "Regulation":
        case = data.subset(condition=name)
        return sigssm.compare_regulation(model, baseline, case, resamples=resamples, **placement)

    for case, result in zip(labels.values(), jobs.independently(compare, labels), strict=True):
        label = f"{case}.diff" if len(labels) > 1 else "diff"
        write_regulation(result, output, label)
        reporter.write(partial(_page, result), f"{prefix}.{label}")
    output.finish()


def write_regulation(result: "Regulation", output: Output, label: str) -> None:
    """Write the tables as PREFIX.LABEL.*, and say what was found."""
    output.write_tables(label, result.tables())
    output.say("", *result.summary(), *_leading_genes(result))


def _leading_genes(result: "Regulation") -> list[str]:
    from sigssm.ssm.regulation import FDR, QUESTIONS

    table = result.ranked().head(GENES_SHOWN)
    shown = table.loc[table["q"] < FDR, ["change", "time", *QUESTIONS]].reset_index()
    return ["", shown.to_string(index=False, float_format="%.3g")] if len(shown) else []


def _fit(control: "TimeCourse", settings: dict[str, Any]) -> "Model":
    try:
        return sigssm.fit(control, **settings)
    except InputError as error:
        raise InputError(f"The control, {control.conditions[0]}: {error}") from None


def _page(result: "Regulation") -> "Page":
    from sigssm.report.regulation import page

    return page(result)
