"""A plain Keras loop, as the tutorials write it."""

import keras
import numpy as np
from job import Array, Job, main, windows


def fit_and_forecast(job: Job, past: Array, recent: Array, seed: int) -> Array:
    keras.utils.set_random_seed(seed)
    lstms = [keras.layers.LSTM(job.units, return_sequences=layer < job.layers - 1) for layer in range(job.layers)]
    model = keras.Sequential([keras.Input((job.lookback, 1)), *lstms, keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(windows(past[:-1], job.lookback), past[job.lookback :], job.batch, job.epochs, verbose=0)
    return np.asarray(model.predict(windows(recent, job.lookback), verbose=0))


if __name__ == "__main__":
    main(fit_and_forecast)
