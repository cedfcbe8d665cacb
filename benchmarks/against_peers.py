"""Outsample against other ways of doing the same walk, as whole processes on all cores.

python benchmarks/against_peers.py [same-work] [same-answer]

The peers are installed into build/peers, or found in the environment that PEERS_ENV names.
"""

import json
import os
import subprocess
import sys
import timeit
import venv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import simulated
from measure import heading, process, row, scenario, scratch, uncached_run
from threadpoolctl import threadpool_limits

PEERS = Path(__file__).absolute().parent / "peers"
CORES = os.cpu_count() or 1
NETWORK = {"lookback": 60, "units": 50, "layers": 2, "batch": 32}
RETRAINS, WINDOWS, EPOCHS, STEP = 48, 800, 5, 21
ANSWER_RETRAINS = 16


def peers_python() -> Path:
    folder = Path(os.environ.get("PEERS_ENV") or PEERS.parent.parent / "build" / "peers")
    if not (python := folder / "bin" / "python").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "torch", "neuralforecast", "darts[torch]"], check=True
        )
    return python


def peer(python: Path | str, script: str, **job: Any) -> float:
    Path("job.json").write_text(json.dumps({"series": "series.npy", "out": "forecasts.npy", **job}))
    return process(python, PEERS / f"{script}_loop.py", "job.json").seconds


def matrix_product_limit() -> float:
    """Operations a second of a large float32 product on one core, times the cores."""
    matrix = np.ones((1024, 1024), np.float32)
    with threadpool_limits(1):
        return CORES * 2 * 1024**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=30))


def same_work(python: Path) -> None:
    train = WINDOWS + 60
    bars = simulated.random_walk(2024, train - 1 + RETRAINS * STEP)
    bars.to_csv("prices.csv")
    np.save("series.npy", bars["close"].to_numpy())
    model = {"kind": "compact_lstm", "dense": [], "lookback": 60, "epochs": EPOCHS}
    path = scenario(
        data={"files": ["prices.csv"]}, walk={"train": train, "step": STEP, "window": "rolling"}, models=[model]
    )
    job = {"train": train, "step": STEP, "rolling": True, "epochs": EPOCHS, **NETWORK}
    # Ours runs before, between and after the others, since a shared machine's speed wanders.
    ours = [uncached_run(path).seconds]
    times = {"PyTorch loop": peer(python, "pytorch", **job)}
    times["PyTorch loop, a process a core"] = peer(python, "pytorch", processes=CORES, **job)
    ours.append(uncached_run(path).seconds)
    times |= {"neuralforecast": peer(python, "neuralforecast", **job), "Darts": peer(python, "darts", **job)}
    times["Keras loop"] = peer(sys.executable, "keras", **job)
    ours.append(uncached_run(path).seconds)
    heading("Same training work", "Seconds", "Times ours")
    row(f"Outsample (median of {', '.join(f'{one:.1f}' for one in ours)})", f"{np.median(ours):.1f}", 1)
    for name, seconds in times.items():
        row(name, f"{seconds:.1f}", f"{seconds / np.median(ours):.2f}")
    # Each weight is multiplied and added once forward and twice backward, for each bar of each window.
    operations = 6 * 60 * 200 * (51 + 100) * WINDOWS * EPOCHS * RETRAINS
    limit = matrix_product_limit()
    share = operations / np.median(ours) / limit
    print(f"\nThe whole process reaches {share:.0%} of the matrix-product limit, {limit / 1e9:.0f} GFLOP/s.")


def _expected_r2(truth: simulated.Array, forecast: simulated.Array) -> float:
    """The R2 that these forecasts earn on average, free of the luck of one run of outcomes."""
    return float(np.mean(truth**2 - (truth - forecast) ** 2) / simulated.VOLATILITY**2)


def same_answer(python: Path) -> None:
    """The peer is the PyTorch loop, which `same_work` finds fastest, with three seeds and early stopping."""
    scores = [f"{whose} {kind}R²" for kind in ("", "expected ") for whose in ("Peer's", "Our")]
    heading("Peer's network", "Series", *scores, "Peer's seconds", "Ours", "Times ours")
    small = {"lookback": 16, "units": 8, "layers": 1, "batch": 32, "learning_rate": 0.003}
    walk = {"train": 755, "step": 63, "rolling": False, "epochs": 200, "patience": 10, "seeds": 3}
    for name, network, seeds in (("2 x 50, 60 bars", NETWORK, [31]), ("1 x 8, 16 bars", small, [32, 33])):
        found = []
        for seed in seeds:
            bars, truth = simulated.linear_edge(seed, 755 + 63 * ANSWER_RETRAINS)
            bars.to_csv("prices.csv")
            returns = bars["close"].pct_change().to_numpy()[1:]
            np.save("series.npy", returns)
            ours, theirs = uncached_run("prices.csv").seconds, peer(python, "pytorch", **walk, **network)
            own = pd.read_csv("out/forecasts.csv").query("model == 'lstm'")["forecast_return"].to_numpy()
            forecasts = np.load("forecasts.npy")[:-1], own
            r2 = [1 - np.sum((returns[755:] - one) ** 2) / np.sum(returns[755:] ** 2) for one in forecasts]
            found.append([*r2, *(_expected_r2(truth[755:-1], one) for one in forecasts), theirs, ours])
        *r2, theirs, ours = np.mean(found, axis=0)
        row(name, len(seeds), *(f"{one:.2%}" for one in r2), f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    installed = peers_python()
    for study in sys.argv[1:] or ("same-work", "same-answer"):
        with scratch():
            {"same-work": same_work, "same-answer": same_answer}[study](installed)
