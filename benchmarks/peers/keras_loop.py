"""A plain Keras loop, as the tutorials write it."""

import keras
import numpy as np
from job import Array, Job, main, windows


def fit_and_forecast(job: Job, past: Array, recent: Array, seed: int) -> Array:
    keras.utils.set_random_seed(seed)
    model = keras.Sequential([keras.Input((job.lookback, 1))])
    for layer, units in enumerate(job.units):
        model.add(keras.layers.LSTM(units, return_sequences=layer < len(job.units) - 1))
        if job.dropout:
            model.add(keras.layers.Dropout(job.dropout[layer]))
    model.add(keras.layers.Dense(1))
    model.compile("adam", "mse")
    model.fit(windows(past[:-1], job.lookback), past[job.lookback :], job.batch, job.epochs, verbose=0)
    return np.asarray(model(windows(recent, job.lookback)))


if __name__ == "__main__":
    main(fit_and_forecast)
