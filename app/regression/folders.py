"""Sets two output folders side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.results import comparison as diff
from outsample.engine.results import paired
from outsample.engine.tables.bar_times import label
from outsample.output.tables import damaged_table, model_reader, read_own_table, table_path
from outsample.regression import differences
from outsample.regression.corrections import not_compared, redefined_figures
from outsample.regression.outlines import read_results
from outsample.regression.saved import KEYS
from outsample.regression.settings import changed_settings
from outsample.regression.worse import Grids, Record, as_grid, harms, model_pairs

_VALUES = ["forecast_return", "score"]


def compare(before: str | Path, after: str | Path, worse: bool = False) -> diff.Comparison:
    """What differs between the output folders of two runs, and whether the second is better or worse.

    With `worse`, the comparison passes unless a paired test finds harm, as for `check`.

    Example:
        outsample.compare("before", "after").outcome  # "better", "worse", "changed" or "same"
    """
    old, new = _Output(Path(before)), _Output(Path(after))
    summaries, records = (old.summary, new.summary), (old.record, new.record)
    digests, redefined = (old.summary["prices"], new.summary["prices"]), redefined_figures(*summaries)
    symbols = [name for name in digests[0] | digests[1] if digests[0].get(name) != digests[1].get(name)]
    prices = [f"Prices changed: {differences.some(symbols)}."] if symbols else []
    settings = changed_settings(*summaries)
    changes = [*settings.by_the_user, *_forecast_differences(old, new)]
    changes += [one.text for one in differences.equity_differences(old.record.equity, new.record.equity)]
    if not (prices or changes):
        changes = [one.text for one in differences.statistics_differences(*summaries, redefined)]
    pairs = model_pairs(*records, lambda was, now: old.seed_noise(was) or new.seed_noise(now))
    return diff.Comparison(
        title=f"{before} and {after}",
        differences=[*prices, *(harms(*records, pairs) if worse else changes)],
        allowed=changes if worse else [],
        context=[*settings.by_a_release, *diff.changed_context(*summaries)],
        figures=diff.changed_figures(*summaries, redefined),
        equity=(old.record.equity, new.record.equity),
        summaries=summaries,
        tests=list(not_compared(*summaries)),
        pairs=pairs,
    )


@dataclass(frozen=True)
class _Output:
    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_results(self.folder / "results.json")

    @cached_property
    def record(self) -> Record:
        equity = read_own_table(self.folder / "equity", ["date"]).set_index("date")
        if equity.shape != (self.summary["bars"] + 1, len(self.summary["models"])) or set(equity) != set(
            self.summary["models"]
        ):
            raise damaged_table(self.folder / "equity", "it has lost rows or columns")
        return Record(self.summary, equity, self.grids)

    @cached_property
    def _forecasts(self) -> Callable[[str], pd.DataFrame]:
        return model_reader(self.folder / "forecasts", KEYS, [*_VALUES, "actual_return"])

    def forecasts(self, model: str) -> pd.DataFrame:
        """The model's rows. A very large study has none for its baselines."""
        rows, about = self._forecasts(model), self.summary["models"][model]
        is_left_out = rows.empty and not about["candidate"] and table_path(self.folder / "forecasts").suffix != ".csv"
        held = min(_values(rows).count(), rows["actual_return"].count())
        if not is_left_out and held < (about["forecast"].get("forecasts") or 0):
            raise damaged_table(self.folder / "forecasts", f"it has lost forecasts of {model}")
        return rows

    def grids(self, model: str, horizon: int) -> Grids:
        rows = self.forecasts(model)
        rows = rows[rows["horizon"] == horizon]
        return Grids(as_grid(rows, _values(rows)), rows["score"].isna().all(), as_grid(rows, rows["actual_return"]))

    def seed_noise(self, model: str) -> paired.SeedNoise | None:
        """Known only for a model that averages several seeds."""
        if len(seeds := self.summary["models"][model].get("by_seed", ())) < 2:
            return None
        own = self.grids(model, self.record.horizon)
        rows = model_reader(self.folder / "seeds", [*KEYS, "seed"], _VALUES)(model)
        by_seed = rows[rows["horizon"] == self.record.horizon].groupby("seed")
        grids = (as_grid(one, _values(one)).reindex_like(own.forecasts).to_numpy() for _, one in by_seed)
        sharpes = [one["sharpe"] for one in seeds]
        return paired.seed_noise(grids, sharpes, own.are_returns, np.asarray(own.actual), len(seeds))


def _values(rows: pd.DataFrame) -> pd.Series:
    return rows["forecast_return"].fillna(rows["score"])


def _forecast_differences(old: _Output, new: _Output) -> Iterator[str]:
    for name in [name for name in old.summary["models"] if name in new.summary["models"]]:
        sides = old.forecasts(name), new.forecasts(name)
        horizons = range(1, 1 + min(side["horizon"].max() if len(side) else 0 for side in sides))
        if first := min(filter(None, (_first_moved(*sides, horizon) for horizon in horizons)), default=None):
            yield f"Stage forecasts: {name}'s first differ on {label(first[0])} ({first[1]})."


def _first_moved(before: pd.DataFrame, after: pd.DataFrame, horizon: int) -> tuple[pd.Timestamp, str] | None:
    old, new = (as_grid(rows, _values(rows)) for rows in (side[side["horizon"] == horizon] for side in (before, after)))
    old, new = old.align(new)
    if not (moved := diff.moved(old.to_numpy(), new.to_numpy())).any():
        return None
    date, column = np.unravel_index(moved.argmax(), moved.shape)
    return old.index[date], old.columns[column]
