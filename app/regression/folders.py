"""Sets two output folders side by side."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from outsample.engine.base.files import read_stored
from outsample.engine.results import comparison as diff
from outsample.engine.results.findings import RESULTS_FORMAT
from outsample.engine.tables.bar_times import label
from outsample.output.tables import read_own_table
from outsample.regression.settings import changed_settings


def compare(before: str | Path, after: str | Path) -> diff.Comparison:
    """What differs between the output folders of two runs."""
    folders = Path(before), Path(after)
    old, new = (read_stored(folder / "results.json", RESULTS_FORMAT) for folder in folders)
    equity = read_own_table(folders[0] / "equity.csv", ["date"]), read_own_table(folders[1] / "equity", ["date"])
    equity = tuple(one.set_index("date") for one in equity)
    keys = ["model", "origin", "symbol", "horizon"]
    forecasts = [
        read_own_table(folder / "forecasts", keys, ["forecast_return"]).set_index(keys)["forecast_return"]
        for folder in folders
    ]
    symbols = [name for name in old["prices"] | new["prices"] if old["prices"].get(name) != new["prices"].get(name)]
    differences = [f"Prices changed: {', '.join(symbols)}."] if symbols else []
    differences += changed_settings(old, new)
    for name in forecasts[0].index.unique("model").intersection(forecasts[1].index.unique("model"), sort=False):
        if first := diff.first_moved(forecasts[0].loc[name], forecasts[1].loc[name]):
            differences.append(f"Stage forecasts: {name}'s first differ on {label(first[0])} ({first[1]}).")
    differences += equity_differences(*equity)
    figures = diff.changed_figures(old, new)
    if figures and not differences:
        trials = diff.changed_values(old["search"], new["search"]).values()
        differences.append(f"Stage statistics: {len(figures):,} figures differ{''.join(f'; {one}' for one in trials)}.")
    pairs = [diff.ModelPair(*names) for names in diff.paired_names(old, new)]
    context = diff.changed_context(old, new)
    return diff.Comparison(f"{before} and {after}", differences, context, figures, equity, (old, new), pairs=pairs)


def equity_differences(
    before: pd.DataFrame, after: pd.DataFrame, place: Callable[[pd.Timestamp], str] = lambda _: ""
) -> list[str]:
    firsts = {name: diff.first_moved(before[name], after[name]) for name in before if name in after}
    moved = {name: time for name, time in firsts.items() if time is not None}
    if not moved:
        return []
    first = min(moved.values())
    return [f"Stage trading: the equity of {', '.join(moved)} differs, first on {label(first)}{place(first)}."]
