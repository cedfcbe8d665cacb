"""Bare PyTorch on a whole market: it only trains and forecasts, on features that the benchmark has written out.

Reads market.json and market.npz: features [symbols, dates, features], labels [symbols, dates] and each fit's origin.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._dynamo  # an optimiser imports this at its first step, which every forked process would repeat
from job import Array, over_processes

JOB = json.loads(Path("market.json").read_text())
with np.load("market.npz") as market:
    FEATURES, LABELS, ORIGINS = market["features"], market["labels"], market["origins"]


def fit_and_forecast(origin: int, seed: int) -> Array:
    """The pooled `lstm`'s network and schedule: a loss on every bar, and forecasts that carry the state."""
    torch.manual_seed(origin * 10 + seed)
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    lookback, first = JOB["lookback"], max(origin + 1 - JOB["max_train"], 0)
    lstm, dense = torch.nn.LSTM(FEATURES.shape[2], JOB["units"], batch_first=True), torch.nn.Linear(JOB["units"], 1)
    weights = [*lstm.parameters(), *dense.parameters()]
    optimiser = torch.optim.AdamW(weights, JOB["learning_rate"], weight_decay=JOB["weight_decay"], fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, JOB["decay"])

    def forecast(sequences: Any) -> Any:
        return dense(lstm(sequences)[0])[..., 0]

    for _ in range(JOB["epochs"]):
        start = first + int(torch.randint(lookback, ()))
        dates = slice(start, start + (origin - start) // lookback * lookback)
        inputs = torch.from_numpy(FEATURES[:, dates].reshape(-1, lookback, FEATURES.shape[2]))
        labels = torch.from_numpy(LABELS[:, dates].reshape(-1, lookback))
        usable = (~labels[:, -1].isnan()).nonzero()[:, 0]
        for rows in usable[torch.randperm(len(usable))].split(JOB["batch_size"])[: JOB["steps_per_epoch"]]:
            wanted = labels[rows]
            known = ~wanted.isnan()
            optimiser.zero_grad()
            (((forecast(inputs[rows]) - wanted.nan_to_num()) ** 2 * known).sum() / known.sum()).backward()
            optimiser.step()
        schedule.step()
    with torch.no_grad():
        sequences = torch.from_numpy(FEATURES[:, origin + 1 - lookback : origin + JOB["step"]])
        return np.asarray(forecast(sequences)[:, lookback - 1 :])


if __name__ == "__main__":
    fits = [(origin, seed) for origin in ORIGINS.tolist() for seed in range(JOB["seeds"])]
    found = over_processes(fit_and_forecast, JOB["processes"], fits)
    averages = [np.mean(found[at : at + JOB["seeds"]], axis=0) for at in range(0, len(found), JOB["seeds"])]
    np.save("forecasts.npy", np.concatenate(averages, axis=1))
