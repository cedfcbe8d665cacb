"""Replays saved scenarios and says what moved."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from outsample.api.running import Progress
from outsample.engine.base.files import staged_folder
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.load import load_quotes
from outsample.engine.results import comparison as diff
from outsample.engine.results.findings import Findings
from outsample.engine.walk.schedule import Resources
from outsample.regression import saved as layout
from outsample.regression.bands import distance, measure_bands
from outsample.regression.folders import equity_differences
from outsample.regression.saved import Saved
from outsample.regression.settings import changed_settings
from outsample.scenario.sources import shipped
from outsample.study import stages as study

_FLOOR_PARTS = {"r2_oos": "forecast", "hit_rate": "forecast"}


def check(*folders: str | Path, update: bool = False, jobs: int | None = None) -> list[diff.Comparison]:
    """Replay the saved scenarios in or below `folders`, or the shipped ones. `update` accepts what has changed."""
    return [check_folder(folder, update, jobs) for folder in folders_to_check(folders)]


def folders_to_check(folders: Any) -> list[Path]:
    return [found for folder in folders or [shipped("saved")] for found in layout.saved_folders(Path(folder))]


def check_folder(
    folder: Path, update: bool = False, jobs: int | None = None, progress: Progress = None
) -> diff.Comparison:
    saved = layout.read_saved(folder)
    scenario, before = saved.scenario, saved.expected["results"]
    resources = Resources(jobs, cache=False, progress=progress)
    prices = study.load_panel(scenario, load_quotes(scenario.data))
    table, walked = study.walk_forward(scenario, study.empty_table(scenario, prices), resources)
    replayed = study.conclude(scenario, table, walked, saved.earlier_sharpes)
    after = replayed.summary
    same_environment = all(_environment(before)[key] == _environment(after)[key] for key in ("versions", "machine"))
    bands = {} if same_environment else saved.expected["bands"]
    forecast_differences, tests = _forecast_differences(saved, table, bands, replayed)
    # Trading and statistics start from the saved forecasts, so that they are held tightly on any machine.
    from_saved = layout.with_forecasts(table, saved.forecasts)
    downstream = study.conclude(scenario, from_saved, walked, saved.earlier_sharpes) if from_saved else replayed
    differences = [
        *_price_differences(saved, prices),
        *changed_settings(before, after),
        *forecast_differences,
        *_downstream_differences(saved, downstream),
    ]
    shown = replayed if forecast_differences else downstream
    comparison = diff.Comparison(
        title=folder.name,
        differences=[*differences, *_broken_floors(saved, after)],
        context=diff.changed_context(before, after),
        figures=diff.changed_figures(before, shown.summary),
        equity=(saved.equity, shown.equity),
        summaries=(before, shown.summary),
        tests=tests,
        pairs=[diff.ModelPair(*names) for names in diff.paired_names(before, after)],
    )
    if not update:
        return comparison
    with staged_folder(folder) as stage:
        bands = measure_bands(scenario, table, walked.network_names, resources)
        layout.write_results(stage, replayed, table, saved.earlier_sharpes, bands)
    accepted = [f"Accepted: {difference}" for difference in differences]
    return replace(comparison, differences=list(_broken_floors(saved, after)), context=[*accepted, *comparison.context])


def _environment(summary: dict[str, Any]) -> dict[str, Any]:
    """Our own release is under test, so it does not loosen the check."""
    return summary | {"versions": summary["versions"] | {"outsample": None}}


def _price_differences(saved: Saved, prices: Panel) -> Iterator[str]:
    marks = saved.expected["bar_marks"]
    for symbol in sorted(set(marks) ^ set(prices.histories)):
        yield f"Prices changed: {symbol} was {'removed' if symbol in marks else 'added'}."
    for symbol, history in prices.histories.items():
        if symbol in marks and (now := layout.bar_marks(history)) != marks[symbol]:
            pairs = enumerate(zip(now, marks[symbol], strict=False))
            bar = next((at for at, (new, old) in pairs if new != old), min(len(now), len(marks[symbol]))) // 4
            time = history.times[min(bar, len(history.times) - 1)]
            yield f"Prices changed: {symbol} first differs on {prices.label(time)}."


def _forecast_differences(
    saved: Saved, table: ForecastTable, bands: dict[str, float], replayed: Findings
) -> tuple[list[str], list[str]]:
    forecasts, differences, tight, tests = layout.wide_forecasts(table), [], [], []
    for name in [name for name in table.models if name in saved.forecasts]:
        before, after = saved.forecasts[name], forecasts[name]
        first = diff.first_moved(before, after)
        excess = ""
        if name in bands:
            moved = distance(before, after)
            measured = f"moved {moved * 1e4:.3g} bp against a band of {bands[name] * 1e4:.3g} bp"
            tests.append(f"Band test, since this is not the environment that saved it: {name} {measured}.")
            first, excess = (None, "") if moved <= bands[name] else (first, f" They {measured}.")
        else:
            tight.append(name)
        if first is not None:
            origin, symbol, _ = first
            place = f"on {table.panel.label(origin)} ({symbol}), in step {_step_of(origin, replayed)}"
            differences.append(f"Stage forecasts: {name}'s first differ {place}.{excess}")
    return differences, [
        f"Tight test: {', '.join(tight)}; and all trading and statistics, from the saved forecasts.",
        *tests,
    ]


def _step_of(origin: pd.Timestamp, findings: Findings) -> int:
    bar = findings.table.panel.times.searchsorted(origin)
    return max(sum(step.first_origin <= bar for step in findings.steps), 1)


def _downstream_differences(saved: Saved, findings: Findings) -> list[str]:
    """The first stage after the forecasts that differs."""
    old, new = saved.expected["positions"], layout.position_digests(findings)
    equity = equity_differences(saved.equity, findings.equity, lambda time: f", in step {_step_of(time, findings)}")
    if moved := [name for name in old if name in new and old[name] != new[name]]:
        return [f"Stage positions: the target weights of {', '.join(moved)} differ.", *equity]
    if equity or not (figures := diff.changed_figures(saved.expected["results"], findings.summary)):
        return equity
    return [f"Stage statistics: {len(figures):,} figures differ, first {figures[0].model}'s {figures[0].figure}."]


def _broken_floors(saved: Saved, summary: dict[str, Any]) -> Iterator[str]:
    for name, floors in saved.scenario.floors.items():
        model = summary["models"][name]
        for key, least in floors.model_dump(exclude_none=True).items():
            found = model["verdict"] if key == "verdict" else model[_FLOOR_PARTS.get(key, "trading")][key]
            if found != least if key == "verdict" else found is None or found < least:
                shown = "undefined" if found is None else found
                yield f"Floor broken: {name}'s {key} is {shown}, and the floor is {least}."
