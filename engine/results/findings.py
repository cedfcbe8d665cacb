"""Everything that a finished run knows. Reports and output files are made from this alone."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from outsample.engine.evidence.evaluate import Evaluation
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.walk.steps import Step
from outsample.engine.walk.walk import Walked

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # results.json
    scenario_text: str
    table: ForecastTable
    steps: list[Step]  # counted on all symbols' bars together
    walked: Walked
    evaluation: Evaluation

    @property
    def equity(self) -> pd.DataFrame:
        curves = {name: portfolio.equity for name, portfolio in self.evaluation.portfolios.items()}
        return pd.DataFrame(curves, self.evaluation.backtester.market.times.rename("date"))
