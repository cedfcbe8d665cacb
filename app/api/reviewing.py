"""`outsample.review`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.base.progress import Progress
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.load import load_quotes
from outsample.engine.tables.rows import GUARDED_FORMULA
from outsample.engine.walk.schedule import Resources
from outsample.live.expectation import Expectation, expectation
from outsample.live.record import read_record
from outsample.output.result import Result
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import scenario_and_frames
from outsample.study import stages
from outsample.study.supplied import cut_to_supplied

_LIVE = " (live)"


@dataclass(frozen=True, repr=False)
class Review(Result):
    """The `Result` of a live record, with each model's `expectations` from its backtest."""

    expectations: dict[str, Expectation]


def review(
    source: Any,
    record: str | Path,
    *,
    count_late: bool = False,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    refresh: bool = False,
    progress: Progress | None = None,
    **keys: Any,
) -> Review:
    """Judge a live record's forecasts and trade its weights, beside the backtest before it. It adds no trial.

    Args:
        source: The scenario that made the record, as for `run`, which also describes the arguments not named here.
        record: The file that `forecast` has been adding to.
        count_late: Also judge rows that were added after their outcome could be known, as in a rehearsal.

    Example:
        outsample.review("scenario.toml", "record.csv").expectations["lstm"].percentile
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    rows = read_record(Path(record))
    rows = rows.assign(
        **{name: rows[name].str.replace(GUARDED_FORMULA, r"\1", regex=True) for name in ("model", "symbol")}
    )
    panel = stages.load_panel(scenario, load_quotes(scenario.data, frames, refresh))
    resources, empty = Resources(jobs, cache, None, progress), stages.empty_table(scenario, panel)
    scenario = stages.settled(scenario, empty)
    counted = rows[(rows["live"] == 1) | count_late]
    counted = counted.assign(origin=(origins := pd.to_datetime(counted["origin"], format="ISO8601")))
    if not (origins < panel.times[-1]).any():
        raise InputError(
            f"{record} has no live row whose outcome is in the prices: of its {len(rows):,} rows, "
            f"{(rows['live'] == 0).sum():,} were added late. --count-late judges those too."
        )
    decisions = counted[counted["decision"] == 1]
    as_recorded = _as_recorded(scenario, decisions, Path(record))
    # A record that has stopped is judged up to its last row's outcome, and not on the holding that it left.
    last = panel.times.searchsorted(origins.max()) + scenario.trading.horizon
    recorded = stages.empty_table(as_recorded, panel.until(panel.times[min(last, len(panel.times) - 1)])[0])
    table, walked = stages.walk_forward(as_recorded, recorded, resources)
    findings = stages.conclude(as_recorded, _with_weights(table, decisions), walked, [])
    backtest = cut_to_supplied(scenario, stages.walk_forward(scenario, empty, resources)[0])
    backtester, before = stages.backtester_for(scenario, backtest), backtest.times[1:] <= findings.table.times[0]
    expectations = {}
    for name in (model.name.removesuffix(_LIVE) for model in as_recorded.candidates):
        tested = (
            backtester.curve(backtester.targets(backtest.forecasts[name])).returns[before]
            if name in backtest.forecasts
            else np.empty(0)
        )
        expectations[name] = expectation(findings.evaluation.portfolios[name + _LIVE].returns, tested)
    notes = [one.sentence(name) for name, one in expectations.items()]
    if late := int((rows["live"] == 0).sum()):
        fate = "They are counted here, so this is a rehearsal and no live result" if count_late else "They are left out"
        notes.append(
            f"{late:,} of the record's {len(rows):,} rows were added after their outcome could be known. {fate}."
        )
    noted = replace(findings, notes=(*(Note("", "live", note) for note in notes), *findings.notes))
    return Review(noted, as_recorded, expectations)


def _with_weights(table: ForecastTable, decisions: pd.DataFrame) -> ForecastTable:
    """The rule is not asked again: it may depend on history from before the record, or have been changed since."""
    forecasts = dict(table.forecasts)
    for model, own in decisions.groupby("model", sort=False):
        weights = own.pivot(index="origin", columns="symbol", values="weight")
        forecasts[model + _LIVE] = replace(forecasts[model + _LIVE], recorded_weights=weights)
    return table.with_forecasts(forecasts)


def _as_recorded(scenario: Scenario, rows: pd.DataFrame, record: Path) -> Scenario:
    """The record's models at the scenario's costs. `rows` are those of the bars on which the rule decided."""
    trading = {
        **scenario.given.get("trading", {}),
        "rule": scenario.given.get("trading", {}).get("rule", scenario.trading.rule),
    }
    models = []
    for name, own in rows.groupby("model", sort=False):
        value = "score" if own["score"].notna().any() else "forecast_return"
        frame = own[["origin", "symbol", "horizon", value]]
        neutral = (
            {"neutral": "none" if pd.isna(own["neutral"].iloc[0]) else own["neutral"].iloc[0]}
            if value == "score"
            else {}
        )
        models.append(
            {"kind": "file", "name": f"{name}{_LIVE}", "frame": frame.dropna(), "hold": "until_next", **neutral}
        )
    if not models:
        raise InputError(f"{record} has no row from a bar on which the rule decides, so there is nothing to judge yet.")
    trading.pop("rebalance", None)
    keys = {key: value for key, value in scenario.given.items() if key not in ("walk", "floors")}
    name = f"{scenario.name or record.name}: the live record"
    return Scenario.of(keys | {"name": name, "models": models, "trading": trading}, scenario.folder)
