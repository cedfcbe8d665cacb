"""neuralforecast's LSTM, with as many batches as the others' epochs hold."""

import math

import numpy as np
import pandas as pd
from job import Array, Job, main, windows
from lightning_options import QUIET
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MSE
from neuralforecast.models import LSTM


def _long(rows: Array) -> pd.DataFrame:
    series, bar = np.indices(rows.shape)
    return pd.DataFrame({"unique_id": series.ravel(), "ds": bar.ravel(), "y": rows.ravel()})


def fit_and_forecast(job: Job, past: Array, recent: Array, seed: int) -> Array:
    steps = job.epochs * math.ceil((len(past) - job.lookback) / job.batch)
    model = LSTM(
        h=1,
        input_size=job.lookback,
        encoder_hidden_size=job.units[0],
        encoder_n_layers=len(job.units),
        decoder_layers=1,
        loss=MSE(),
        max_steps=steps,
        val_check_steps=steps,
        windows_batch_size=job.batch,
        scaler_type="identity",
        random_seed=seed,
        **QUIET,
    )
    forecaster = NeuralForecast([model], freq=1)
    forecaster.fit(_long(past[None]))
    return np.asarray(forecaster.predict(_long(windows(recent, job.lookback)[:, :, 0]))["LSTM"])


if __name__ == "__main__":
    main(fit_and_forecast)
