"""What `sigssm fit` does with several fitted conditions."""

import re
from dataclasses import replace
from typing import Any

import sigssm
from sigssm.errors import InputError, one_of
from sigssm.report.fit_results import Findings

_CONTROL = re.compile(r"control|ctrl|mock|wt|wild.?type|untreated|vehicle|dmso", re.I)


def control_of(names: list[str], asked: str | None) -> str:
    """The condition asked for, or the first with a name like "mock", or the first."""
    if asked is not None:
        return one_of("--control", asked, names)
    return next(filter(_CONTROL.fullmatch, names), names[0])


def compared(findings: Findings, control: str | None, shuffles: int, **running: Any) -> Findings:
    """Add the comparison of the networks, and the genes that differ from the control's.

    A test that the design does not allow becomes a note, so that the fits are not lost.
    """
    results = findings.results
    fits = dict(zip(results.conditions, findings.fits.values(), strict=True))
    reference = control if control in fits else None
    results = replace(results, control=control_of(list(fits), reference))
    comparison = None
    try:
        comparison = sigssm.compare(
            results.data,
            models={name: fit.model for name, fit in fits.items()},
            reference=reference,
            top=results.edges,
            shuffles=shuffles,
            **running,
        )
    except InputError as error:
        results = results.adding(f"The networks were not compared: {error}")
    return findings._replace(results=results, comparison=comparison)
