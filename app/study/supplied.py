"""The forecasts and signals that a scenario supplies, and the dates and symbols that they cover."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.base.progress import tracked
from outsample.engine.forecasts.signal_files import read_signal
from outsample.engine.forecasts.supplied import SuppliedForecasts, Usage, supplied_forecasts
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.matching import some
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.supplied import FileSettings


def read_supplied(scenario: Scenario, like: ForecastTable) -> dict[str, Forecasts]:
    """Each supplied model's values on the rows of `like`, whose own forecasts are not used."""
    trading, read = scenario.trading, dict[str, Forecasts]()
    for model in tracked("Reading signals", _supplied(scenario)):
        source = model.frame if model.path is None else Path(model.path)
        signal = read_signal(source, model.model, model, like.panel, f"The DataFrame {model.name!r}", model.count_late)
        usage = Usage(trading.horizon, trading.fill == "same_close", model.neutral, model.best, model.hold)
        read[model.name] = supplied_forecasts(signal, usage, like)
    return read


def _supplied(scenario: Scenario) -> list[FileSettings]:
    return [model for model in scenario.candidates if isinstance(model, FileSettings)]


def cut_to_supplied(scenario: Scenario, table: ForecastTable, needs_outcomes: bool = True) -> ForecastTable:
    """The table cut to the dates and symbols that every supplied model covers, so that all are scored alike."""
    names, horizon = [model.name for model in _supplied(scenario)], scenario.trading.horizon
    if not names:
        return table
    panel, notes = table.panel, []
    first_origins, last = dict(table.first_origins), len(panel.times) - 1
    for name in names:
        forecasts = table.forecasts[name]
        given = ~np.isnan(forecasts.at(horizon))
        first_origins = {
            symbol: max(origin, int(own.argmax()))
            for symbol, origin in first_origins.items()
            if (own := given[panel.spans[symbol]])[origin:].any()
        }
        last = min(last, panel.date[given].max() + (horizon if forecasts.issued is None else 1))
        if isinstance(forecasts, SuppliedForecasts):
            notes += [f"{name} {note}" for note in forecasts.notes]
    if not first_origins:
        raise InputError("The supplied signals cover different symbols, so they cannot be compared. Run them apart.")
    cut = replace(table, first_origins=first_origins)
    if needs_outcomes and cut.start == len(panel.times) - 1:
        raise InputError(
            f"The supplied signals start on {panel.label(panel.times[-1])}, the last bar, so there is no outcome to "
            "judge them by. `outsample forecast` gives their positions."
        )
    if cut.start > last - needs_outcomes:
        raise InputError("The supplied signals cover different dates, so they cannot be compared. Run them apart.")
    if (cut.start, last) != (table.start, len(panel.times) - 1):
        span = f"{panel.label(cut.times[0])} to {panel.label(panel.times[last])}"
        notes.append(f"Every model is scored from {span}, which is what the supplied signals cover.")
        cut = cut.between(cut.times[0], panel.times[last])
    if left_out := [symbol for symbol in table.symbols if symbol not in cut.first_origins]:
        notes.append(f"Symbols that a supplied signal never covers are left out for every model: {some(left_out)}.")
    notes += [note for name in names for note in _gap_notes(name, cut, horizon)]
    cut = cut.with_forecasts(cut.forecasts | {name: _issued_at_the_start(cut, name, horizon) for name in names})
    return replace(cut, panel=cut.panel.with_notes(*(Note("", "forecasts", note) for note in notes)))


def _gap_notes(name: str, table: ForecastTable, horizon: int) -> list[str]:
    panel, forecasts = table.panel, table.forecasts[name]
    scored = table.is_origin & panel.is_member & (panel.date < len(panel.times) - horizon)
    skipped = int((scored & np.isnan(forecasts.at(horizon))).sum())
    meaning = "count as no change" if forecasts.kind == "return" else "are neither scored nor held"
    if forecasts.carried_bars:
        meaning = f"are not scored. The value before is traded for up to {forecasts.carried_bars} bars"
    return [f"{name} skips {skipped:,} origins, which {meaning}."] if skipped else []


def _issued_at_the_start(table: ForecastTable, name: str, horizon: int) -> Forecasts:
    """A value from before the test is new to it on its first date."""
    forecasts = table.forecasts[name]
    if forecasts.issued is None:
        return forecasts
    carried_in = (table.panel.date == table.start) & ~np.isnan(forecasts.at(horizon))
    return replace(forecasts, issued=(forecasts.issued | carried_in) & table.is_origin)
