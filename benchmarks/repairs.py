"""What checking and repairing prices costs beside loading them, and what it finds in vendors' files.

    python benchmarks/repairs.py [--data FOLDER] [--symbols 1000] [--bars 2520]

FOLDER holds dirty/ (files beside their -fixed twins) and panels/, as the tests on vendors' files expect.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from simulated import clustered

from outsample.engine.panel.panel import Panel
from outsample.engine.prices import prepare
from outsample.engine.prices.load import load_quotes
from outsample.engine.settings.data import DataSettings

CHECKS = (
    *("remove_impossible_prices", "remove_rows_on_shut_days", "remove_idle_rows", "remove_filled_holidays"),
    *("repair_stray_prices", "repair_jumps", "blocked_rows"),
)
REPEATS = 3
DISTINCT_SERIES = 20


def loaded(path: Path) -> Panel:
    settings = DataSettings(files=(str(path),))
    return prepare.prepare_prices(load_quotes(settings), settings)


@contextmanager
def timed_checks() -> Iterator[list[float]]:
    """Yields a list that gathers the seconds of every call to a check."""
    seconds: list[float] = []

    def timed(check: Any) -> Any:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = check(*arguments)
            seconds.append(time.perf_counter() - start)
            return result

        return call

    with ExitStack() as stack:
        for name in CHECKS:
            stack.enter_context(patch.object(prepare, name, timed(getattr(prepare, name))))
        yield seconds


def time_row(name: str, path: Path) -> str:
    runs = []
    for _ in range(REPEATS):
        with timed_checks() as seconds:
            start = time.perf_counter()
            bars = len(loaded(path))
            runs.append((time.perf_counter() - start - sum(seconds), sum(seconds)))
    loading, checking = min(runs, key=sum)
    return f"| {name} | {bars:,} | {loading:.3f} | {checking:.3f} | {checking / loading:.0%} |"


def simulated_files(folder: Path, symbols: int, bars: int) -> dict[str, Path]:
    series = [clustered(seed, bars).round(4) for seed in range(DISTINCT_SERIES)]
    market = pd.concat({f"S{at:04}": series[at % len(series)] for at in range(symbols)}, names=["symbol"])
    market.reset_index().to_parquet(folder / "long.parquet")
    market.to_csv(folder / "long.csv")
    series[0].to_csv(folder / "one.csv")
    return {
        "one symbol, CSV": folder / "one.csv",
        f"{symbols:,} symbols, CSV": folder / "long.csv",
        f"{symbols:,} symbols, Parquet": folder / "long.parquet",
    }


def counted(panel: Panel) -> str:
    kinds = Counter(repair.kind for repair in panel.repairs).most_common()
    return ", ".join(f"{kind} {count:,}" for kind, count in kinds) or "none"


def twin_row(path: Path) -> str:
    """Both files go through the checks. Their daily returns are then compared on the dates that both keep."""
    panel, twin = loaded(path), path.with_stem(f"{path.stem}-fixed")
    difference = "no twin"
    if twin.exists():
        closes = pd.concat([pd.Series(one.close, one.times) for one in (panel, loaded(twin))], axis=1, join="inner")
        difference = f"{np.abs(np.log(closes).diff().diff(axis=1).iloc[:, 1]).max():.2%}"
    return f"| {path.stem} | {counted(panel)} | {len(panel.doubts)} | {difference} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--symbols", type=int, default=1000)
    parser.add_argument("--bars", type=int, default=2520)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        files = simulated_files(Path(scratch), options.symbols, options.bars)
        markets = {}
        if options.data:
            whole, closes = options.data / "panels/sp500_daily_1990_2015.parquet", Path(scratch, "closes.parquet")
            adjusted = pd.read_parquet(whole, columns=["date", "symbol", "adj_close"])
            adjusted.rename(columns={"adj_close": "close"}).to_parquet(closes)
            markets = {"S&P 500, Parquet": whole, "S&P 500, closes only": closes}
        print("| Prices | Bars | Loading, s | Checks and repairs, s | Added |\n|---|--:|--:|--:|--:|")
        for name, path in (files | markets).items():
            print(time_row(name, path), flush=True)
        if options.data:
            print("\n| File | Repairs | Doubts | Largest difference from its twin's return |\n|---|---|--:|--:|")
            for path in sorted((options.data / "dirty").glob("*.csv")):
                if not path.stem.endswith("-fixed"):
                    print(twin_row(path))
            for name, path in markets.items():
                panel = loaded(path)
                print(f"| {name} | {counted(panel)} | {len(panel.doubts)} | no twin |")


if __name__ == "__main__":
    main()
