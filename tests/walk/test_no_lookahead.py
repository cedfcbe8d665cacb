import numpy as np
import pytest
from simulated import random_walk
from support import TINY_LSTM, assert_same_past, forecasts_of, with_another_future

import outsample

BARS = random_walk(3, 260)
INSIDE_A_STEP = BARS.index[187]


@pytest.mark.parametrize("window", ["expanding", "rolling"])
@pytest.mark.parametrize("update", ["retrain", "finetune", "rescale"])
def test_another_future_leaves_the_past_alone(update, window):
    walk = {"train": 100, "step": 20, "update": update, "window": window, "retrain_every": 3, "horizon": 3}
    models = [TINY_LSTM, TINY_LSTM | {"name": "levels", "target": "price", "scaler": "minmax", "loss_on": "last_bar"}]
    keys = {"models": [*models, {"kind": "selector"}], "walk": walk, "trading": {"rule": "long_short"}, "cache": False}
    whole = outsample.run(BARS, **keys)
    assert_same_past(whole, outsample.run(with_another_future(BARS, INSIDE_A_STEP), **keys), INSIDE_A_STEP)
    assert_same_past(whole, outsample.run(BARS.iloc[:189], **keys), INSIDE_A_STEP)


@pytest.mark.parametrize("scaler", ["minmax", "standard", "robust"])
def test_a_later_spike_leaves_earlier_scalers_alone(scaler):
    spiked = BARS.copy()
    spiked.iloc[200] *= 10
    keys = {
        "models": {"kind": "ridge", "target": "price", "scaler": scaler, "alpha": 50},
        "walk": {"train": 100, "step": 1},
    }
    assert_same_past(outsample.run(BARS, **keys), outsample.run(spiked, **keys), BARS.index[199])


@pytest.mark.parametrize("pooled", [False, True])
def test_late_listings_and_different_calendars(pooled):
    symbols = {"A": BARS, "LATE": random_walk(4, 260).iloc[70:], "GAPS": random_walk(5, 260).drop(BARS.index[::7])}
    keys = {"models": TINY_LSTM | {"pooled": pooled}, "walk": {"train": 100, "step": 25}, "cache": False}
    whole = outsample.run(symbols, **keys)
    assert_same_past(
        whole, outsample.run({s: bars.loc[: BARS.index[190]] for s, bars in symbols.items()}, **keys), INSIDE_A_STEP
    )
    assert forecasts_of(whole, "lstm")["LATE"].index[0][0] == BARS.index[169]
    alone = forecasts_of(outsample.run({"A": BARS}, **keys), "lstm")["A"]
    assert alone.equals(forecasts_of(whole, "lstm")["A"]) != pooled


def test_the_price_level_changes_no_forecast_return():
    keys = {"models": TINY_LSTM, "walk": {"train": 200}}
    first, second = (forecasts_of(outsample.run(BARS * scale, **keys), "lstm") for scale in (1, 1024))
    np.testing.assert_array_equal(first, second)
