"""The five tutorials at their full settings, with and without their leak. Prints the table of docs/published.md.

OUTSAMPLE_TEST_DATA=FOLDER python benchmarks/tutorials.py [KIND...]
"""

import os
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import outsample
from outsample.engine.base.arrays import Array
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.scaling import Scaling
from outsample.engine.forecasts.frames import forecast_frame
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.load import load_quotes
from outsample.engine.walk.schedule import Resources
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import shipped
from outsample.strategies.catalogue import make_forecaster
from outsample.study import forecasting
from outsample.study import stages as study


@dataclass(frozen=True)
class Tutorial:
    file: str
    measure: str
    published: str
    walk: dict[str, Any]


TUTORIALS = {
    "wide_lstm": Tutorial(
        "ECO.csv", "scaled MSE", "0.002105", {"step": 63, "update": "finetune", "retrain_every": "never"}
    ),
    "compact_lstm": Tutorial("ECO.csv", "scaled MSE", "0.000391", {"step": 63}),
    "attention_lstm": Tutorial("AAPL.csv", "scaled RMSE", "0.0753", {"step": 63}),
    "stacked_lstm": Tutorial("AAPL.csv", "RMSE", "a plot only", {"step": 63}),
    "stateful_lstm": Tutorial("GOOG.csv", "RMSE", "59.433", {"step": 6}),
}


def _with_the_leak(scenario: Scenario) -> ForecastTable:
    """The engine has no such option, so its scaler is replaced here, and the network trained in this process."""
    honest = Dataset.scaling

    def on_everything(dataset: Dataset, symbol: int, starts: Array, dates: Array, scaler: str) -> Scaling:
        return honest(dataset, symbol, 0 * starts, np.full(len(dates), len(dataset.times) - 1), scaler)

    def here(settings: Any) -> Any:
        forecaster: Any = make_forecaster(settings)
        return replace(forecaster, runs="anywhere")

    empty = study.empty_table(scenario, study.load_panel(scenario, load_quotes(scenario.data)))
    with mock.patch.object(Dataset, "scaling", on_everything), mock.patch.object(forecasting, "make_forecaster", here):
        return study.walk_forward(scenario, empty, Resources(jobs=1, cache=False))[0]


def _error(table: ForecastTable, model: str, measure: str) -> str:
    rows = forecast_frame(table).query("model == @model")
    misses = rows["forecast_price"] * (1 - (1 + rows["actual_return"]) / (1 + rows["forecast_return"]))
    # As in the tutorials, "scaled" means in units of the whole series' range.
    squared = np.mean((misses / (np.ptp(table.panel.close) if measure.startswith("scaled") else 1)) ** 2)
    return f"{squared:.6f}" if measure.endswith(" MSE") else f"{np.sqrt(squared):.4g}"


def main() -> None:
    print("| Preset | Measure | Published | Scaler on everything | No leak | Last price | Walk-forward | Its verdict |")
    print(f"{'|---' * 8}|")
    for kind in sys.argv[1:] or TUTORIALS:
        tutorial = TUTORIALS[kind]
        file = Path(os.environ["OUTSAMPLE_TEST_DATA"], "published", tutorial.file)
        scenario = Scenario.read(shipped(f"tutorials/{kind}.toml")).with_prices([str(file)])
        with tempfile.TemporaryDirectory() as os.environ["OUTSAMPLE_HOME"]:
            split, walked = (outsample.run(scenario, jobs=1, walk=walk) for walk in ({}, tutorial.walk))
        tables = [
            _with_the_leak(scenario),
            split.findings.table,
            split.findings.table,
            walked.findings.table,
        ]
        errors = [
            _error(table, model, tutorial.measure)
            for table, model in zip(tables, (kind, kind, "last_value", kind), strict=True)
        ]
        cells = [f"`{kind}`", tutorial.measure, tutorial.published, *errors, walked.summary["models"][kind]["verdict"]]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
