"""The positions that the tested rule would hold next."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outsample.engine.forecasts.table import ForecastTable
from outsample.scenario.scenario import Scenario
from outsample.study import stages
from outsample.study.supplied import cut_to_supplied


@dataclass(frozen=True)
class Book:
    positions: pd.DataFrame  # model, symbol, weight: a row for each symbol that could be held
    decides: dict[str, bool]  # by model: whether the last bar is one on which its rule trades
    notes: list[str]


def next_book(scenario: Scenario, walked: ForecastTable) -> Book:
    """Of the candidates or, with none, of the baselines."""
    table, last = cut_to_supplied(scenario, walked, needs_outcomes=False), walked.times[-1]
    names, label = [model.name for model in scenario.candidates or scenario.models], walked.panel.label
    parts, decides, notes = [pd.DataFrame({"model": [], "symbol": [], "weight": []})], {}, []
    if table.times[-1] < last:
        return Book(parts[0], {}, [f"There are no positions: the supplied signals end before {label(last)}."])
    # Rates are published late, and no target depends on them.
    trading = scenario.trading.model_copy(update={"risk_free": None, "risk_free_units": None})
    backtester = stages.backtester_for(replace(scenario, trading=trading), table)
    held = backtester.market.eligible[-1]
    for name in names:
        targets = backtester.targets(table.forecasts[name])
        weights = targets.weights[-1, held] + 0.0  # no minus zero
        parts.append(pd.DataFrame({"model": name, "symbol": np.array(table.symbols)[held], "weight": weights}))
        decides[name] = bool(targets.decided[-1])
        if decides[name] and np.isnan(table.forecasts[name].at(trading.horizon)[table.latest_row[-1]]).all():
            notes.append(f"{name} has no forecast or value for any symbol on {label(last)}.")
        if not decides[name]:
            since = f"those of {label(table.times[targets.decided][-1])}" if targets.decided.any() else "still empty"
            notes.append(
                f"{name} makes no decision on {label(last)}: its targets are {since}, "
                "and the backtest would not trade back to them now."
            )
    return Book(pd.concat(parts[1:], ignore_index=True), decides, notes)
