"""The folder of a saved scenario: what is in it, and how it is read and written. Text only, with no pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest, json_text, read_stored
from outsample.engine.forecasts.table import Forecast, ForecastTable
from outsample.engine.prices.history import History
from outsample.engine.results.findings import Findings
from outsample.output.tables import read_own_table, write_csv
from outsample.scenario.scenario import Scenario

FORMAT = 1
SCENARIO, EXPECTED, FORECASTS, EQUITY = "scenario.toml", "expected.json", "forecasts.csv", "equity.csv"
_KEYS = ["origin", "symbol", "horizon"]
_EQUITY_DIGITS = 10


@dataclass(frozen=True)
class Saved:
    scenario: Scenario
    expected: dict[str, Any]
    forecasts: pd.DataFrame
    equity: pd.DataFrame

    @property
    def earlier_sharpes(self) -> list[float]:
        return [np.nan if sharpe is None else sharpe for sharpe in self.expected["earlier_sharpes"]]


def saved_folders(folder: Path) -> list[Path]:
    """The folder itself, or the saved scenarios anywhere below it."""
    found = sorted(path.parent for path in folder.rglob(EXPECTED) if path.with_name(SCENARIO).is_file())
    if not found:
        raise InputError(f"{folder} holds no saved scenario ({SCENARIO} and {EXPECTED}). `outsample save` makes one.")
    return found


def read_saved(folder: Path) -> Saved:
    expected = read_stored(folder / EXPECTED, FORMAT)
    if missing := {"results", "earlier_sharpes", "bands", "bar_marks", "positions"} - set(expected):
        raise InputError(f"{folder / EXPECTED} is damaged: it has no {missing.pop()}. Restore it.")
    forecasts = read_own_table(folder / FORECASTS, _KEYS).astype({"symbol": "str"}).set_index(_KEYS)
    equity = read_own_table(folder / EQUITY, ["date"]).set_index("date")
    return Saved(Scenario.read(folder / SCENARIO), expected, forecasts, equity)


def write_results(
    stage: Path, findings: Findings, walked: ForecastTable, earlier_sharpes: list[float], bands: dict[str, float]
) -> None:
    intraday = walked.panel.intraday
    expected = {
        "format": FORMAT,
        "results": findings.summary,
        "earlier_sharpes": earlier_sharpes,
        "bands": bands,
        "positions": position_digests(findings),
        "bar_marks": {symbol: bar_marks(history) for symbol, history in walked.panel.histories.items()},
    }
    equity = findings.equity.map(lambda value: float(f"{value:.{_EQUITY_DIGITS}g}"))
    (stage / EXPECTED).write_text(json_text(expected), encoding="utf-8")
    write_csv(wide_forecasts(walked).reset_index(allow_duplicates=True), stage / FORECASTS, intraday)
    write_csv(equity.reset_index(allow_duplicates=True), stage / EQUITY, intraday)


def bar_marks(history: History) -> str:
    """Four hexadecimal digits a bar: enough to find which one was edited."""
    return history.bar_hashes.astype(">u2").tobytes().hex()


def position_digests(findings: Findings) -> dict[str, str]:
    backtester = findings.evaluation.backtester
    return {
        name: digest((backtester.weights(by_symbol).round(6) + 0).tolist())
        for name, by_symbol in findings.table.forecasts.items()
    }


def _seed_column(model: str, seed: int) -> str:
    return f"{model} (seed {seed})"


def wide_forecasts(table: ForecastTable) -> pd.DataFrame:
    """Forecast returns: a row for each origin, symbol and horizon; a column for each model and seed."""
    parts = []
    for symbol in table.first_origins:
        columns = {}
        for name, by_symbol in table.models.items():
            forecast = by_symbol[symbol]
            columns[name] = forecast.returns.ravel()
            for seed, returns in enumerate([] if forecast.seeds is None else forecast.seeds):
                columns[_seed_column(name, seed)] = returns.ravel()
        index = pd.MultiIndex.from_product([table.origins(symbol), [symbol], range(1, table.horizon + 1)], names=_KEYS)
        parts.append(pd.DataFrame(columns, index))
    return pd.concat(parts)


def with_forecasts(table: ForecastTable, wide: pd.DataFrame) -> ForecastTable | None:
    """The table with saved forecasts in place of its own, or None if they are not for the same origins and models."""
    own = wide_forecasts(table)
    if not (own.index.equals(wide.index) and own.columns.equals(wide.columns)):
        return None
    models: dict[str, dict[str, Forecast]] = {name: {} for name in table.models}
    for symbol, rows in wide.groupby(level="symbol"):
        for name, by_symbol in table.models.items():
            like = by_symbol[symbol]
            seeds = None
            if like.seeds is not None:
                columns = [_seed_column(name, seed) for seed in range(len(like.seeds))]
                seeds = rows[columns].to_numpy().T.reshape(like.seeds.shape)
            models[name][symbol] = Forecast(rows[name].to_numpy().reshape(like.returns.shape), seeds)
    ordered = {
        name: {symbol: by_symbol[symbol] for symbol in table.first_origins} for name, by_symbol in models.items()
    }
    return table.with_forecasts({name: table.joined(one) for name, one in ordered.items()})
