"""Is it worse? Each candidate of a result is tested against its predecessor in an earlier one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.results import paired
from outsample.engine.results.comparison import ModelPair, moved, paired_names
from outsample.engine.tables.bar_times import label

_MEASURES = {"r2": "R²", "correlation": "correlation", "rank_ic": "rank IC", "sharpe": "Sharpe ratio"}


@dataclass(frozen=True)
class Grids:
    """One model at one horizon. Each is [dates, symbols]."""

    forecasts: pd.DataFrame
    are_returns: bool
    actual: pd.DataFrame | None = None  # a saved scenario does not store it


@dataclass(frozen=True)
class Record:
    """A result as the paired test reads it, wherever it is stored."""

    summary: dict[str, Any]
    equity: pd.DataFrame
    grids: Callable[[str, int], Grids]  # by model and horizon

    @property
    def horizon(self) -> int:
        return int(self.summary["settings"]["trading"]["horizon"])

    def excess_returns(self, model: str, times: pd.DatetimeIndex) -> Array:
        figures, year = self.summary["models"][model]["trading"], self.summary["bars_per_year"]
        excess = pd.Series(paired.excess_returns(self.equity[model], figures, year), self.equity.index[1:])
        return np.asarray(excess.loc[times[1:]])


def as_grid(rows: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """The values of a table with one row for each origin and symbol, as [dates, symbols]."""
    (dates, times), (columns, symbols) = pd.factorize(rows["origin"], sort=True), pd.factorize(rows["symbol"])
    grid = np.full((len(times), len(symbols)), np.nan)
    grid[dates, columns] = values
    return pd.DataFrame(grid, times, list(symbols), copy=False)


def model_pairs(
    before: Record, after: Record, seed_noise: Callable[[str, str], paired.SeedNoise | None]
) -> list[ModelPair]:
    """`seed_noise` is asked for a pair of names only if their forecasts differ."""
    found = {names: _differences(before, after, *names) for names in paired_names(before.summary, after.summary)}
    tests, pairs = sum(map(len, found.values())), []
    for names, differences in found.items():
        noise = seed_noise(*names) if any(one.measure != "sharpe" for one in differences) else None
        pairs.append(ModelPair(*names, tuple(one.tested(noise, tests) for one in differences)))
    return pairs


def _differences(before: Record, after: Record, old: str, new: str) -> list[paired.Difference]:
    horizon, times = min(before.horizon, after.horizon), before.equity.index.intersection(after.equity.index)
    grids = before.grids(old, horizon), after.grids(new, horizon)
    symbols = grids[0].forecasts.columns.intersection(grids[1].forecasts.columns)

    def shared(grid: pd.DataFrame) -> Array:
        return np.asarray(grid.reindex(index=times, columns=symbols), dtype=float)

    forecasts = [shared(one.forecasts) for one in grids]
    same_forecasts = not moved(*forecasts).any()
    same_equity = not moved(before.equity[old].loc[times], after.equity[new].loc[times]).any()
    if same_forecasts and same_equity:
        return []
    actual = np.fmax.reduce([shared(one.actual) for one in grids if one.actual is not None])
    versions = [
        paired.Version(values, one.are_returns, record.excess_returns(name, times))
        for values, one, record, name in zip(forecasts, grids, (before, after), (old, new), strict=True)
    ]
    found = paired.differences(versions[0], versions[1], actual, horizon, after.summary["bars_per_year"])
    return [one for one in found if not (same_equity if one.measure == "sharpe" else same_forecasts)]


def harms(before: Record, after: Record, pairs: list[ModelPair]) -> Iterator[str]:
    """Every reason not to call the new result as good as the old."""
    old, new = before.summary["models"], after.summary["models"]
    for name in [name for name in old if old[name]["candidate"] and name not in [pair.before for pair in pairs]]:
        yield f"Cannot tell: {name} is gone, and no model takes its place."
    times = before.equity.index, after.equity.index
    if times[1][0] > times[0][0] or times[1][-1] < times[0][-1]:
        spans = [f"{label(one[0])} to {label(one[-1])}" for one in times]
        yield f"Cannot tell: the test ran from {spans[0]}, and now runs only from {spans[1]}."
    if lost := sorted(set(before.summary["symbols"]) - set(after.summary["symbols"])):
        yield f"Cannot tell: the test has lost {len(lost):,} of its symbols, first {lost[0]}."
    for pair in pairs:
        was, now = old[pair.before], new[pair.after]
        if fallen := [_MEASURES[test.measure] for test in pair.tests if test.outcome == "worse"]:
            yield f"Worse: {pair.after} fell by more than chance or the seed explains, in {', '.join(fallen)}."
        if now["trading"]["ruin_date"] and not was["trading"]["ruin_date"]:
            yield f"Worse: {pair.after} now loses all its equity, on {now['trading']['ruin_date']}."
        # A leak would otherwise pass as the greatest of improvements.
        if now["verdict"] == "suspect" != was["verdict"]:
            yield f"Suspect: {pair.after}. {now['reason']}"
