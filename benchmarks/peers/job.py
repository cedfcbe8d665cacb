"""The walk that every peer runs: a fresh network at each step, on a series that the benchmark has written out."""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Job:
    series: str  # a .npy file
    out: str
    train: int
    step: int
    rolling: bool
    lookback: int
    units: int
    layers: int
    batch: int
    epochs: int
    learning_rate: float = 0.001
    patience: int = 0  # with it, the last fifth validates
    seeds: int = 1
    processes: int = 1


# (job, scaled past, scaled series from the first window to the last origin, seed) gives scaled forecasts.
FitAndForecast: TypeAlias = Callable[[Job, Array, Array, int], Array]


def windows(series: Array, lookback: int) -> Array:
    return np.ascontiguousarray(sliding_window_view(series, lookback)[:, :, None])


def _step(job: Job, fit_and_forecast: FitAndForecast, origin: int) -> Array:
    series = np.load(job.series)
    past = series[origin + 1 - job.train if job.rolling else 0 : origin + 1]
    offset, spread = (past.min(), np.ptp(past)) if job.rolling else (0, past.std())
    recent = series[origin + 1 - job.lookback : origin + job.step]
    past, recent = (((part - offset) / spread).astype(np.float32) for part in (past, recent))
    forecasts = [fit_and_forecast(job, past, recent, origin * 10 + seed).ravel() for seed in range(job.seeds)]
    unscaled: Array = np.mean(forecasts, axis=0) * spread + offset
    return unscaled


def main(fit_and_forecast: FitAndForecast) -> None:
    job = Job(**json.loads(Path(sys.argv[1]).read_text()))
    origins, step = range(job.train - 1, len(np.load(job.series)), job.step), partial(_step, job, fit_and_forecast)
    if job.processes == 1:
        forecasts = list(map(step, origins))
    else:
        with ProcessPoolExecutor(job.processes, get_context("spawn")) as pool:
            forecasts = list(pool.map(step, origins))
    np.save(job.out, np.concatenate(forecasts))
