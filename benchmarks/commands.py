"""Every command and its API call, on small and large inputs.

python benchmarks/commands.py [start-up] [commands] [features]

`start-up` also times release 0.1.0, if RELEASE_COMMAND names its command.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from measure import OUTSAMPLE, heading, process, row, scenario, scratch
from scaling import YEAR, market

import outsample
from outsample.engine.walk.workers import stop_workers
from outsample.scenario.sources import shipped


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def start_up() -> None:
    """The least of three runs. The releases take turns, each in a workspace of its own."""
    releases = {"This release": OUTSAMPLE} | ({"0.1.0": old} if (old := os.environ.get("RELEASE_COMMAND")) else {})
    prices = str(shipped("prices/AAPL.csv"))
    cases = {
        "`--help`": (["--help"], 0),
        "A scenario error": (["run", scenario("error.toml", walk={"trian": 1})], 2),
        "A first `ridge` study of one symbol": (["run", prices, "--model", "ridge", "--no-cache"], 0),
        "The demo": (["run", "--no-cache"], 0),
        "The demo from the cache": (["run"], 0),
    }

    def timed(release: str, arguments: list[str], status: int) -> float:
        out, home = ["--out", release] * (arguments[0] == "run"), {"OUTSAMPLE_HOME": f"{release} workspace"}
        return process(releases[release], *arguments, *out, status=status, env=home).seconds

    heading("Whole process, seconds", *releases)
    for name, case in cases.items():
        rounds = [[timed(release, *case) for release in releases] for _ in range(3)]
        row(name, *(f"{one:.2f}" for one in np.min(rounds, axis=0)))


def commands() -> None:
    """With `ridge`, so that the times are of everything but training."""
    sizes = {"small": market(1, 5 * YEAR), "large": market(100, 15 * YEAR)}
    heading("Seconds", "1 symbol, 5 years: command", "API", "100 symbols, 15 years: command", "API")
    outsample.run({"data": sizes["small"]}, models=[]).html()  # the API is timed with its imports done
    calls: dict[str, tuple[str, Callable[[str], object]]] = {
        "run": ("{0}.toml --out {0}-out", lambda size: outsample.run(f"{size}.toml").write(f"{size}-api")),
        "forecast": ("{}.toml", lambda size: outsample.forecast(f"{size}.toml").write("next")),
        "audit": ("{}.toml --dates 1", lambda size: outsample.audit(f"{size}.toml", dates=1)),
        "save": ("{0}.toml {0}-saved", lambda size: outsample.save(f"{size}.toml", f"{size}-saved")),
        "check": ("{}-saved", lambda size: outsample.check(f"{size}-saved")),
        "compare": ("{0}-out {0}-api", lambda size: outsample.compare(f"{size}-out", f"{size}-api")),
    }
    for name, (arguments, call) in calls.items():
        times = []
        for size, data in sizes.items():
            scenario(f"{size}.toml", data=data, models=[{"kind": "ridge"}], verdict={"count_earlier_trials": False})
            times += [process(OUTSAMPLE, name, *arguments.format(size).split()).seconds, seconds(partial(call, size))]
        row(f"`{name}`", *(f"{one:.1f}" for one in times))
    stop_workers()


def features() -> None:
    """What each feature adds to a study, through the API."""
    data, random = market(300, 15 * YEAR), np.random.default_rng(5)
    bars = pd.read_parquet(data["files"][0], columns=["date", "symbol"])
    days, symbols = pd.DatetimeIndex(bars["date"].unique()), bars["symbol"].unique()
    bars.assign(score=random.normal(size=len(bars))).to_csv("daily.csv", index=False)
    months = pd.date_range(days[0], days[-1], freq="ME", name="date")
    pd.DataFrame(random.normal(size=(len(months), len(symbols))), months, symbols).to_csv("monthly.csv")
    starts = random.integers(0, len(days) // 2, len(symbols)) * (np.arange(len(symbols)) % 2)
    pd.DataFrame({"symbol": symbols, "start": days[starts], "end": ""}).to_csv("members.csv", index=False)
    ranked = {"kind": "ridge", "pooled": True, "target": "rank"}
    fund = {"gross": 2, "target_volatility": 0.1, "max_weight": 0.02, "neutral": "beta", "risk_free": 0.03}
    cases: dict[str, dict[str, Any]] = {
        "The baselines alone": {"models": []},
        "A daily signal from CSV": {"models": ["daily.csv"]},
        "A monthly signal": {"models": ["monthly.csv"]},
        "Pooled `ridge` on ranks": {"models": [ranked]},
        "with members": {"models": [ranked], "data": {"members": "members.csv"}},
        "with five features across symbols": {
            "models": [ranked | {"features": [f"rank(return_{n})" for n in (1, 5, 21, 63, 126)]}]
        },
        "with a user's feature": {"models": [ranked | {"features": [lambda bars: bars["high"] / bars["low"]]}]},
        "with leverage, a volatility target and beta neutrality": {"models": [ranked], "trading": fund},
        "with impact and capacity": {"models": [ranked], "trading": {"impact": 1.0}},
    }
    heading("300 symbols, 15 years, `rank`, with the output folder", "Seconds")
    outsample.run({"data": market(2, 5 * YEAR)}, models=[]).html()
    for name, keys in cases.items():
        base = {"data": data, "trading": {"rule": "rank"}}
        row(name, f"{seconds(lambda: outsample.run(base, cache=False, **keys).write('out')):.1f}")  # noqa: B023


if __name__ == "__main__":
    studies = {"start-up": start_up, "commands": commands, "features": features}
    for study in sys.argv[1:] or studies:
        with scratch():
            studies[study]()
