"""How time and memory grow with bars, symbols and steps.

python benchmarks/scaling.py [time] [memory]
"""

import sys
from functools import partial
from typing import Any

import pandas as pd
import simulated
from commands import seconds
from measure import heading, row, scenario, scratch, uncached_run

import outsample

# A fixed number of epochs, so that training work grows exactly as the input does.
MODEL = {"kind": "lstm", "epochs": 20, "validation": 0, "seeds": 1}


def _run(symbols: int, bars: int, walk: dict[str, Any]) -> float:
    prices = simulated.together(11, symbols, bars)
    return seconds(lambda: outsample.run(prices, models=[MODEL], walk=walk, cache=False).write("out"))


def time_growth() -> None:
    """Through the API with workers already started, since start-up would flatter the ratio."""
    heading("Ten times the", "Seconds before", "After", "Ratio")
    rolling = {"train": 756, "window": "rolling"}
    pairs = {
        "bars": (partial(_run, 1, 756 + 2520, rolling), partial(_run, 1, 756 + 25_200, rolling)),
        "symbols": (partial(_run, 2, 2016, rolling), partial(_run, 20, 2016, rolling)),
        "steps": (partial(_run, 1, 3276, rolling | {"step": 60}), partial(_run, 1, 3276, rolling | {"step": 6})),
    }
    pairs["bars"][0]()
    for name, (before, after) in pairs.items():
        small, big = before(), after()
        row(name, f"{small:.1f}", f"{big:.1f}", f"{big / small:.1f}")


def memory() -> None:
    heading("Peak memory", "Largest worker, GB", "All processes, GB")
    simulated.random_walk(12, 756 + 2500).to_csv("one.csv")
    pd.concat(simulated.together(13, 500, 5040), names=["symbol"]).to_parquet("many.parquet")
    pooled = {"kind": "lstm", "pooled": True}
    for name, keys, jobs in (
        (
            "500 retrains of `lstm` in one worker",
            {"data": {"files": ["one.csv"]}, "walk": {"step": 5}, "models": [{"kind": "lstm", "seeds": 1}]},
            1,
        ),
        (
            "Pooled `lstm`, 500 symbols, 20 years, 3 steps",
            {"data": {"files": ["many.parquet"]}, "walk": {"step": 2100}, "models": [pooled]},
            2,
        ),
    ):
        measured = uncached_run(scenario("scenario.toml", **keys), "--jobs", jobs, weigh=True)
        row(name, f"{measured.peak_worker_bytes / 1e9:.2f}", f"{measured.peak_bytes / 1e9:.2f}")


if __name__ == "__main__":
    for study in sys.argv[1:] or ("time", "memory"):
        with scratch():
            {"time": time_growth, "memory": memory}[study]()
