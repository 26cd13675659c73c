"""What the report of `sigssm network` adds for a direct network."""

from functools import partial

from sigssm.direct.result import DirectNetwork
from sigssm.plot import direct as plots
from sigssm.report.page import Page


def add_section(report: Page, network: DirectNetwork) -> None:
    report.heading("Evidence")
    if len(network):
        report.figure(
            "edge_probabilities",
            partial(plots.edge_probabilities, network),
            "How sure the edges are, if the model holds. Unmeasured regulators and chains of "
            "quick steps add false edges beyond these.",
        )
    report.figure(
        "expected_targets",
        partial(plots.expected_targets, network),
        "The regulators, by the sum of their edges' probabilities, doubtful ones included.",
    )
    report.table(
        network.targets,
        "Each gene as a target: its expected regulators and unexplained shifts, the share of its "
        f"level that lasts one step of {network.step:g}, the share of its noise that arises in "
        "measurement, and the two chains' largest difference in an edge's probability.",
    )
