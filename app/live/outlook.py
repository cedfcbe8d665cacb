"""A forecast of the next bars from any date: the walk's own forecast at that origin."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import plain, staged_folder
from outsample.engine.forecasts.frames import forecast_frame
from outsample.engine.forecasts.intervals import ERRORS_KEPT, with_intervals
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.prices.quotes import Quotes
from outsample.engine.tables.bar_times import DAY, iso
from outsample.engine.walk.schedule import Resources
from outsample.output.tables import write_csv
from outsample.reports.outlook import outlook_page
from outsample.reports.page import notebook_frame
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.base import SelectorSettings
from outsample.study import stages as study

_LEAST_ORIGINS_FOR_INTERVALS = 60


@dataclass(frozen=True, repr=False)
class Outlook:
    forecasts: pd.DataFrame  # the columns of forecasts.csv, and actual_price
    candidates: list[str]
    coverage: float
    past: Panel
    whole: Panel

    def rows(self) -> list[dict[str, Any]]:
        """The forecasts as strict JSON holds them."""
        dates = {name: iso(self.forecasts[name], self.past.intraday) for name in ("origin", "target")}
        rows: list[dict[str, Any]] = plain(self.forecasts.assign(**dates).to_dict("records"))
        return rows

    def html(self) -> str:
        return outlook_page(self.forecasts, self.candidates, self.coverage, self.past, self.whole)

    def write(self, folder: str | Path) -> Path:
        """Write forecast.html and forecast.csv, and give the page's path."""
        with staged_folder(Path(folder)) as stage:
            (stage / "forecast.html").write_text(self.html(), encoding="utf-8")
            write_csv(self.forecasts, stage / "forecast.csv", self.past.intraday)
        return Path(folder) / "forecast.html"

    def _repr_html_(self) -> str:
        return notebook_frame(self.html())

    def __repr__(self) -> str:
        return repr(self.forecasts)


def make_outlook(scenario: Scenario, quotes: list[Quotes], as_of: str | date | None, resources: Resources) -> Outlook:
    open_ended = scenario.data.model_copy(update={"end": None})
    data = scenario.data if as_of is None else open_ended
    past = prepare_prices(quotes if as_of is None else _until(quotes, as_of), data)
    scenario = _with_room_to_train(scenario, past)
    selects = any(isinstance(model, SelectorSettings) for model in scenario.candidates)
    # Intervals need only the latest errors, but a selector's choice rests on all of them.
    recent = len(past.times) if selects else ERRORS_KEPT + scenario.walk.horizon
    table, _ = study.walk_forward(scenario, study.empty_table(scenario, past, 0), resources, recent)
    frame = forecast_frame(with_intervals(table, scenario.walk.coverage), past.offsets[table.columns + 1] - 1)
    try:
        whole = prepare_prices(quotes, open_ended) if as_of or data.end else past
    except InputError:
        whole = past  # a fault in later bars must not stop a forecast that does not use them
    frame = _with_outcomes(frame, whole, scenario.data.price)
    return Outlook(frame, [model.name for model in scenario.candidates], scenario.walk.coverage, past, whole)


def _until(quotes: list[Quotes], as_of: str | date) -> list[Quotes]:
    try:
        moment = pd.to_datetime(str(as_of), format="ISO8601", utc=True).tz_localize(None)
        moment.normalize()
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"--as-of {as_of!r} is not a date such as 2023-12-28, or a time such as 2023-12-28T15:00."
        ) from error
    stop = moment + (pd.Timedelta(microseconds=1) if ":" in str(as_of) else DAY)
    kept = [one.where(np.flatnonzero(one.frame.index < stop)) for one in quotes]
    if not any(len(one.frame) for one in kept):
        raise InputError(
            f"--as-of {as_of} is before the first bar, {min(one.frame.index.min() for one in quotes).date()}."
        )
    return [one for one in kept if len(one.frame)]


def _with_room_to_train(scenario: Scenario, past: Panel) -> Scenario:
    """Unless the user chose `train`, a short history is shared between training and measuring the intervals."""
    bars, train = max(len(history.times) for history in past.histories.values()), scenario.walk.train
    if isinstance(train, date):
        if pd.Timestamp(train) > past.times[-1]:
            return replace(scenario, walk=scenario.walk.model_copy(update={"train": past.times[-1].date()}))
    elif "train" not in scenario.walk.model_fields_set and bars < train + _LEAST_ORIGINS_FOR_INTERVALS:
        return scenario.changed(walk={"train": max(bars * 2 // 3, 2)})
    return scenario


def _with_outcomes(frame: pd.DataFrame, whole: Panel, price: str) -> pd.DataFrame:
    """Matched by date, in the units quoted at the origin."""
    actual, close = np.full(len(frame), np.nan), np.full(len(frame), np.nan)
    for symbol, rows in frame.groupby("symbol").indices.items():
        history = whole.histories[symbol]
        origin = history.times.get_loc(frame["origin"].iloc[rows[0]])
        actual[rows] = history.bars[price].reindex(frame["target"].iloc[rows]) / history.close[origin] - 1
        close[rows] = history.quoted_close[origin]
    return frame.assign(actual_return=actual, actual_price=close * (1 + actual))
