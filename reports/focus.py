"""Which models a report draws, in which colours, and how much of each symbol."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outsample.engine.evidence.evaluate import PASSIVE
from outsample.engine.results.findings import Findings
from outsample.reports import wording
from outsample.reports.chart import CHOSEN, INK, Style, baseline_styles

# Each model that can be chosen costs a pass over every bar, and its curves' bytes.
_MODELS_ON_OFFER = (12, 48)
_BARS_OF_ALL_MODELS = 250_000
_MOST_DATES_WITH_BASELINES = 100_000


@dataclass(frozen=True)
class Focus:
    findings: Findings
    models: list[str]  # can be chosen for a closer look
    others: list[str]  # are drawn faintly for comparison

    @cached_property
    def styles(self) -> dict[str, Style]:
        return baseline_styles(self.others) | dict.fromkeys(self.models, CHOSEN) | {PASSIVE: {"color": INK}}

    @property
    def horizon(self) -> int:
        """The one that is traded and judged."""
        return self.findings.evaluation.backtester.settings.horizon

    @property
    def candidates(self) -> list[str]:
        """`models`, unless they are baselines, which get no verdict and no evidence."""
        return [name for name in self.models if self.results(name)["candidate"]]

    @property
    def return_models(self) -> list[str]:
        """Those of `models` whose output can be drawn as each bar's return. The rest are drawn as scores."""
        forecasts, results = self.findings.table.forecasts, self.findings.evaluation.results
        return [
            name
            for name in self.models
            if forecasts[name].kind == "return" and forecasts[name].issued is None and not results[name].diverged
        ]

    def results(self, model: str) -> dict[str, Any]:
        results: dict[str, Any] = self.findings.summary["models"][model]
        return results


def focus_on(findings: Findings) -> Focus:
    summary = findings.summary
    baselines = [name for name, model in summary["models"].items() if not model["candidate"] and name != PASSIVE]
    # The strongest baseline comes first: it gets the next colour, and is the subject if there is no candidate.
    baselines.reverse()
    is_long = len(findings.table.times) > _MOST_DATES_WITH_BASELINES
    most = int(np.clip(_BARS_OF_ALL_MODELS // len(findings.table.panel), *_MODELS_ON_OFFER))
    models = wording.ranked_candidates(summary)[:most] or baselines[: 1 if is_long else most]
    return Focus(findings, models, [] if is_long else [name for name in baselines if name not in models])
