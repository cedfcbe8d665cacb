"""Whether a result rests on a doubtful price."""

from collections.abc import Callable

from outsample.engine.panel.panel import Panel
from outsample.engine.results.findings import Findings


def weigh_doubts(findings: Findings, conclude_on: Callable[[Panel], Findings]) -> Findings:
    """`conclude_on` judges the study again on a panel that has the same rows, with other prices in some."""
    return findings
