"""Labels against pandas, and what a pooled fit is shown."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import together
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from support import TINY_LSTM, forecasts_of, read

import outsample
from outsample.engine.dataset.dataset import make_dataset
from outsample.engine.dataset.inputs import Inputs
from outsample.engine.dataset.scaling import fit_spans
from outsample.engine.dataset.targets import make_labels
from outsample.engine.settings.walk import WalkSettings
from outsample.engine.walk.past import past_of
from outsample.engine.walk.plan import make_plans

SYMBOLS = together(0, 7, 150)
CLOSES = pd.concat({symbol: bars["close"] for symbol, bars in SYMBOLS.items()}, axis=1)
LATER = CLOSES.shift(-2) / CLOSES - 1
EXPECTED = {
    "direction": LATER > 0,
    "beats_median": LATER.gt(LATER.median(axis=1), axis=0),
    "relative_return": LATER.sub(LATER.mean(axis=1), axis=0) / np.sqrt(2),
    "rank": (LATER.rank(axis=1) - 4) / 7 * np.sqrt(12),
}
WALK = {"train": 80, "step": 30}


@pytest.mark.parametrize("target", EXPECTED)
def test_labels_match_pandas(target):
    panel = read(SYMBOLS)
    labels = panel.wide(make_labels(target, panel, "close", 2, 100)[1][:, 1])
    np.testing.assert_allclose(labels, EXPECTED[target].astype(float).where(LATER.notna()), atol=1e-12)


def test_a_pooled_fit_sees_only_members_labels_that_have_closed():
    panel, member = read(SYMBOLS), np.ones(CLOSES.shape, bool)
    member[:50, 0], member[:, 1] = False, False
    panel, inputs = replace(panel, member=member), Inputs(3, "rank", "none", pooled=True, max_train=60)
    dataset = make_dataset(inputs, panel, "close", 2, 79)
    (plan,) = make_plans("m", inputs, dataset, panel, dict.fromkeys(SYMBOLS, 79), WalkSettings(**WALK))
    past, days = past_of(dataset, plan, inputs), CLOSES.index
    assert set(past.symbols) == set(SYMBOLS) - {"S001"}
    assert (past.times.min(), past.times.max(), past.known.max()) == (days[20], days[79], days[79])
    assert np.isnan(past.labels[past.times >= days[78], 1]).all()
    own = past.symbols["S000"]
    assert past.times[own][~np.isnan(past.labels[own, 0])][0] == days[50]
    assert not np.isnan(past.features[own]).any()  # its earlier prices still feed its windows
    members = LATER.iloc[60].drop("S001")
    assert past.labels[own][40, 1] == pytest.approx((members.rank()["S000"] - 3.5) / 6 * np.sqrt(12))


def test_a_users_target_may_look_as_far_as_the_horizon_and_no_further():
    def ahead(bars):
        return lambda view: (view.close.shift(-bars) / view.close).rank(axis=1)

    def scores(target):
        model = {"kind": "ridge", "name": "mine", "pooled": True, "target": target}
        return outsample.run(SYMBOLS, models=model, walk=WALK).forecasts.query("model == 'mine'")["score"]

    assert np.corrcoef(scores(ahead(1)), scores("rank"))[0, 1] == pytest.approx(1)
    with pytest.raises(outsample.LeakError, match=r"Target <lambda> looks ahead.*horizon, 1"):
        scores(ahead(2))
    assert scores(lambda panel: ahead(1)(panel).stack().swaplevel()).equals(scores(ahead(1)))
    with pytest.raises(outsample.InputError, match="by date, and the first is labelled 'S000'"):
        scores(lambda panel: ahead(1)(panel).mean())


def test_a_users_target_may_be_written_for_the_studys_one_horizon():
    def weeks_return(panel):
        return panel["close"].shift(-5) / panel["close"] - 1

    inputs, panel = Inputs(1, weeks_return, "none", pooled=True), read(SYMBOLS)
    dataset = make_dataset(inputs, panel, "close", 5, 79)
    (plan,) = make_plans("mine", inputs, dataset, panel, dict.fromkeys(SYMBOLS, 79), WalkSettings(**WALK))
    past = past_of(dataset, plan, inputs)
    assert past.times[~np.isnan(past.labels).all(axis=1)].max() == CLOSES.index[79 - 5]
    keys = {"models": {"kind": "ridge", "target": weeks_return}, "walk": WALK, "trading": {"horizon": 5}}
    assert len(outsample.forecast(SYMBOLS, horizon=1, **keys).positions) == len(SYMBOLS)
    with pytest.raises(outsample.LeakError, match="horizon, 4"):
        outsample.run(SYMBOLS, **keys | {"trading": {"horizon": 4}})


@pytest.mark.parametrize(
    ("name", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)]
)
@pytest.mark.parametrize("starts", [[0, 0], [3, 20]])
def test_scalers_match_scikit_learns(name, scaler, starts):
    columns = np.random.default_rng(0).normal([1e6, 0, 7], [1, 1e-3, 0], (60, 3))
    columns[:5, 1] = np.nan
    scaling = fit_spans(columns, np.array(starts), np.array([30, 60]), name)
    for span, rows in enumerate((columns[starts[0] : 30], columns[starts[1] :])):
        ours = (columns - scaling.offset[span]) / scaling.spread[span]
        np.testing.assert_allclose(ours, scaler().fit(rows).transform(columns), atol=1e-8)


@pytest.mark.parametrize(
    ("model", "walk"),
    [
        ({"pooled": True}, {"window": "rolling", "update": "rescale", "retrain_every": 2, "horizon": 2}),
        ({"pooled": True, "features": ["return_3", "volume"], "scaler": "robust"}, {"horizon": 3}),
        ({"target": "price", "scaler": "minmax", "max_train": 40}, {"step": 7}),
    ],
)
def test_ridge_from_running_sums_equals_scikit_learn_refitted_at_each_step(model, walk):
    ragged = SYMBOLS | {"S000": SYMBOLS["S000"].iloc[25:], "S001": SYMBOLS["S001"].drop(CLOSES.index[5::9])}
    models = {"ours": {"kind": "ridge", **model}, "theirs": {"model": Ridge(), **model}}
    result = outsample.run(ragged, models=models, walk=WALK | walk, jobs=1)
    pd.testing.assert_series_equal(forecasts_of(result, "ours"), forecasts_of(result, "theirs"), rtol=1e-8, atol=1e-13)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_symbols_name_changes_no_forecast(pooled):
    renamed = {f"Z{9 - at}": bars for at, bars in enumerate(SYMBOLS.values())}
    keys = {"models": TINY_LSTM | {"pooled": pooled}, "walk": {"train": 120}, "cache": False}
    first, second = (forecasts_of(outsample.run(prices, **keys), "lstm") for prices in (SYMBOLS, renamed))
    assert first["S000"].equals(second["Z9"])


def test_a_series_that_starts_late_is_named_though_a_late_listing_has_it():
    ragged = SYMBOLS | {"S000": SYMBOLS["S000"].iloc[40:]}
    series = {"file": CLOSES["S001"].iloc[WALK["train"] + 10 :].rename("rate")}
    with pytest.raises(outsample.InputError, match=f"rate has no value on its first {WALK['train'] + 10} bars"):
        outsample.run(ragged, models={"kind": "ridge", "pooled": True}, data={"series": [series]}, walk=WALK)


def test_a_symbol_that_lacks_a_feature_stops_no_other():
    symbols = {symbol: bars.assign(mood=np.sin(np.arange(150.0))) for symbol, bars in SYMBOLS.items()}
    result = outsample.run(symbols | {"S000": SYMBOLS["S000"]}, models={"kind": "ridge", "features": "mood"}, walk=WALK)
    assert set(forecasts_of(result, "ridge").index.unique("symbol")) == set(SYMBOLS) - {"S000"}
