"""The options that every command with a report shares."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from sigssm.cli.output import command_line

if TYPE_CHECKING:
    from sigssm.report.page import Page


@dataclass(frozen=True)
class Reporter:
    """Writes a report and its figures as the command's options ask."""

    report: bool
    figures: str | None

    def write(self, make_page: Callable[[], "Page"], stem: str, command: str | None = None) -> None:
        """Write STEM.report.html and STEM.figures/. `make_page` runs only if one is wanted.

        The page ends with the `command` that made its results, by default the running one.
        """
        if not self.report and self.figures is None:
            return
        with _uncollected():
            page = make_page()
        page.code(command or command_line())
        if self.report:
            page.write(f"{stem}.report.html")
        if self.figures is not None:
            page.save_figures(f"{stem}.figures", self.figures)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Figures are many small objects that stay alive, so searching for garbage is waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


figures_option = click.option(
    "--figures",
    type=click.Choice(["svg", "pdf", "png"], case_sensitive=False),
    help="Also save each figure as a file of this kind.",
)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as `reporter`."""

    @click.option("--report/--no-report", default=True, help="Write the HTML report.")
    @figures_option
    @wraps(command)
    def with_reporter(report: bool, figures: str | None, **others: Any) -> None:
        command(reporter=Reporter(report, figures), **others)

    return with_reporter
