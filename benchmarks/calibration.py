"""How often the verdict is wrong, on series whose truth is known. Prints the table of docs/verdict.md.

python benchmarks/calibration.py [--series 200] [--lstm-series 40] [--first-seed 10000] [--only WORD]
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import simulated
from scipy.stats import binomtest

import outsample
from outsample.engine.walk.workers import stop_workers
from outsample.reports.wording import VERDICTS, ranked_candidates


@dataclass(frozen=True)
class Row:
    series: str
    model: str
    make: Callable[[int], Any]  # prices, or prices and the true forecasts
    rule: str = "long_flat"
    has_skill: bool = False


ROWS = (
    Row("Random walk", "ridge", simulated.random_walk),
    Row("Random walk", "lstm", simulated.random_walk),
    Row("Drift, fat tails, clustered volatility", "ridge", simulated.clustered),
    Row("Drift, fat tails, clustered volatility", "lstm", simulated.clustered),
    Row("Drift, fat tails, clustered volatility", "constant", simulated.clustered),
    Row("Drift, fat tails, clustered volatility", "volatility timing", simulated.clustered, "proportional"),
    Row("Random walk", "best of 20 ridges", simulated.random_walk),
    Row("20 symbols that move together", "ridge", simulated.together),
    Row("50 bp bounce, true opens", "ridge", partial(simulated.bouncing, opens_repeat=False), has_skill=True),
    Row("50 bp bounce, repeated opens", "ridge", partial(simulated.bouncing, opens_repeat=True), has_skill=True),
    Row("Planted lag-one edge, 2%", "ridge", simulated.linear_edge, "long_short", True),
    Row("Planted lag-one edge, 2%", "lstm", simulated.linear_edge, "long_short", True),
    Row("Planted size edge, 5%", "ridge", simulated.size_edge, "long_short"),
    Row("Planted size edge, 5%", "lstm", simulated.size_edge, "long_short", True),
)


def _model(name: str, prices: Any, folder: Path) -> dict[str, Any]:
    if name == "best of 20 ridges":
        return {"kind": "ridge", "grid": {"lookback": list(range(1, 21))}}
    if name in ("ridge", "lstm"):
        return {"kind": name}
    # The true drift, or that scaled by calm: both know something, but nothing about the next return's direction.
    forecast = pd.Series(0.2 / 252, prices.index)
    if name == "volatility timing":
        forecast *= simulated.VOLATILITY / prices["close"].pct_change().ewm(span=20).std()
    forecast.rename_axis("origin").rename("forecast_return").dropna().to_csv(folder / "forecasts.csv")
    return {"kind": "file", "path": str(folder / "forecasts.csv")}


def _judge(row: Row, seed: int) -> tuple[str, float, float]:
    """The best candidate's verdict and R2, and the true model's R2."""
    made = row.make(seed)
    prices, truth = made if isinstance(made, tuple) else (made, None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OUTSAMPLE_HOME"] = folder
        models = [_model(row.model, prices, Path(folder))]
        summary = outsample.run(prices, models=models, trading={"rule": row.rule}, jobs=1, cache=False).summary
    best = summary["models"][ranked_candidates(summary)[0]]
    true_r2 = 0.0
    if truth is not None:
        actual = prices["close"].pct_change().to_numpy()[756:]
        true_r2 = 1 - np.sum((actual - truth[755:-1]) ** 2) / np.sum(actual**2)
    return best["verdict"], best["forecast"]["r2_oos"], true_r2


def _judge_all(row: Row, seeds: range) -> list[tuple[str, float, float]]:
    try:
        return [_judge(row, seed) for seed in seeds]
    finally:
        stop_workers()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("series", 200), ("lstm-series", 40), ("first-seed", 10_000), ("jobs", os.cpu_count())):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    print(f"| Series | Model | Rule | Runs | {' | '.join(VERDICTS)} | p | Mean R² | True R² |\n{'|---' * 12}|")
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for number, row in enumerate(ROWS):
            if options.only not in f"{row.series} {row.model}":
                continue
            first = options.first_seed + 1_000 * number
            seeds = range(first, first + (options.lstm_series if row.model == "lstm" else options.series))
            shares = [seeds[job :: options.jobs] for job in range(options.jobs)]
            verdicts, r2, true_r2 = zip(
                *(one for part in pool.map(partial(_judge_all, row), shares) for one in part), strict=True
            )
            counts = Counter(verdicts)
            credited = binomtest(counts["edge"] + counts["skill_only"], len(seeds), 0.05, alternative="greater")
            cells = [
                *(row.series, row.model, row.rule, str(len(seeds))),
                *(f"{counts[verdict] / len(seeds):.1%}" for verdict in VERDICTS),
                "" if row.has_skill else f"{credited.pvalue:.2f}",
                f"{np.mean(r2):.2%}",
                f"{np.mean(true_r2):.2%}" if any(true_r2) else "",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
