"""How time and memory grow with symbols and bars, as whole processes with their reports.

python benchmarks/scaling.py [largest] [largest-lstm] [release] [growth] [refusals] [cluster]

`release` sets this checkout against release 0.1.0, whose command RELEASE_COMMAND names.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import simulated
from measure import OUTSAMPLE, Measured, heading, process, row, scenario, scratch, uncached_run

YEAR = 252
RIDGE: dict[str, Any] = {"models": [{"kind": "ridge"}], "trading": {"rule": "rank"}}
FEATURES = [
    *("return", "scaled_return", "volatility", "rank(return)", "relative(return)", "rsi_14", "volume_surprise_20"),
    *(f"return_{bars}" for bars in (2, 3, 5, 10, 21, 63)),
    *(f"moving_average_{bars}" for bars in (5, 20, 50)),
    *("volatility_20", "momentum_126_21", "high / low", "close / open"),
]


def market(symbols: int, bars: int, freq: str = "B") -> dict[str, Any]:
    """Written a symbol at a time, so that this process stays small."""
    path, random = f"{symbols}x{bars}.parquet", np.random.default_rng(77)
    size = 0.01 if freq == "B" else 0.0005
    common = 0.7 * size * random.standard_normal(bars)

    def table(number: int) -> pa.Table:
        frame = simulated.bars_from(common + size * random.standard_normal(bars), random, "2000-01-03", freq)
        return pa.Table.from_pandas(frame.round(5).reset_index().assign(symbol=f"S{number:04}"), preserve_index=False)

    first = table(0)
    with pq.ParquetWriter(path, first.schema) as writer:
        for number in range(symbols):
            writer.write_table(table(number) if number else first)
    return {"files": [path]}


def _report(name: str, measured: Measured) -> None:
    written = sum(path.stat().st_size for path in Path("out").rglob("*") if path.is_file())
    row(name, f"{measured.seconds:.1f}", f"{measured.peak_bytes / 1e9:.2f}", f"{written / 1e9:.2f}")


def largest() -> None:
    heading("3,000 symbols, 25 years", "Seconds", "Peak GB", "Output GB")
    _report("`ridge`, the baselines, `rank`", uncached_run(scenario(data=market(3000, 25 * YEAR), **RIDGE), weigh=True))


def largest_lstm() -> None:
    heading("3,000 symbols, 25 years", "Seconds", "Peak GB", "Output GB")
    path = scenario(data=market(3000, 25 * YEAR), models=[{"kind": "lstm", "features": FEATURES}])
    _report(f"Pooled `lstm` on {len(FEATURES)} features", uncached_run(path, weigh=True))


def release() -> None:
    heading("1,000 symbols, 10 years, `ridge`", "Seconds", "Peak GB", "Output GB")
    path = Path(scenario(data=market(1000, 10 * YEAR), models=[{"kind": "ridge"}])).absolute()
    for name, command in (("This release", OUTSAMPLE), ("0.1.0", os.environ["RELEASE_COMMAND"])):
        with scratch():
            _report(name, process(command, "run", path, "--no-cache", "--out", "out", weigh=True))


def growth() -> None:
    heading("Ten times the", "Seconds before", "After", "Ratio", "GB before", "After", "Ratio")
    pairs = {
        "symbols: 100 to 1,000, for 10 years": (RIDGE, [(100, 10 * YEAR, "B"), (1000, 10 * YEAR, "B")]),
        "bars: 100,000 to 1,000,000 minutes": ({"models": RIDGE["models"]}, [(1, 10**5, "min"), (1, 10**6, "min")]),
    }
    for name, (keys, sizes) in pairs.items():
        small, big = (uncached_run(scenario(data=market(*size), **keys), weigh=True) for size in sizes)
        times, peaks = (small.seconds, big.seconds), (small.peak_bytes / 1e9, big.peak_bytes / 1e9)
        row(name, *(f"{value:.1f}" for before, after in (times, peaks) for value in (before, after, after / before)))


def refusals() -> None:
    heading("Refused", "Seconds", "Peak GB")
    chunk = pa.table({"date": pd.date_range("2000", periods=10**6, freq="min"), "close": np.ones(10**6)})
    with pq.ParquetWriter("huge.parquet", chunk.schema) as writer:
        for _ in range(50):
            writer.write_table(chunk)
    minutes = market(1, 10**6, "min")
    cases: dict[str, dict[str, Any]] = {
        "50 million bars": {"data": {"files": ["huge.parquet"]}},
        "`ridge` with a lookback of 5,000": {"data": minutes, "models": [{"kind": "ridge", "lookback": 5000}]},
        "A horizon of 1,000 on a million bars": {"data": minutes, "models": [], "walk": {"horizon": 1000}},
    }
    for name, keys in cases.items():
        measured = process(OUTSAMPLE, "run", scenario(**keys), status=2, weigh=True)
        row(name, f"{measured.seconds:.1f}", f"{measured.peak_bytes / 1e9:.2f}")


def cluster() -> None:
    """Every byte that this process writes to the scheduler's sockets, while a pooled model trains on 200 symbols."""
    import distributed
    from distributed.comm.tcp import TCP
    from sklearn.linear_model import Ridge

    import outsample

    heading("Steps", "MB sent to the cluster")
    sent, write = list[int](), TCP.write

    async def counted(self: Any, *arguments: Any, **options: Any) -> Any:
        size = await write(self, *arguments, **options)
        if (self.name or "").startswith(("Client", "ConnectionPool")) and self.peer_address == address:
            sent.append(size)
        return size

    data = market(200, 10 * YEAR)
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        address, TCP.write = local.scheduler_address, counted
        for steps in (4, 42):
            sent.clear()
            model = {"model": Ridge(), "pooled": True}
            outsample.run({"data": data}, models=model, walk={"step": 1765 // steps + 1}, scheduler=address)
            row(steps, f"{sum(sent) / 1e6:.2f}")


if __name__ == "__main__":
    studies = {
        one.__name__.replace("_", "-"): one for one in (largest, largest_lstm, release, growth, refusals, cluster)
    }
    for study in sys.argv[1:] or studies:
        with scratch():
            studies[study]()
