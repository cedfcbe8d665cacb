"""The folder of a saved scenario: what is in it, and how it is read and written. It holds no pickle."""

import hashlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest, file_digest, json_text, plain
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.results.comparison import flattened
from outsample.engine.results.findings import Findings
from outsample.output.ownership import is_inside
from outsample.output.recognition import SAVED_FILES, is_saved_scenario
from outsample.output.tables import (
    ENDINGS,
    MOST_CSV_ROWS,
    damaged_table,
    read_own_table,
    write_csv,
    write_parquet,
    write_table,
)
from outsample.regression.noise import Noise
from outsample.regression.outlines import outline_digest, read_expected
from outsample.scenario.keys import storable
from outsample.scenario.scenario import Scenario

FORMAT = 2
SCENARIO, EXPECTED, FORECASTS, EQUITY = "scenario.toml", "expected.json", "forecasts", "equity"
PRICES, INPUTS = "prices", "inputs"
TABLES = tuple(name + ending for name in (FORECASTS, EQUITY) for ending in ENDINGS)
KEYS = ["origin", "symbol", "horizon"]
_EQUITY_DIGITS = 10
_MOST_MARKED_BARS = 250_000


@dataclass(frozen=True)
class Saved:
    folder: Path
    scenario: Scenario
    expected: dict[str, Any]  # expected.json
    forecasts: pd.DataFrame  # `KEYS`, and a column for each model and seed
    equity: pd.DataFrame  # [dates, models]

    @property
    def format(self) -> int:
        return int(self.expected["format"])

    @property
    def summary(self) -> dict[str, Any]:
        results: dict[str, Any] = self.expected["results"]
        return results

    @property
    def earlier_sharpes(self) -> list[float]:
        return [np.nan if sharpe is None else sharpe for sharpe in self.expected["earlier_sharpes"]]


def saved_folders(folder: Path) -> list[Path]:
    """The folder itself, or the saved scenarios anywhere below it, damaged ones included."""
    found = []
    for place, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not name.endswith(".partial")]
        if set(names) & set(SAVED_FILES) and is_saved_scenario(Path(place)):
            found.append(Path(place))
    if not found:
        raise InputError(f"{folder} holds no saved scenario ({SCENARIO} and {EXPECTED}). `outsample save` makes one.")
    return sorted(found)


def read_saved(folder: Path) -> Saved:
    """Raises `InputError` if any part is missing, emptied or damaged."""
    expected = read_expected(folder / EXPECTED, FORMAT)
    for name in (SCENARIO, *(name for name in TABLES if name in expected.get("files", ()))):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. Restore it.")
    if changed := changed_files(folder, expected, TABLES):
        raise damaged_table(folder / changed[0], "it is not as it was saved")
    forecasts, equity = read_own_table(folder / FORECASTS, KEYS), read_own_table(folder / EQUITY, ["date"])
    saved = Saved(folder, Scenario.read(folder / SCENARIO), expected, forecasts, equity.set_index("date"))
    if saved.format == 1 and (fault := next(_table_faults(saved), None)):
        raise damaged_table(folder / fault[0], fault[1])
    return saved


def _table_faults(saved: Saved) -> Iterator[tuple[str, str]]:
    """Format 1 kept no digests of its files, so they are held to its own summary."""
    summary, forecasts = saved.summary, saved.forecasts
    seeds = [
        seed_column(name, at) for name, one in summary["models"].items() for at in range(len(one.get("by_seed", ())))
    ]
    wanted = {EQUITY: (saved.equity, summary["models"]), FORECASTS: (forecasts, [*saved.expected["positions"], *seeds])}
    for stem, (table, columns) in wanted.items():
        if table.empty:
            yield stem, "it has no rows"
        for name in columns:
            if name not in table or table[name].isna().all():
                yield stem, f"the column {name} is missing or empty"
    if len(saved.equity) != summary["bars"] + 1 or saved.equity.isna().any(axis=None):
        yield EQUITY, "it has lost rows or cells"
    if set(summary["symbols"]) - set(forecasts["symbol"]) or forecasts["origin"].min() > saved.equity.index[0]:
        yield FORECASTS, "it has lost rows"


def refuse_clashing_names(scenario: Scenario) -> None:
    if name := next((model.name for model in scenario.candidates if model.name in (*KEYS, "date")), None):
        raise InputError(f"A saved scenario has a column {name!r} of its own. Give the model another name.")


def changed_files(folder: Path, expected: dict[str, Any], among: Collection[str]) -> list[str]:
    """Those of the files that are gone, or not as they were saved. Format 1 cannot tell."""
    files = {name: was for name, was in expected.get("files", {}).items() if name in among}
    return [name for name, was in files.items() if not (folder / name).is_file() or file_digest(folder / name) != was]


def own_files(folder: Path) -> set[str]:
    """The files that `save` wrote into the folder, and that nobody has changed since."""
    if not is_saved_scenario(folder):
        return set()
    expected = read_expected(folder / EXPECTED, FORMAT)
    if expected["format"] == 1:
        settings = expected["results"]["settings"]
        listed = {SCENARIO, *TABLES, *(f"{PRICES}/{name}" for name in settings["data"].get("files", ()))}
        listed |= {f"{INPUTS}/{model['path']}" for model in settings["models"].values() if "path" in model}
    else:
        listed = set(expected["files"])
    here = {name for name in listed if is_inside(name) and (folder / name).is_file()}
    return {EXPECTED, *here} - set(changed_files(folder, expected, here))


def write_results(
    stage: Path,
    scenario: Scenario,
    findings: Findings,
    walked: ForecastTable,
    earlier_sharpes: list[float],
    noise: Noise,
    inputs: dict[str, Path],
) -> None:
    """Write the tables and expected.json. `inputs` are the saved scenario's other files, by their names in it."""
    panel = walked.panel
    _write_forecasts(walked, [model.name for model in scenario.candidates], stage / FORECASTS)
    equity = findings.equity.map(lambda value: float(f"{value:.{_EQUITY_DIGITS}g}")).reset_index(allow_duplicates=True)
    write_table([equity], stage / EQUITY, list(equity), panel.intraday)
    files = inputs | {name: stage / name for name in TABLES if (stage / name).exists()}
    marked = panel.spans if len(panel) <= _MOST_MARKED_BARS else {}
    expected = {
        "format": FORMAT,
        "results": findings.summary,
        "earlier_sharpes": earlier_sharpes,
        "bands": noise.bands,
        "seed_noise": noise.over_seeds,
        "scores": [name for name, one in walked.forecasts.items() if one.kind == "score"],
        "positions": position_digests(findings, FORMAT),
        "scenario_keys": scenario_keys(scenario),
        "files": {name: file_digest(files[name]) for name in sorted(files)},
        "bar_marks": {symbol: bar_marks(panel.bar_marks[rows]) for symbol, rows in marked.items()},
    }
    (stage / EXPECTED).write_text(json_text(expected | {"outline": outline_digest(plain(expected))}), encoding="utf-8")


def scenario_keys(scenario: Scenario) -> list[str]:
    """What its file sets, so that a file that was cut short is noticed even where defaults fill the gap."""
    given = storable(scenario.given)
    given["data"] = dict.fromkeys(given.get("data", {}))  # one entry for a list of files
    return [key for key, _ in flattened(given)]


def bar_marks(marks: Array) -> str:
    """Four hexadecimal digits a bar: enough to find which one was edited."""
    return marks.astype(">u2").tobytes().hex()


def position_digests(findings: Findings, saved_format: int) -> dict[str, str]:
    def named(weights: Array) -> str:
        rounded = np.ascontiguousarray(weights.round(6) + 0)
        return digest(rounded.tolist()) if saved_format == 1 else hashlib.sha256(rounded.data).hexdigest()[:32]

    backtester = findings.evaluation.backtester
    return {name: named(backtester.weights(one)) for name, one in findings.table.forecasts.items()}


def seed_column(model: str, seed: int) -> str:
    return f"{model} (seed {seed})"


def _write_forecasts(table: ForecastTable, candidates: list[str], stem: Path) -> None:
    """A row for each origin, symbol and horizon. A large study keeps only its candidates' columns, as Parquet."""
    rows, size = np.flatnonzero(table.is_origin), MOST_CSV_ROWS // table.horizon
    if len(rows) * len(table.forecasts) <= size:
        write_csv(_wide(table, list(table.forecasts), rows), stem.with_suffix(".csv"), table.panel.intraday)
    else:
        parts = (_wide(table, candidates, rows[first : first + size]) for first in range(0, len(rows), size))
        write_parquet(parts, stem.with_suffix(".parquet"))


def _wide(table: ForecastTable, models: list[str], rows: Array) -> pd.DataFrame:
    panel, cells = table.panel, rows.repeat(table.horizon)
    columns = {
        "origin": panel.times[panel.date[cells]],
        "symbol": pd.Categorical.from_codes(panel.symbol_of[cells], panel.symbols),
        "horizon": np.tile(np.arange(1, table.horizon + 1), len(rows)),
    }
    for name in models:
        one = table.forecasts[name]
        columns[name] = one.values[rows].ravel().astype(float)
        for seed, values in enumerate(() if one.seeds is None else one.seeds):
            columns[seed_column(name, seed)] = values[rows].ravel().astype(float)
    return pd.DataFrame(columns)
