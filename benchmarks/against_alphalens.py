"""Our figures across symbols against alphalens-reloaded's: five-day reversal among the S&P 500's members.

OUTSAMPLE_TEST_DATA=FOLDER python benchmarks/against_alphalens.py

Alphalens is installed into build/alphalens, or found in the environment that ALPHALENS_ENV names. Each side is timed
from checked prices and a signal in memory to its figures. Alphalens is timed on one horizon, and we on six.
"""

import json
import os
import subprocess
import time
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import heading, process, row, scratch

from outsample.engine.evidence.by_date import by_date
from outsample.engine.evidence.cross_section import cross_section
from outsample.engine.evidence.schedule import every_bar
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.load import load_quotes
from outsample.scenario.scenario import Scenario
from outsample.study.stages import load_panel

HERE = Path(__file__).absolute().parent


def alphalens_python() -> Path:
    folder = Path(os.environ.get("ALPHALENS_ENV") or HERE.parent / "build" / "alphalens").absolute()
    if not (python := folder / "bin" / "python").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "alphalens-reloaded", "pyarrow"], check=True)
    return python


def main() -> None:
    python, panels = alphalens_python(), Path(os.environ["OUTSAMPLE_TEST_DATA"], "panels").absolute()
    files = {"files": str(panels / "sp500_daily_1990_2015.parquet"), "members": str(panels / "sp500_membership.csv")}
    scenario = Scenario.of({"data": files})
    panel = load_panel(scenario, load_quotes(scenario.data))
    reversal = 1 - panel.close / panel.shifted(panel.close, 5)
    origins = {symbol: int(panel.times_of(symbol).searchsorted(panel.members_from)) for symbol in panel.symbols}
    origins = {symbol: first for symbol, first in origins.items() if first < len(panel.times_of(symbol))}

    start = time.perf_counter()
    table = ForecastTable(replace(panel), "close", 1, origins, {})
    ours = cross_section(by_date(every_bar(table, 1), {"": reversal}, [""])[""])
    seconds = time.perf_counter() - start

    with scratch():
        for name, values in (("signal", np.where(panel.is_member, reversal, np.nan)), ("closes", panel.close)):
            pd.DataFrame(table.wide(values), table.times, table.symbols).to_parquet(f"{name}.parquet")
        process(python, HERE / "peers" / "alphalens_analysis.py")
        theirs = json.loads(Path("alphalens.json").read_text())
    heading("Figure", "Outsample", "Alphalens")
    row("Rank IC", f"{ours.rank_ic:.5f}", f"{theirs['rank_ic']:.5f}")
    row("Rank IC over 21 bars", f"{ours.decay[21]:.5f}", f"{theirs['rank_ic_21']:.5f}")
    for title, key, unit in (
        ("Quantile returns, bp", "quantile_returns", 1e4),
        ("Turnover, %", "quantile_turnover", 100),
    ):
        row(title, *(", ".join(f"{unit * x:.2f}" for x in side) for side in (getattr(ours, key), theirs[key])))
    row("Persistence", f"{ours.persistence:.5f}", f"{theirs['persistence']:.5f}")
    row("Seconds", f"{seconds:.2f}", f"{theirs['seconds']:.2f}, {theirs['seconds'] / seconds:.1f} times ours")


if __name__ == "__main__":
    main()
