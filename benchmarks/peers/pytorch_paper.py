"""Fischer and Krauss's recipe in PyTorch, with a window for each label, timed on every core at once.

Reads market.json and market.npz, as pytorch_market.py does. Writes paper.json: the seconds that one core takes to train
on a window, and to validate on one.
"""

import json
import time
from pathlib import Path

import numpy as np
import torch
from job import over_processes

JOB = json.loads(Path("market.json").read_text())
LOOKBACK, UNITS, DROPOUT = 240, 25, 0.1
BATCH = 128  # our choice


def seconds_a_window(seed: int) -> tuple[float, float]:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    with np.load("market.npz") as market:
        returns, labels = torch.tensor(market["features"][..., :1]), torch.tensor(market["labels"])
    ends = (~labels[:, LOOKBACK:].isnan()).nonzero()
    ends = ends[torch.randint(len(ends), (JOB["paper_windows"],))]
    lstm, dense = torch.nn.LSTM(1, UNITS, batch_first=True), torch.nn.Linear(UNITS, 2)
    optimiser = torch.optim.RMSprop([*lstm.parameters(), *dense.parameters()], 0.001)

    def epoch(training: bool) -> float:
        started = time.perf_counter()
        for symbol, start in (rows.T for rows in ends.split(BATCH)):
            windows = returns[symbol[:, None], start[:, None] + torch.arange(1, LOOKBACK + 1)]
            with torch.set_grad_enabled(training):
                output = dense(lstm(torch.nn.functional.dropout(windows, DROPOUT, training))[0][:, -1])
                loss = torch.nn.functional.cross_entropy(output, (labels[symbol, start + LOOKBACK] > 0).long())
            if training:
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        return (time.perf_counter() - started) / len(ends)

    return min(epoch(training=True) for _ in range(3)), epoch(training=False)


if __name__ == "__main__":
    timed = over_processes(seconds_a_window, JOB["processes"], [(seed,) for seed in range(JOB["processes"])])
    Path("paper.json").write_text(json.dumps(np.mean(timed, axis=0).tolist()))
