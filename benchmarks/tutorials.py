"""The five tutorials at their full settings, with and without their leak. Prints the table of docs/models.md.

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
from outsample.engine.dataset.scaling import fit_scaling
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.results.findings import Findings
from outsample.engine.walk import task
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.track import make_track
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import shipped
from outsample.strategies.catalogue import make_forecaster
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


def _with_the_leak(scenario: Scenario, honest: Findings) -> ForecastTable:
    """The engine has no such option, so its scaler is replaced here, and the network trained in this process."""
    prices = prepare_prices(load_quotes(scenario.data), scenario.data)

    def leaky(settings: Any) -> Any:
        forecaster: Any = make_forecaster(settings)
        return replace(forecaster, runs="anywhere")

    inputs = leaky(scenario.candidates[0]).inputs
    everything = make_track("", next(iter(prices.histories.values())), inputs, scenario.data.price, None)
    leaked, (own,) = fit_scaling(everything, inputs.scaler), honest.walked.networks[0].scalings.values()
    if np.array_equal([leaked.offset, leaked.spread], [own.offset, own.spread]):
        return honest.table  # the test span stays within the training range, so the fit would be the same one
    with (
        mock.patch.object(task, "fit_scaling", lambda _, scaler: fit_scaling(everything, scaler)),
        mock.patch.object(study, "make_forecaster", leaky),
    ):
        return study.walk_forward(scenario, study.empty_table(scenario, prices), Resources(jobs=1, cache=False))[0]


def _error(table: ForecastTable, model: str, measure: str) -> str:
    rows = table.frame().query("model == @model")
    misses = rows["forecast_price"] * (1 - (1 + rows["actual_return"]) / (1 + rows["forecast_return"]))
    # As in the tutorials, "scaled" means in units of the whole series' range.
    unit = np.ptp(next(iter(table.panel.histories.values())).close) if measure.startswith("scaled") else 1
    squared = np.mean((misses / unit) ** 2)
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
            _with_the_leak(scenario, split.findings),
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
