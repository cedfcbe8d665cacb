"""From forecasts to targets: ranks and ties, scores, schedules, membership and sizing."""

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together
from support import closes

import outsample

FREE = {"fee_bps": 0, "slippage_bps": 0, "borrow_bps": 0}


def noise(symbols, seed=0):
    days = pd.concat(symbols, axis=1, sort=True).index
    return pd.DataFrame(np.random.default_rng(seed).normal(0, 0.01, (len(days), len(symbols))), days, list(symbols))


@pytest.fixture
def weights_for(backtester_of, targets_of):
    """The weights that rows of forecasts get, one row for each bar."""

    def weights(rows, about=None, **trading):
        symbols = {f"S{number:02}": closes([100] * (len(rows) + 2)) for number in range(len(rows[0]))}
        frame = pd.DataFrame(rows, symbols["S00"].index[2:], list(symbols))
        return targets_of(backtester_of(symbols, 2, **trading), frame, **about or {}).weights

    return weights


@pytest.mark.parametrize(
    ("scores", "keys", "sides"),
    [
        ([5, 1, 4, 2, 3, 0], {"top": 2}, [1, -1, 1, 0, 0, -1]),
        ([5, 1, 4, np.nan, np.nan, np.nan], {"top": 2}, [1, -1, 0, 0, 0, 0]),
        ([1, 0, 0, 0, 0, 0, 0, 0, -1, -1], {}, [1, 0, 0, 0, 0, 0, 0, 0, -1, -1]),
        ([1, 1, 1, 1, 0, 0, -1, -1, -1, -1], {}, [1, 1, 1, 1, 0, 0, -1, -1, -1, -1]),
        ([1, 0, 0, 0, 0, 0, 0, 0, 0, 0], {}, [1, *[-1] * 9]),
        ([9, 8, 7, 7, 7, 5, 4, 3, 2, 1], {"top": 4}, [1, 1, 1, 1, 1, 0, -1, -1, -1, -1]),
        ([9, 8, 8, 8, 8, 5, 4, 3, 2, 1], {"top": 2}, [1, 0, 0, 0, 0, 0, 0, 0, -1, -1]),
        ([2, 1, 1, 0], {"quantile": 0.5}, [1, 0, 0, -1]),
        ([np.inf, 1, 2, -np.inf], {}, [1, 0, 0, -1]),
        ([3, 3, 3, 3], {}, [0, 0, 0, 0]),
        ([3, np.nan, np.nan, np.nan], {}, [0, 0, 0, 0]),
    ],
)
def test_rank_takes_ties_together(scores, keys, sides, weights_for):
    forwards, backwards = weights_for([scores, scores[::-1]], rule="rank", **keys)
    assert np.sign(forwards).tolist() == sides
    assert forwards.tolist() == backwards[::-1].tolist()
    assert (forwards.sum(), np.abs(forwards).sum()) == pytest.approx((0, max(sides)))


def test_only_the_order_of_scores_matters_under_rank(weights_for):
    scores = np.random.default_rng(0).normal(size=(30, 12)).round(1)
    first, *others = (
        weights_for(rows, {"kind": "score", "neutral": None}, rule="rank", buffer=0.5)
        for rows in (scores, np.exp(scores), scores**3 - 40, 1 / (1 + np.exp(-scores)))
    )
    assert first.any(axis=1).all()
    assert all(np.array_equal(first, other) for other in others)


def test_a_buffer_keeps_a_name_until_it_falls_further(weights_for):
    rows = [[8, 7, 6, 5, 4, 3, 2, 1], [6, 8, 7, 5, 4, 3, 2, 1], [5, 8, 7, 6, 4, 3, 2, 1]]
    longs = [np.flatnonzero(row > 0).tolist() for row in weights_for(rows, rule="rank", top=2, buffer=0.5)]
    assert longs == [[0, 1], [0, 1], [1, 2]]


@pytest.mark.parametrize("rule", ["long_flat", "long_short", "proportional"])
def test_scores_are_compared_with_their_mean_so_far_in_any_units(rule, weights_for):
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)))
    so_far = [scores.iloc[: row + 1].to_numpy() for row in scores.index]
    standard = scores.sub([part.mean() for part in so_far], axis=0).div([part.std() for part in so_far], axis=0)
    expected = {"long_flat": standard > 0, "long_short": np.sign(standard), "proportional": standard.clip(-1, 1)}[rule]
    for rows in (scores, scores * 1e-4, scores * 20 + 5_000):
        weights = weights_for(rows.to_numpy(), {"kind": "score", "neutral": None}, rule=rule)
        np.testing.assert_allclose(weights, expected / 3, atol=1e-9)


def test_a_probability_is_compared_with_a_half_and_a_constant_says_nothing(weights_for):
    probability = {"kind": "score", "neutral": 0.5}
    assert weights_for([[0.6], [0.55], [0.5], [0.4]], probability, rule="long_short").ravel().tolist() == [1, 1, 0, -1]
    assert not weights_for([[0.1]] * 30, {"kind": "score", "neutral": None}, rule="long_short").any()


def on_new_york_days(count):
    """2018 has a month and a week that end on a Thursday, before Good Friday."""
    import exchange_calendars

    days = exchange_calendars.get_calendar("XNYS", start="2017-01-03", end="2019-02-13").sessions
    return {symbol: bars.set_axis(days) for symbol, bars in together(0, count, len(days)).items()}


@pytest.mark.parametrize(
    ("rebalance", "period"), [("weekly", "W"), ("monthly", "M"), ("quarterly", "Q"), ("yearly", "Y")]
)
def test_calendar_schedules_decide_on_a_periods_last_bar(rebalance, period, backtester_of, targets_of):
    symbols = on_new_york_days(2)
    days = symbols["S000"].index
    decided = targets_of(backtester_of(symbols, rebalance=rebalance), noise(symbols)).decided
    assert days[decided].tolist() == days.to_series().groupby(days.to_period(period)).max().tolist()[:-1]


@pytest.mark.parametrize(
    "trading",
    [
        {"rule": "rank", "top": 2, "buffer": 0.5, "rebalance": "monthly", "gross": 2},
        {"rule": "proportional", "target_volatility": 0.1, "neutral": "beta", "max_weight": 0.2},
        {"rule": "long_flat", "target_volatility": 0.1, "rebalance": "weekly"},
    ],
)
def test_targets_depend_on_the_past_alone(trading, backtester_of, targets_of):
    symbols = on_new_york_days(7)
    symbols["S001"] = symbols["S001"].drop(symbols["S001"].loc["2018-03-01":"2018-04-20"].index)
    symbols["S002"] = symbols["S002"].loc[:"2018-03-26"]
    scores, about = noise(symbols), {"kind": "score", "neutral": None}
    whole = targets_of(backtester_of(symbols, 60, **trading), scores, **about).weights
    for last in (symbols["S000"].index[60], "2018-03-28", "2018-03-29", "2018-04-02", "2018-04-30"):
        cut = targets_of(backtester_of(symbols, 60, until=pd.Timestamp(last), **trading), scores, **about).weights
        np.testing.assert_allclose(cut, whole[: len(cut)], atol=1e-12)
    assert cut[-1].any()


def test_a_sparse_signal_is_traded_when_it_is_new_and_dropped_when_it_lapses(backtester_of, targets_of):
    symbols = together(0, 2, 60)
    days = symbols["S000"].index
    signal = noise(symbols).iloc[[10, 17, 33]].reindex(days[:50]).ffill()
    backtester = backtester_of(symbols, rule="long_short", horizon=5)
    orders = backtester.trade(targets_of(backtester, signal, issued=days[[10, 17, 33]])).orders
    assert np.unique(orders.bar).tolist() == [11, 18, 34, 51]


def test_only_members_are_held_and_one_that_leaves_is_sold_between_decisions(backtester_of, targets_of):
    symbols, seen = together(0, 4, 40), []
    members = pd.DataFrame(True, symbols["S000"].index, list(symbols))
    members.iloc[25:, 0], members.iloc[:30, 3] = False, False
    forecasts = members * 0 + [4.0, 3, 2, 9]
    backtester = backtester_of(symbols, members=members, rule="rank", top=1, rebalance=20)
    orders = backtester.trade(targets_of(backtester, forecasts)).orders
    assert list(zip(orders.bar, orders.column, orders.target, strict=True)) == [
        *((bar, column, target) for bar in (1, 21) for column, target in ((0, 0.5), (2, -0.5))),
        (26, 0, 0),
    ]
    held = backtester.passive().exposure
    assert np.array_equal(held[1:] > 0, members[:-1])
    assert np.unique(backtester.passive().orders.bar).tolist() == [1, 26, 31]

    def everything(forecasts, closes):
        seen.append(forecasts)
        return forecasts.fillna(0) * 0 + 0.25

    assert np.array_equal(
        targets_of(backtester_of(symbols, members=members, rule=everything), forecasts).weights > 0, members
    )
    assert seen[0].notna().equals(members.set_axis(seen[0].index))


def test_a_users_rule_borrows_only_when_a_key_allows_it(weights_for):
    def levered(forecasts, closes):
        return forecasts

    with pytest.raises(outsample.InputError, match=r"net exposure of 150%.*max_leverage"):
        weights_for([[1, 0.5]], rule=levered)
    assert weights_for([[1, -1]], rule=levered).tolist() == [[1, -1]]
    assert weights_for([[1, 0.5], [4, 2]], rule=levered, max_leverage=3).tolist() == [[1, 0.5], [2, 1]]
    assert weights_for([[0.75, 0.25], [1.5, 0.5]], rule=levered, gross=2).tolist() == [[1.5, 0.5]] * 2


@pytest.mark.parametrize(
    ("forecasts", "keys", "expected"),
    [
        ([4, 3, 2, 1], {"rule": "rank", "top": 1, "gross": 2}, [1, 0, 0, -1]),
        ([1, 1, 1, -1], {"rule": "long_short", "neutral": "dollar"}, [1 / 6, 1 / 6, 1 / 6, -1 / 2]),
        ([1, 1, 1, -1], {"rule": "long_short", "neutral": "dollar", "max_weight": 0.3}, [0.1, 0.1, 0.1, -0.3]),
        ([1, 1, -1, -1], {"neutral": "dollar"}, [0.125, 0.125, -0.125, -0.125]),
        ([1, 1, 1, 1], {"neutral": "dollar"}, [0, 0, 0, 0]),
        ([1, 1, -1, -1], {"gross": 3, "max_weight": 0.6}, [0.6, 0.6, 0, 0]),
    ],
)
def test_sizing_worked_by_hand(forecasts, keys, expected, weights_for):
    assert weights_for([forecasts], **keys)[0].tolist() == pytest.approx(expected)


def test_a_beta_neutral_book_has_no_beta(backtester_of, targets_of):
    random = np.random.default_rng(0)
    market, betas = random.normal(0, 0.01, 900), np.linspace(0.4, 1.6, 10)
    symbols = {
        f"S{at}": closes(100 * np.cumprod(1 + beta * market + random.normal(0, 0.002, 900)))
        for at, beta in enumerate(betas)
    }
    found = {}
    for neutral in ("dollar", "beta"):
        backtester = backtester_of(symbols, 200, rule="rank", neutral=neutral, **FREE)
        portfolio = backtester.trade(targets_of(backtester, noise(symbols) * 0 + betas))
        found[neutral] = np.polyfit(market[202:], portfolio.returns[1:], 1)[0]
    assert found == pytest.approx({"dollar": (betas[-2:].mean() - betas[:2].mean()) / 2, "beta": 0}, abs=0.02)


@pytest.mark.parametrize("rule", ["long_flat", "long_short", "proportional"])
def test_a_volatility_target_is_met_in_calm_and_wild_years(rule, backtester_of, targets_of):
    moves = np.random.default_rng(0).normal(0, 1, 3000) * np.repeat([0.005, 0.03], 1500)
    symbols = {"A": closes(100 * np.cumprod(1 + moves))}
    backtester = backtester_of(symbols, 100, rule=rule, target_volatility=0.1, **FREE)
    returns = backtester.trade(targets_of(backtester, noise(symbols, 1), kind="score")).returns
    assert [part.std() * 261**0.5 for part in (returns[:1400], returns[1450:])] == pytest.approx([0.1, 0.1], abs=0.015)
    capped = backtester_of(symbols, 100, rule=rule, target_volatility=0.5, max_leverage=1.5)
    assert np.abs(targets_of(capped, noise(symbols, 1)).weights).max() == pytest.approx(1.5)


@pytest.mark.parametrize("prices", ["etf/SPY.csv", "etf"])
def test_a_volatility_target_on_real_funds(prices, vendor_data):
    result = outsample.run(vendor_data / "universe" / prices, models=["ridge"], trading={"target_volatility": 0.1})
    for model in ("ridge", "drift", "momentum"):
        assert 0.08 < result.summary["models"][model]["trading"]["volatility"] < 0.125


@pytest.mark.parametrize(
    ("trading", "message"),
    [
        ({"top": 1, "rule": "long_flat"}, "top applies only to"),
        ({"rule": "rank", "top": 2}, "needs 4 symbols, and there are 2"),
        ({"rebalance": "fortnightly"}, "monthly"),
        ({"gross": 4, "max_leverage": 3}, "gross is above max_leverage"),
        ({"target_volatility": 10}, "target_volatility"),
        ({"risk_free": 4}, "0.04 for 4%"),
        ({"risk_free": 0.04, "risk_free_bps": 400}, "keep one"),
        ({"impact": 1}, "impact needs the volume"),
        ({"rule": lambda forecasts, _: forecasts * 0 + np.inf}, "infinite weight"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(trading, message):
    symbols = {name: random_walk(seed, 60)[["close"]] for seed, name in enumerate("AB")}
    with pytest.raises(outsample.InputError, match=message):
        outsample.run(symbols, models=[], walk={"train": 30}, trading=trading)
