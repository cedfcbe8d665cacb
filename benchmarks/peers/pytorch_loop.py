"""A plain PyTorch loop, in one process or several."""

import copy
from typing import Any

import numpy as np
import torch
import torch._dynamo  # an optimiser imports this at its first step, which every forked process would repeat
from job import Array, Job, main, windows


def fit_and_forecast(job: Job, past: Array, recent: Array, seed: int) -> Array:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    if job.processes > 1:
        torch.set_num_threads(1)
    lstm, dense = torch.nn.LSTM(1, job.units[0], len(job.units), batch_first=True), torch.nn.Linear(job.units[0], 1)
    network = torch.nn.ModuleList([lstm, dense])
    optimiser = torch.optim.Adam(network.parameters(), job.learning_rate, fused=True)

    def forecast(batch: Any) -> Any:
        return dense(lstm(batch)[0][:, -1])[:, 0]

    inputs, labels = torch.tensor(windows(past[:-1], job.lookback)), torch.tensor(past[job.lookback :])
    split = int(0.8 * len(labels)) if job.patience else len(labels)
    best, least, best_epoch = network.state_dict(), np.inf, 0
    for epoch in range(job.epochs):
        for rows in torch.randperm(split).split(job.batch):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(forecast(inputs[rows]), labels[rows]).backward()
            optimiser.step()
        if job.patience:
            with torch.no_grad():
                loss = torch.nn.functional.mse_loss(forecast(inputs[split:]), labels[split:]).item()
            if loss < least:
                best, least, best_epoch = copy.deepcopy(network.state_dict()), loss, epoch
            if epoch - best_epoch >= job.patience:
                break
    network.load_state_dict(best)
    with torch.no_grad():
        return np.asarray(forecast(torch.tensor(windows(recent, job.lookback))))


if __name__ == "__main__":
    main(fit_and_forecast)
