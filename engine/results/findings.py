"""Everything that a finished run knows. Reports and output files are made from this alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from outsample.engine.base.files import plain
from outsample.engine.base.notes import Note
from outsample.engine.base.versions import library_versions, processor
from outsample.engine.evidence.evaluate import Evaluation
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.tables.bar_times import interval_name
from outsample.engine.walk.steps import Step
from outsample.engine.walk.walk import Walked

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Provenance:
    """What was asked for, and with which code."""

    name: str
    scenario_text: str
    settings: dict[str, Any]  # every setting, defaults included
    code: dict[str, str]  # a digest of our model code, and of each of the user's files
    kinds: dict[str, str]  # by model
    unchecked: dict[str, str]  # why a model's forecasts could not be checked for lookahead


@dataclass(frozen=True)
class Findings:
    provenance: Provenance
    table: ForecastTable
    steps: list[Step]  # counted on all symbols' bars together
    walked: Walked
    evaluation: Evaluation
    notes: tuple[Note, ...]

    @property
    def scenario_text(self) -> str:
        return self.provenance.scenario_text

    @property
    def equity(self) -> pd.DataFrame:
        curves = {name: portfolio.equity for name, portfolio in self.evaluation.portfolios.items()}
        return pd.DataFrame(curves, self.table.times.rename("date"))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """results.json. This is the one place where results become JSON."""
        panel, times, backtester = self.table.panel, self.table.times, self.evaluation.backtester
        summary = {
            "format": RESULTS_FORMAT,
            "name": self.provenance.name,
            "models": {name: self._about(name) | plain(result) for name, result in self.evaluation.results.items()},
            "search": self.evaluation.search,
            "symbols": self.table.symbols,
            "interval": interval_name(panel.times),
            "bars_per_year": backtester.market.bars_per_year,
            "first_origin": panel.label(times[0]),
            "last_bar": panel.label(times[-1]),
            "bars": len(times) - 1,
            "fill": backtester.fill_used,
            "notes": self.notes,
            "settings": self.provenance.settings,
            "prices": panel.digests,
            "code": self.provenance.code,
            "versions": library_versions(),
            "machine": processor(),
        }
        as_json: dict[str, Any] = plain(summary)
        return as_json

    def _about(self, model: str) -> dict[str, Any]:
        about = {"verdict": None, "reason": None, "kind": self.provenance.kinds.get(model, model)}
        because = self.provenance.unchecked.get(model)
        return about | {"lookahead_checked": because is None, "unchecked_because": because}
