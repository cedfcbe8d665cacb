"""Every command and its API call, on small and large inputs.

python benchmarks/commands.py [start-up] [commands] [large]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import simulated
from measure import OUTSAMPLE, heading, process, row, scenario, scratch, uncached_run

import outsample
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.settings.data import DataSettings
from outsample.engine.walk.workers import stop_workers
from outsample.scenario.sources import shipped


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def quickest(*command: object, status: int = 0) -> float:
    return min(process(*command, status=status).seconds for _ in range(3))


def start_up() -> None:
    heading("Whole process", "Seconds", "Against")
    row("`--help`", f"{quickest(OUTSAMPLE, '--help'):.2f}", "")
    row("A scenario error", f"{quickest(OUTSAMPLE, 'run', scenario(walk={'trian': 1}), status=2):.2f}", "")
    data = {"files": [str(shipped("prices/AAPL.csv"))]}
    row("The demo", f"{process(OUTSAMPLE, 'run').seconds:.1f}", "")
    rerun, importing = (
        quickest(OUTSAMPLE, "run", scenario(data=data, trading={"fee_bps": 3})),
        quickest(sys.executable, "-c", "import vectorbt"),
    )
    row("The demo again, with new costs", f"{rerun:.1f}", f"{rerun / importing:.2f} x importing vectorbt")
    once = uncached_run(scenario(data=data, walk={"step": "all"})).seconds
    daily = uncached_run(scenario(data=data, walk={"step": 1, "update": "rescale", "retrain_every": "never"})).seconds
    row("`rescale` at every bar for ten years", f"{daily:.1f}", f"{daily / once:.2f} x a run with one training")
    simulated.random_walk(5, 253).to_csv("year.csv")
    tutorial = uncached_run(
        scenario(data={"files": ["year.csv"]}, walk={"train": 229, "step": "all"}, models=[{"kind": "stateful_lstm"}])
    )
    row("`stateful_lstm`: 3,000 epochs on 229 bars", f"{tutorial.seconds:.1f}", "")


def write_symbols(folder: str, symbols: int, bars: int) -> dict[str, Any]:
    Path(folder).mkdir()
    for name, frame in simulated.together(77, symbols, bars).items():
        frame.round(6).to_csv(f"{folder}/{name}.csv")
    return {"files": [folder]}


def commands() -> None:
    """With `ridge`, so that the times are of everything but training."""
    sizes = {"small": write_symbols("small", 1, 1260), "large": write_symbols("large", 20, 5040)}
    heading("Seconds", "1 symbol, 5 years: command", "API", "20 symbols, 20 years: command", "API")
    outsample.run("small", models=[]).html()  # the API is timed with its imports done, as in a notebook
    calls: dict[str, tuple[str, Callable[[str], object]]] = {
        "data": (
            "{}.toml",
            lambda size: prepare_prices(load_quotes(settings := DataSettings(files=(size,))), settings),
        ),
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
            times += [process(OUTSAMPLE, name, *arguments.format(size).split()).seconds, seconds(lambda: call(size))]  # noqa: B023
        row(f"`{name}`", *(f"{one:.1f}" for one in times))
    stop_workers()
    print(*(f"\n`{name}`: {quickest(OUTSAMPLE, name):.2f} s." for name in ("trials", "cache")))


def large() -> None:
    heading("Large input", "Seconds", "Result")
    minutes = simulated.random_walk(9, 2_000_000, freq="min")
    minutes = (100 * (minutes / 100) ** 0.03).round(4).assign(volume=minutes["volume"])
    minutes.to_csv("minutes.csv")
    settings = DataSettings(files=("minutes.csv",))
    ours = min(seconds(lambda: prepare_prices(load_quotes(settings), settings)) for _ in range(2))
    pandas = min(seconds(lambda: pd.read_csv("minutes.csv", index_col=0, parse_dates=True)) for _ in range(2))
    row("Loading 2,000,000 minute bars", f"{ours:.1f}", f"{ours / pandas:.2f} x `pandas.read_csv`")
    minutes.iloc[:500_000].to_csv("minutes.csv")
    grid = [{"kind": "ridge", "grid": {"lookback": list(range(1, 11))}}]
    cases: dict[str, dict[str, Any]] = {
        "500,000 minute bars, 10 steps": {
            "data": {"files": ["minutes.csv"]},
            "walk": {"train": 10_000, "step": 50_000},
            "models": [{"kind": "ridge"}],
        },
        "50 symbols, 10 ridges refitted yearly, 20 years": {
            "data": write_symbols("fifty", 50, 5040),
            "walk": {"step": 252},
            "models": grid,
        },
    }
    for name, keys in cases.items():
        took = uncached_run(scenario("scenario.toml", **keys)).seconds
        row(name, f"{took:.1f}", f"a report of {Path('out/report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    for study in sys.argv[1:] or ("start-up", "commands", "large"):
        with scratch():
            {"start-up": start_up, "commands": commands, "large": large}[study]()
