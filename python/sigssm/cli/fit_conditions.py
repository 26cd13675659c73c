"""What `sigssm fit` does with several fitted conditions."""

from dataclasses import replace
from typing import Any

import sigssm
from sigssm.errors import InputError
from sigssm.report.fit_results import Findings

# A test that the design does not allow becomes a note, so that the fits are not lost.


def with_networks(
    findings: Findings, control: str | None, shuffles: int, **running: Any
) -> Findings:
    """Add the comparison of the networks."""
    fits = findings.by_condition
    try:
        comparison = sigssm.compare(
            {name: fit.results.data for name, fit in fits.items()},
            models={name: fit.model for name, fit in fits.items()},
            reference=control if control in fits else None,
            top=findings.results.edges,
            shuffles=shuffles,
            **running,
        )
    except InputError as error:
        return findings.noting(f"The networks were not compared: {error}")
    return replace(findings, comparison=comparison)


def with_genes(findings: Findings, control: str, **running: Any) -> Findings:
    """Add each other condition's tests against the control.

    They include the genes that were too flat to fit, since one can be flat at two levels.
    """
    data = findings.results.data
    if control not in findings.by_condition:
        return findings.noting(f"No gene was tested against {control}, which was not fitted.")
    model, results = findings.by_condition[control]
    flat = dict.fromkeys(data.genes.difference(results.data.genes, sort=False), "flat")
    model = replace(model, dropped={**model.dropped, **flat})
    baseline, regulations = data.subset(condition=control), {}
    for name in findings.by_condition:
        if name != control:
            case = data.subset(condition=name)
            try:
                regulations[name] = sigssm.compare_regulation(model, baseline, case, **running)
            except InputError as error:
                findings = findings.noting(f"The genes of {name} were not tested: {error}")
    return replace(findings, regulations=regulations)
