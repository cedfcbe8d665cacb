"""Spy models record what the walk hands them."""

import json
from pathlib import Path

import numpy as np
import pytest
from simulated import random_walk
from support import closes, forecasts_of

import outsample

# Each close is its bar's number plus 1000, so a value says which bar it came from.
NUMBERED = closes(1000 + np.arange(50))


def spy_on(**keys):
    log = Path("fits.jsonl").absolute()
    log.write_text("")

    class Spy:
        def fit(self, rows, labels, kind="fit"):
            with log.open("a") as file:
                print(json.dumps([kind, rows.min() - 1000, rows.max() - 1000, labels.max() - 1000]), file=file)

        def partial_fit(self, rows, labels):
            self.fit(rows, labels, "partial_fit")

        def predict(self, rows):
            return rows[:, -1]

    model = {"model": Spy(), "target": "price", "scaler": "none", "lookback": 2} | keys.pop("model", {})
    result = outsample.run(NUMBERED, models=[model], walk={"train": 20, "step": 10} | keys, jobs=1)
    assert (forecasts_of(result, "python") == 0).all()  # each window ended at its own origin
    return sorted((json.loads(line) for line in log.read_text().splitlines()), key=lambda fit: fit[2:])


@pytest.mark.parametrize(
    ("walk", "expected"),
    [
        ({}, [("fit", 19), ("fit", 29), ("fit", 39), ("fit", 49)]),
        ({"update": "rescale", "retrain_every": 3}, [("fit", 19), ("fit", 49)]),
        ({"update": "rescale", "retrain_every": "never"}, [("fit", 19)]),
        (
            {"update": "finetune", "retrain_every": 2},
            [("fit", 19), ("partial_fit", 29), ("fit", 39), ("partial_fit", 49)],
        ),
    ],
)
def test_fits_follow_the_schedule_and_end_at_their_first_origin(walk, expected):
    assert [(kind, last_label) for kind, _, _, last_label in spy_on(**walk)] == expected


def test_a_rolling_window_holds_the_last_train_bars():
    assert [first for _, first, _, _ in spy_on(window="rolling")] == [0, 10, 20, 30]


def test_labels_that_have_not_closed_are_purged_from_training_and_the_test_keeps_its_length():
    fits = spy_on(step="all", horizon=3, model={"features": ["close", "close"]})
    assert [fit[2:] for fit in fits] == [[16, 17], [16, 18], [16, 19]]


def test_a_single_feature_is_fed_back_for_longer_horizons():
    class Doubles:
        def fit(self, past):
            assert list(past) == ["return"]

        def predict(self, windows):
            return 2 * windows[:, -1, 0]

    result = outsample.run(
        closes([100] * 9 + [101, 103]),
        models={"mine": {"model": Doubles(), "lookback": 1}},
        walk={"train": 10, "horizon": 2},
        jobs=1,
    )
    assert forecasts_of(result, "mine").tolist() == pytest.approx([0.02, 1.02 * 1.04 - 1])


def test_ridge_matches_a_scikit_learn_pipeline_fitted_by_hand():
    from sklearn.linear_model import Ridge

    bars = random_walk(0, 300)
    returns = bars["close"].pct_change().to_numpy()
    scaled = (returns - returns[1:200].mean()) / returns[1:200].std()
    lags = np.array([scaled[origin - 4 : origin + 1] for origin in range(5, 299)])
    expected = Ridge(alpha=1).fit(lags[:194], returns[6:200]).predict(lags[194:])
    result = outsample.run(bars, models=[], walk={"train": 200, "step": "all"})
    np.testing.assert_allclose(forecasts_of(result, "ridge"), expected, atol=1e-15)


def test_baselines():
    result = outsample.run(
        closes([100] * 8 + [110, 121, 130]),
        models=[{"kind": "momentum", "lookback": 2}, {"kind": "moving_average", "lookback": 3}],
        walk={"train": 10},
    )
    found = dict(zip(result.forecasts["model"], result.forecasts["forecast_price"], strict=True))
    expected = {"last_value": 121, "drift": 121 * (1 + 0.2 / 9), "momentum": 133.1, "moving_average": 331 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_features_and_gaps():
    class Keeps:
        def fit(self, past):
            Path("past.json").write_text(json.dumps(past.iloc[-1].to_dict()))

        def predict(self, windows):
            return np.zeros(len(windows))

    bars = closes([100, 102, 101, 104, 103, 105, 108, 110, 99]).assign(mood=[1, 2, 3, 4, 5, 6, 7, np.nan, 9])
    features = ["mood", "return_2", "moving_average_2", "volatility_2", lambda bars: bars["close"] * 2]
    outsample.run(bars, models={"model": Keeps(), "features": features, "lookback": 1}, walk={"train": 8}, jobs=1)
    seen = list(json.loads(Path("past.json").read_text()).values())
    assert seen == pytest.approx([7, 110 / 105 - 1, 110 / 109 - 1, (108 / 105 - 110 / 108) / 2**0.5, 220])
