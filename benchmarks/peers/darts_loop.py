"""Darts' block LSTM."""

import numpy as np
from darts import TimeSeries
from darts.models import BlockRNNModel
from job import Array, Job, main, windows
from lightning_options import QUIET


def fit_and_forecast(job: Job, past: Array, recent: Array, seed: int) -> Array:
    model = BlockRNNModel(
        input_chunk_length=job.lookback,
        output_chunk_length=1,
        model="LSTM",
        hidden_dim=job.units[0],
        n_rnn_layers=len(job.units),
        batch_size=job.batch,
        n_epochs=job.epochs,
        random_state=seed,
        pl_trainer_kwargs=dict(QUIET),
    )
    model.fit(TimeSeries.from_values(past))
    forecasts = model.predict(1, [TimeSeries.from_values(window) for window in windows(recent, job.lookback)])
    return np.array([forecast.values().item() for forecast in forecasts])


if __name__ == "__main__":
    main(fit_and_forecast)
