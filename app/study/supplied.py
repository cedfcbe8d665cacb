"""The forecasts and signals that a scenario supplies, and the dates that they cover."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.forecasts.supplied import read_forecasts
from outsample.engine.forecasts.table import Forecast, Forecasts, ForecastTable
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.supplied import FileSettings


def read_supplied(scenario: Scenario, like: ForecastTable) -> dict[str, Forecasts]:
    """Each supplied model's values on the rows of `like`, whose own forecasts are not used."""
    return {
        model.name: like.joined(read_forecasts(Path(model.path), model.model, model, like, scenario.trading.horizon))
        for model in scenario.candidates
        if isinstance(model, FileSettings)
    }


def cut_to_supplied(scenario: Scenario, table: ForecastTable) -> ForecastTable:
    """The table cut to the bars that every forecast file covers, so that all are scored alike."""
    horizon, times = scenario.trading.horizon, table.times
    first, last, notes = times[0], times[-1], []
    for name in [model.name for model in scenario.candidates if isinstance(model, FileSettings)]:
        spans = [_covered(table, symbol, forecast, horizon) for symbol, forecast in table.models[name].items()]
        first, last = max(first, min(span[0] for span in spans)), min(last, max(span[1] for span in spans))
        if skipped := sum(span[2] for span in spans):
            notes.append(Note("", "forecasts", f"{name} skips {skipped:,} origins, which count as no change."))
    if first >= last:
        raise InputError("The forecast files cover different dates, so they cannot be compared. Run them separately.")
    if (first, last) != (times[0], times[-1]):
        span = f"{table.panel.label(first)} to {table.panel.label(last)}"
        notes.append(
            Note("", "forecasts", f"Every model is scored from {span}, which is what the forecast files cover.")
        )
        table = table.between(first, last)
    return replace(table, panel=table.panel.with_notes(*notes))


def _covered(table: ForecastTable, symbol: str, forecast: Forecast, horizon: int) -> tuple[Any, Any, int]:
    """The first origin, the last target, and how many origins between them have no forecast."""
    origins, given = table.origins(symbol), np.flatnonzero(~np.isnan(forecast.returns[:, horizon - 1]))
    return origins[given[0]], origins[min(given[-1] + horizon, len(origins) - 1)], given[-1] - given[0] + 1 - len(given)
