"""Which models and symbols a report draws, and in which colours."""

from dataclasses import dataclass
from typing import Any

from outsample.engine.evidence.evaluate import PASSIVE
from outsample.engine.results.findings import Findings
from outsample.reports.chart import model_styles
from outsample.reports.wording import ranked_candidates

MOST_MODELS = 12
MOST_SYMBOLS = 50


@dataclass(frozen=True)
class Focus:
    findings: Findings
    models: list[str]  # can be chosen for a closer look
    others: list[str]  # are drawn faintly for comparison
    symbols: list[str]
    styles: dict[str, dict[str, str]]

    def results(self, model: str) -> dict[str, Any]:
        results: dict[str, Any] = self.findings.summary["models"][model]
        return results


def focus_on(findings: Findings) -> Focus:
    summary = findings.summary
    baselines = [name for name, model in summary["models"].items() if not model["candidate"] and name != PASSIVE]
    # The strongest baseline comes first: it gets the next colour, and is the subject if there is no candidate.
    baselines.reverse()
    models = ranked_candidates(summary)[:MOST_MODELS] or baselines
    others = [name for name in baselines if name not in models]
    return Focus(findings, models, others, summary["symbols"][:MOST_SYMBOLS], model_styles([*models, *others]))
