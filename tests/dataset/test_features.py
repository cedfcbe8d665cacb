"""Features against pandas and vectorbt, and the test that none of them sees a later bar."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import vectorbt as vbt
from simulated import random_walk, together
from support import read

import outsample
from outsample.engine.dataset.features import feature_values
from outsample.engine.dataset.inputs import PanelFunction

SYMBOLS = together(0, 6, 120)
SYMBOLS["S001"], SYMBOLS["S002"] = SYMBOLS["S001"].iloc[30:], SYMBOLS["S002"].iloc[:90]
CLOSES, VOLUMES = (
    pd.concat({s: bars[name] for s, bars in SYMBOLS.items()}, axis=1, sort=True) for name in ("close", "volume")
)
RETURNS = CLOSES / CLOSES.shift() - 1
EXPECTED = {
    "momentum_20_5": CLOSES.shift(5) / CLOSES.shift(20) - 1,
    "moving_average_10": CLOSES / CLOSES.rolling(10).mean() - 1,
    "volume_surprise_10": VOLUMES / VOLUMES.shift().rolling(10).mean() - 1,
    "relative(return)": RETURNS.sub(RETURNS.mean(axis=1), axis=0),
    "zscore(return)": RETURNS.sub(RETURNS.mean(axis=1), axis=0).div(RETURNS.std(axis=1, ddof=0), axis=0),
    "rank(sign(return))": (np.sign(RETURNS).rank(axis=1) - 0.5).div(RETURNS.count(axis=1), axis=0),
    "-log(close / lag(close, 3)) * 2 + 1e-2": -np.log(CLOSES / CLOSES.shift(3)) * 2 + 0.01,
    "mean(`return`, 5) / std(return, 5) ** 2": RETURNS.rolling(5).mean() / RETURNS.rolling(5).var(),
}


@pytest.fixture(scope="module")
def panel():
    return read(SYMBOLS)


@pytest.mark.parametrize("formula", EXPECTED)
def test_formulas_match_pandas_and_ignore_later_bars(panel, formula):
    values = feature_values(formula, panel, "close")
    np.testing.assert_allclose(panel.wide(values), EXPECTED[formula].where(CLOSES.notna()), rtol=1e-8, atol=1e-12)
    for dates in (25, 70):
        earlier, kept = panel.until(panel.times[dates])
        np.testing.assert_array_equal(feature_values(formula, earlier, "close"), values[kept])


def test_rsi_settles_on_vectorbts():
    bars = random_walk(0, 400)
    wilders = vbt.RSI.run(bars["close"], 27, ewm=True).rsi  # a span of 27 is Wilder's 1 / 14
    np.testing.assert_allclose(feature_values("rsi_14", read(bars), "close")[300:], wilders[300:], rtol=1e-6)


def test_a_share_that_is_no_member_is_placed_among_the_members_but_moves_none(panel):
    member = np.ones(CLOSES.shape, bool)
    member[:, 0] = False
    ranks = panel.wide(feature_values("rank(close)", replace(panel, member=member), "close"))
    others = CLOSES.iloc[:, 1:]
    np.testing.assert_allclose(ranks[:, 1:], (others.rank(axis=1) - 0.5).div(others.count(axis=1), axis=0))
    np.testing.assert_allclose(ranks[:, 0], others.lt(CLOSES["S000"], axis=0).sum(axis=1) / others.count(axis=1))


def test_a_function_of_the_panel_gets_frames_of_dates_by_symbols(panel):
    def share(view):
        volume = view["volume"].where(view.members)
        return volume.div(volume.sum(axis=1), axis=0) + 0 * view.close

    values = feature_values(PanelFunction(share), panel, "close")
    np.testing.assert_allclose(panel.wide(values), VOLUMES.div(VOLUMES.sum(axis=1), axis=0))


@pytest.mark.parametrize(
    "leak",
    [
        lambda view: view["return"].shift(-1).rank(axis=1),
        lambda view: view.close / view.close.mean(),
        lambda view: view.close.bfill().mean(axis=1),
        lambda view: view.close * view.close.notna().iloc[-1],
    ],
)
def test_a_function_of_the_panel_that_looks_ahead_stops_the_run(leak):
    with pytest.raises(outsample.LeakError, match="Feature <lambda> looks ahead"):
        outsample.run(SYMBOLS, models={"kind": "ridge", "panel_features": [leak]}, walk={"train": 60})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("lag(close, -1)", "cannot call lag like that"),
        ("rank(mood)", "names 'mood', which is no column"),
        ("close.shift(-1)", "may hold only names"),
        ("__import__('os')", "cannot call __import__"),
        ("close +", "no formula"),
        ("(" * 300 + "close" + ")" * 300, "past the limit"),
    ],
)
def test_bad_formulas_get_a_message(panel, formula, message):
    with pytest.raises(outsample.InputError, match=message):
        feature_values(formula, panel, "close")


def test_volatility_and_training_recover_from_one_wild_bar():
    """A real jump, which no repair may remove: the price rises tenfold for good."""
    panel = read(random_walk(0, 1500))
    jumped = replace(panel, columns=panel.columns | {"close": panel.close * np.where(np.arange(1500) < 300, 1, 10)})
    assert (jumped.volatility / panel.volatility)[500:].max() < 1.02
    assert np.nanstd(feature_values("return", jumped, "close")) < 1.2 * np.nanstd(panel.returns)
