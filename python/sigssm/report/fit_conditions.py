"""The report that sets several conditions side by side."""

from sigssm.report import fit_text
from sigssm.report.fit_results import Results
from sigssm.report.page import Page
from sigssm.ssm.model import Model


def page(results: Results, fits: dict[str, tuple[Model, Results]]) -> Page:
    report = Page(f"The conditions of {results.name}")
    report.text(*fit_text.data_read(results))
    return report
