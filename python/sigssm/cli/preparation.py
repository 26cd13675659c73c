"""The common steps of preparation, as options of every command that analyses a time course."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli.output import Output
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm import TimeCourse


@dataclass(frozen=True)
class Preparation:
    """Prepares data as the command's options ask."""

    counts: bool
    log: bool
    as_is: bool
    remove_batches: str | None
    genes: str | None
    time_unit: str | None

    def apply(self, data: "TimeCourse", output: Output) -> "TimeCourse":
        """Prepare data for an analysis, refusing raw values."""
        from sigssm.data.scales import check_scale

        data = self.run(data, output)
        check_scale(data)
        return data

    def run(self, data: "TimeCourse", output: Output, **steps: Any) -> "TimeCourse":
        """Run these steps and further ones, and say what each did."""
        steps |= vars(self) | {"genes": _gene_choice(self.genes or "all")}
        if unit := steps.pop("time_unit"):
            if data.time_unit not in (None, unit):
                raise InputError(f"The file's times are in {data.time_unit}. Omit --time-unit.")
            data = data.replace(time_unit=unit)
        prepared = sigssm.prepare(data, **steps)
        output.say(*prepared.notes[len(data.notes) :])
        return prepared


def _gene_choice(text: str) -> Any:
    from sigssm.data.tables import read_names

    if text.lower() in ("all", "auto", "responding"):
        return text.lower()
    if text.isdecimal():
        return int(text)
    if not os.path.isfile(text):
        raise InputError(
            f"--genes must be all, responding, a number or a file; there is no file {text}."
        )
    return read_names(text)


def preparation_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as `preparation`."""

    @click.option(
        "--counts", is_flag=True, help="Normalise read counts, drop the low ones and take log2."
    )
    @click.option("--log", is_flag=True, help="Take log2 of intensities, ratios or TPM.")
    @click.option("--as-is", is_flag=True, help="Use the values' own scale even if it looks raw.")
    @click.option(
        "--remove-batches",
        type=click.Choice(["batch", "replicate"], case_sensitive=False),
        help="Remove the effects of the sample sheet's batches, or of the replicates.",
    )
    @click.option(
        "--genes",
        metavar="all|responding|N|FILE",
        help="Keep the genes that respond to time, the N most variable, or those in a file's first "
        "column.  [default: all; `fit` takes responding for over 2,000 genes]",
    )
    @click.option("--time-unit", metavar="UNIT", help="For labels, if the file does not name it.")
    @wraps(command)
    def with_preparation(**others: Any) -> None:
        steps = {name: others.pop(name) for name in Preparation.__dataclass_fields__}
        command(preparation=Preparation(**steps), **others)

    return with_preparation
