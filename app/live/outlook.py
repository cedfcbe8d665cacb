"""What `outsample.forecast` returns: the next bars, the positions to hold, and the orders that lead there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.files import plain
from outsample.engine.forecasts.frames import forecast_frame
from outsample.engine.forecasts.intervals import with_intervals
from outsample.engine.panel.panel import Panel, at_rows
from outsample.engine.tables.bar_times import iso
from outsample.live.as_of import WalkedTo
from outsample.output.ownership import OutputFolder
from outsample.output.tables import write_csv
from outsample.reports.notebook import forecast_summary
from outsample.reports.outlook import outlook_page

_FILES = ("forecast.html", "forecast.csv", "positions.csv", "next_orders.csv")


@dataclass(frozen=True, repr=False)
class Outlook:
    """A forecast from one bar.

    Attributes:
        forecasts: The columns of forecasts.csv and `actual_price`, with a row for each model, symbol and horizon.
        positions: `model, symbol, weight`: the shares of equity that the tested rule would hold next.
        orders: `model, symbol, side, shares, price, value, held, wanted`; None unless holdings were given.
        notes: What to know before acting on them.
    """

    forecasts: pd.DataFrame
    positions: pd.DataFrame
    orders: pd.DataFrame | None
    notes: list[str]
    candidates: list[str]
    coverage: float
    past: Panel
    whole: Panel
    inputs: list[Path]  # which `write` must not replace

    def rows(self) -> list[dict[str, Any]]:
        """The forecasts as strict JSON holds them."""
        dates = {name: iso(self.forecasts[name], self.past.intraday) for name in ("origin", "target")}
        rows: list[dict[str, Any]] = plain(self.forecasts.assign(**dates).to_dict("records"))
        return rows

    def html(self) -> str:
        book = self.positions, self.orders, self.notes
        return outlook_page(self.forecasts, self.candidates, self.coverage, self.past, self.whole, *book)

    def write(self, folder: str | Path) -> Path:
        """Write forecast.html, forecast.csv, positions.csv and any next_orders.csv, and give the page's path."""
        with forecast_folder(Path(folder), self.inputs).replacing() as stage:
            (stage / _FILES[0]).write_text(self.html(), encoding="utf-8")
            for name, table in zip(_FILES[1:], (self.forecasts, self.positions, self.orders), strict=True):
                if table is not None:
                    write_csv(table, stage / name, self.past.intraday)
        return Path(folder) / _FILES[0]

    def _repr_html_(self) -> str:
        return forecast_summary(self.forecasts, self.candidates, self.coverage, self.past.label)

    def __repr__(self) -> str:
        return repr(self.forecasts)


def forecast_folder(folder: Path, inputs: list[Path]) -> OutputFolder:
    return OutputFolder(folder, _FILES, inputs)


def next_bars(walked: WalkedTo, eligible: Array) -> pd.DataFrame:
    """Each eligible symbol's forecasts from its last bar, beside what followed in the units quoted on that bar."""
    table, whole = with_intervals(walked.shown, walked.scenario.walk.coverage), walked.whole
    frame = forecast_frame(table, table.latest_row[-1][eligible])
    symbols = pd.Index(whole.symbols).get_indexer(frame["symbol"])

    def rows_on(times: pd.Series) -> Array:
        dates = whole.times.get_indexer(times)
        return np.where((dates >= 0) & (symbols >= 0), whole.row[dates, symbols], -1)

    origins = rows_on(frame["origin"])
    actual = at_rows(whole.columns[table.price], rows_on(frame["target"])) / at_rows(whole.close, origins) - 1
    return frame.assign(actual_return=actual, actual_price=at_rows(whole.quoted_close, origins) * (1 + actual))
