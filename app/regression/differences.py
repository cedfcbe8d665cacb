"""Where a replay differs from what was saved: its inputs, then each stage in the order that data flows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.results import comparison as diff
from outsample.engine.results.findings import Findings
from outsample.engine.tables.bar_times import label
from outsample.output.tables import damaged_table
from outsample.regression import saved as layout
from outsample.regression.noise import distance
from outsample.regression.saved import Saved
from outsample.reports.wording import counted

Stage = Literal["inputs", "settings", "forecasts", "trading", "statistics"]
_MOST_NAMED = 5
_FACTS = ("search", "symbols", "interval", "bars_per_year", "first_origin", "last_bar", "bars", "fill")


@dataclass(frozen=True)
class Difference:
    stage: Stage
    text: str
    models: tuple[str, ...] = ()


def some(names: list[str]) -> str:
    """The first few, for a sentence."""
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def input_differences(saved: Saved, panel: Panel) -> Iterator[Difference]:
    """A file of signals is the model under test, so a change to it counts with the settings."""
    prices = [Difference("inputs", f"Prices changed: {change}.") for change in _price_changes(saved, panel)]
    yield from prices[:_MOST_NAMED]
    inputs = set(saved.expected.get("files", ())) - {layout.SCENARIO, *layout.TABLES}
    for name in layout.changed_files(saved.folder, saved.expected, inputs):
        if not (prices and name.startswith(f"{layout.PRICES}/")):
            yield Difference("settings" if _holds_signals(saved, name) else "inputs", f"Input changed: {name}.")


def _holds_signals(saved: Saved, name: str) -> bool:
    """Or held them, if it is gone. Saved settings keep only the names of files, which another input may share."""
    if (path := saved.folder / name).exists():
        return any(Path(dict(model).get("path") or "") == path for model in saved.scenario.candidates)
    return any(model.get("path") == path.name for model in saved.summary["settings"]["models"].values())


def _price_changes(saved: Saved, panel: Panel) -> Iterator[str]:
    digests, marks = saved.summary["prices"], saved.expected["bar_marks"]
    for symbol in sorted(set(digests) ^ set(panel.symbols)):
        yield f"{symbol} was {'removed' if symbol in digests else 'added'}"
    for symbol in [
        symbol for symbol in panel.symbols if symbol in digests and digests[symbol] != panel.digests[symbol]
    ]:
        new = layout.bar_marks(panel.bar_marks[panel.spans[symbol]])
        if (old := marks.get(symbol, new)) == new:  # a large study keeps no marks
            yield f"{symbol} differs"
        else:
            pairs = enumerate(zip(old, new, strict=False))
            bar = next((at for at, (was, now) in pairs if was != now), min(len(old), len(new))) // 4
            times = panel.times_of(symbol)
            yield f"{symbol} first differs on {panel.label(times[min(bar, len(times) - 1)])}"


def setting_differences(saved: Saved, summary: dict[str, Any], changes: list[str]) -> Iterator[Difference]:
    """A floor that has vanished counts with the inputs, so that no mode lets it pass."""
    yield from (Difference("settings", change) for change in changes)
    present = set(layout.scenario_keys(saved.scenario))
    lost = [key for key in saved.expected.get("scenario_keys", ()) if key not in present]
    if saved.format == 1 and not saved.scenario.name and saved.summary["name"] != summary["name"]:
        lost.append("name")
    if floors := [key for key in lost if key.startswith("floors.")]:
        yield Difference("inputs", f"{layout.SCENARIO} has lost {some(floors)}.")
    elif lost and not changes:
        yield Difference("settings", f"{layout.SCENARIO} has lost {some(lost)}.")


@dataclass(frozen=True)
class SavedForecasts:
    """A saved scenario's forecasts, laid on the rows of its replay."""

    saved: Saved
    table: ForecastTable  # as it was walked in the replay

    @cached_property
    def _rows(self) -> Array:
        """The panel's row for each saved one, or -1."""
        panel, frame = self.table.panel, self.saved.forecasts
        dates, symbols = panel.times.get_indexer(frame["origin"]), pd.Index(panel.symbols).get_indexer(frame["symbol"])
        fits = (dates >= 0) & (symbols >= 0) & frame["horizon"].between(1, self.table.horizon).to_numpy()
        return np.where(fits, panel.row[dates, symbols], -1)

    def column(self, name: str) -> Array:
        """[R, H]"""
        frame, fits = self.saved.forecasts, self._rows >= 0
        values = np.full((len(self.table.panel), self.table.horizon), np.nan)
        values[self._rows[fits], frame["horizon"].to_numpy()[fits] - 1] = frame[name].to_numpy()[fits]
        return values

    def replayed(self, name: str) -> Array:
        """[R, H] the replay's own, at the origins only."""
        return np.where(self.table.is_origin[:, None], self.table.forecasts[name].values, np.nan)

    @property
    def models(self) -> list[str]:
        return [name for name in self.table.forecasts if name in self.saved.forecasts]

    def refuse_lost_rows(self) -> None:
        """For unchanged prices: from a symbol's first origin, each of its bars has a row for each horizon."""
        frame, panel = self.saved.forecasts, self.table.panel
        horizon = self.saved.summary["settings"]["walk"].get("horizon", 1)
        firsts = frame[frame["horizon"] == 1].groupby("symbol", observed=True)["origin"].min()
        wanted = sum(int((panel.times_of(symbol) >= first).sum()) for symbol, first in firsts.items())
        if len(frame) < wanted * horizon:
            raise damaged_table(self.saved.folder / layout.FORECASTS, "it has lost rows")

    def first_difference(self, name: str) -> tuple[pd.Timestamp, str] | None:
        """The origin and the symbol."""
        panel, frame = self.table.panel, self.saved.forecasts
        rows = np.flatnonzero(diff.moved(self.column(name), self.replayed(name)).any(axis=1))
        firsts = list(frame.loc[self._rows < 0, ["origin", "symbol"]].nsmallest(1, "origin").itertuples(index=False))
        if len(rows):
            row = rows[panel.date[rows].argmin()]
            firsts.append((panel.times[panel.date[row]], panel.symbols[panel.symbol_of[row]]))
        return min(map(tuple, firsts), default=None)

    def as_table(self) -> ForecastTable | None:
        """The replay's table with the saved forecasts in it, or None if that changes nothing or they do not fit."""
        if len(self._rows) != self.table.is_origin.sum() * self.table.horizon or (self._rows < 0).any():
            return None
        changed = [name for name in self.models if not np.array_equal(self.column(name), self.replayed(name), True)]
        return (
            self.table.with_forecasts(self.table.forecasts | {name: self._of(name) for name in changed})
            if changed
            else None
        )

    def _of(self, name: str) -> Forecasts:
        own = self.table.forecasts[name]
        seeds = [
            layout.seed_column(name, seed) for seed in range(len(self.saved.summary["models"][name].get("by_seed", ())))
        ]
        kind: Literal["return", "score"] = "score" if name in self.saved.expected.get("scores", ()) else "return"
        like = own if own.kind == kind else Forecasts(own.values, kind)
        return replace(like, values=self.column(name), seeds=np.stack([*map(self.column, seeds)]) if seeds else None)


def forecast_differences(
    forecasts: SavedForecasts, bands: dict[str, float], replayed: Findings
) -> tuple[list[Difference], list[str]]:
    """The differences, and which test was applied to each model."""
    differences, tests = [], []
    for name in forecasts.models:
        first, excess = forecasts.first_difference(name), ""
        if name in bands:
            moved = distance(forecasts.column(name), forecasts.replayed(name))
            scale, unit = (1e4, " bp") if forecasts.table.forecasts[name].kind == "return" else (1, "")
            measured = f"moved {moved * scale:.3g}{unit} against a band of {bands[name] * scale:.3g}{unit}"
            tests.append(f"Band test, since this is not the environment that saved it: {name} {measured}.")
            first, excess = (None, "") if moved <= bands[name] else (first, f" They {measured}.")
        if first is not None:
            place = f"on {replayed.table.panel.label(first[0])} ({first[1]}), in step {_step_of(first[0], replayed)}"
            differences.append(
                Difference("forecasts", f"Stage forecasts: {name}'s first differ {place}.{excess}", (name,))
            )
    tight = ", ".join(name for name in forecasts.models if name not in bands)
    return differences, [
        f"Tight test: {tight}{'; and ' * bool(tight)}all trading and statistics, from the saved forecasts.",
        *tests,
    ]


def _step_of(origin: pd.Timestamp, findings: Findings) -> int:
    bar = findings.table.panel.times.searchsorted(origin)
    return max(sum(step.first_origin <= bar for step in findings.steps), 1)


def downstream_differences(saved: Saved, findings: Findings, left_out: tuple[str, ...]) -> list[Difference]:
    """The first stage after the forecasts that differs."""
    old, new = saved.expected["positions"], layout.position_digests(findings, saved.format)
    equity = equity_differences(saved.equity, findings.equity, lambda time: f", in step {_step_of(time, findings)}")
    if moved := tuple(name for name in old if name in new and old[name] != new[name]):
        return [
            Difference("trading", f"Stage positions: the target weights of {', '.join(moved)} differ.", moved),
            *equity,
        ]
    return equity or statistics_differences(saved.summary, findings.summary, left_out)


def equity_differences(
    before: pd.DataFrame, after: pd.DataFrame, place: Callable[[pd.Timestamp], str] = lambda _: ""
) -> list[Difference]:
    firsts = {name: diff.first_moved(before[name], after[name]) for name in before if name in after}
    if not (moved := {name: time for name, time in firsts.items() if time is not None}):
        return []
    first = min(moved.values())
    text = f"Stage trading: the equity of {', '.join(moved)} differs, first on {label(first)}{place(first)}."
    return [Difference("trading", text, tuple(moved))]


def statistics_differences(
    before: dict[str, Any], after: dict[str, Any], left_out: tuple[str, ...]
) -> list[Difference]:
    old, new = ({key: side[key] for key in _FACTS} for side in (before, after))
    new["search"] = {key: new["search"].get(key) for key in old["search"]}
    facts = [text for key, text in diff.changed_values(old, new).items() if not key.startswith(left_out)]
    facts += [
        f"model {name} is gone"
        for name in before["models"]
        if name not in [*after["models"], *before["settings"]["models"]]
    ]
    if figures := diff.changed_figures(before, after, left_out):
        facts.insert(0, f"{counted(len(figures), 'figure')} moved, first {figures[0].model}'s {figures[0].figure}")
    models = tuple(dict.fromkeys(one.model for one in figures))
    return [Difference("statistics", f"Stage statistics: {'; '.join(facts[:_MOST_NAMED])}.", models)] if facts else []
