"""When orders are sent, where they may fill, and what they cost. Small cases, worked by hand."""

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together
from support import closes

from outsample.engine.trading.attribution import attribution
from outsample.engine.trading.capacity import capacity
from outsample.engine.trading.fills import returns_around_fill, returns_between_fills
from outsample.engine.trading.targets import Targets

FREE = {"fee_bps": 0, "slippage_bps": 0, "borrow_bps": 0}


def restored(weights, every=1):
    weights = np.array(weights, dtype=float).reshape(len(weights), -1)
    return Targets(weights, np.arange(len(weights)) % every == 0)


def constant(symbols, values):
    return pd.DataFrame([values], pd.concat(symbols, axis=1, sort=True).index, list(symbols))


@pytest.mark.parametrize("keys", [{}, {"impact": 1, "risk_free": 0.05, "capital": 1e9}])
def test_a_whole_long_position_sends_one_order(keys, backtester_of):
    backtester = backtester_of({"A": random_walk(0, 6000).assign(volume=1e6)}, 30, **keys)
    assert len(backtester.trade(restored([1] * 5970)).orders) == 1


def test_an_order_waits_out_a_lock_and_lapses_when_it_is_no_longer_wanted(backtester_of):
    bars = closes([100, 110, 121, 120, 108, 97, 99, 109, 120, 118])
    bars["can_buy"], bars["can_sell"] = ~bars["close"].isin([110, 121, 109]), ~bars["close"].isin([108, 97])
    orders = backtester_of({"A": bars}, **FREE).trade(restored([1, 1, 1, 0, 0, 0, 1, 0, 0, 0], every=100)).orders
    assert list(zip(orders.bar, orders.is_buy, orders.price, strict=True)) == [(3, True, 120), (6, False, 99)]


def test_a_lock_against_buyers_does_not_stop_a_sale_that_drift_calls_for(backtester_of):
    symbols = {"A": closes([100, 100, 110, 110]).assign(can_buy=[True, True, False, True]), "B": closes([100] * 4)}
    orders = backtester_of(symbols, **FREE).trade(restored([[0.5, 0.5]] * 4)).orders
    assert (orders.size * orders.price * np.sign(orders.shares))[orders.bar == 2].tolist() == pytest.approx(
        [-2500, 2500]
    )


@pytest.mark.parametrize("has_bars", [True, False])
def test_a_long_suspension_neither_fills_nor_sells(has_bars, backtester_of, targets_of):
    symbols = together(0, 2, 80)
    halted = np.isin(np.arange(80), range(20, 50))
    symbols["S001"] = symbols["S001"].assign(can_buy=~halted, can_sell=~halted)[~halted | has_bars]
    backtester = backtester_of(symbols, rebalance=100)
    for portfolio in (backtester.passive(), backtester.trade(targets_of(backtester, constant(symbols, [1, 1])))):
        own = portfolio.orders.where(portfolio.orders.column == 1)
        assert own.bar[own.bar < 51].tolist() == [1]
        assert (portfolio.exposure[1:, 1] > 0.3).all()


def test_a_worthless_share_loses_the_holding_and_pays_a_short(backtester_of, targets_of):
    symbols = {"A": closes([100] * 30), "B": closes([50] * 9 + [1e-14]).assign(can_buy=[True] * 9 + [False])}
    backtester = backtester_of(symbols, rule="long_short", **FREE)
    assert backtester.passive().equity[-1] == pytest.approx(50_000)
    short = backtester.trade(targets_of(backtester, constant(symbols, [0, -1])))
    assert (short.equity[-1], short.short_exposure[-1]) == (pytest.approx(150_000), 0)


def test_no_position_is_opened_after_a_symbols_last_bar(backtester_of, targets_of):
    symbols = {"A": closes([100] * 30), "B": closes([50] * 10)}
    wanted = constant(symbols, [0, 0]).assign(B=[0] * 9 + [1] * 21)
    backtester = backtester_of(symbols)
    targets = targets_of(backtester, wanted)
    assert targets.weights.any()
    assert not len(backtester.trade(targets).orders)


def test_an_account_that_dwindles_keeps_its_precision(backtester_of):
    backtester = backtester_of({"A": closes([100] * 1500)}, fill="same_close", **FREE | {"slippage_bps": 500})
    equity = backtester.trade(restored([1, 0] * 750)).equity
    np.testing.assert_allclose(equity[1:-1:2], 1e5 * (0.95 / 1.05) ** np.arange(1, 750), rtol=1e-9)


def test_a_band_leaves_small_drifts_alone(backtester_of):
    backtester = backtester_of({"A": closes([100, 110, 120, 130, 130, 130])}, fill="same_close", band=0.1, **FREE)
    assert backtester.trade(restored([0.5, 0.5, 0.5, 0.5, 0, 0])).orders.bar.tolist() == [0, 3, 4]


def test_borrowed_cash_pays_the_rate_and_its_spread(backtester_of):
    backtester = backtester_of({"A": closes([100] * 3)}, fill="same_close", risk_free=0.0365, financing_bps=365, **FREE)
    portfolio = backtester.trade(restored([3] * 3))
    assert portfolio.returns.tolist() == pytest.approx([-4e-4] * 2)
    assert portfolio.excess_returns.tolist() == pytest.approx([-5e-4] * 2)
    assert portfolio.costs.financing == pytest.approx(1e5 - portfolio.equity[-1])


def zigzag(bars):
    """A volatility of 1% a bar, and a million traded on each."""
    prices = closes(100 * np.cumprod([1.01, 0.99] * (bars // 2)))
    return {"A": prices.assign(volume=1e6 / prices["close"])}


def test_costs_add_up_and_impact_follows_the_square_root(backtester_of):
    symbols = zigzag(40)
    portfolio = backtester_of(symbols, 30, impact=0.5, fee_bps=10, slippage_bps=5).trade(restored([0.4] * 10, every=99))
    impact = 0.5 * 0.01 * (40_000 / 1e6) ** 0.5
    assert portfolio.orders.price.tolist() == pytest.approx([symbols["A"]["close"].iloc[31] * (1.0005 + impact)])
    costs = portfolio.costs
    assert (costs.slippage, costs.impact, costs.fees) == pytest.approx((20, 40_000 * impact, 40 * (1.0005 + impact)))
    assert portfolio.equity[1] == pytest.approx(100_000 - costs.total)


def test_an_order_above_the_cap_on_participation_is_worked_over_several_bars(backtester_of):
    orders = backtester_of(zigzag(40), 30, max_participation=0.03, **FREE).trade(restored([0.8] * 10, every=99)).orders
    assert orders.bar.tolist() == [1, 2, 3]
    assert (orders.size * orders.price).tolist() == pytest.approx([30_000, 30_000, 20_000], rel=0.01)


def test_no_order_moves_its_price_by_more_than_a_twentieth(backtester_of):
    orders = backtester_of(zigzag(40), 30, impact=1, capital=1e12).trade(restored([1] * 10, every=99)).orders
    assert orders.impact.tolist() == pytest.approx([0.05] * 9)
    assert (orders.slippage / 0.0502).tolist() == pytest.approx([25e6] * 9)


def test_a_symbol_with_no_volume_is_as_thin_as_the_thinnest(backtester_of):
    bars = zigzag(40)["A"]
    symbols = {"A": bars, "B": bars.assign(volume=bars["volume"] * 4), "C": bars.assign(volume=np.nan)}
    orders = backtester_of(symbols, 30, impact=1).trade(restored([[0.1] * 3] * 10, every=99)).orders
    assert orders.impact.tolist() == pytest.approx([0.001, 0.0005, 0.001])


def test_capacity_finds_the_size_at_which_impact_takes_the_edge(backtester_of):
    # A bar earns 1% on a tenth of equity and trades a fifth. That ends where 0.2 x 1% x sqrt(0.2 size / 1e6) is 0.1%.
    backtester = backtester_of(zigzag(200), 30, fill="same_close", impact=1, **FREE)
    targets, cash = restored([-0.1, 0.1] * 85), backtester.trade(restored([0] * 170))
    found = capacity(backtester, targets, cash)
    assert found.break_even_capital == pytest.approx(1.25e6, rel=0.03)
    assert [(size.capital, size.impact_bps) for size in found.by_capital[:2]] == [
        (capital, pytest.approx(100 * (0.2 * capital / 1e6) ** 0.5, rel=0.01)) for capital in (1e5, 1e6)
    ]
    assert capacity(backtester, restored(-targets.weights), cash).break_even_capital == 0


def test_a_purchase_that_keeps_lacking_cash_counts_once(backtester_of):
    symbols = {"A": closes([100] * 90).assign(can_sell=np.arange(90) > 80), "B": closes([100] * 90)}
    portfolio = backtester_of(symbols, **FREE).trade(restored([[1, 0]] * 5 + [[0, 1]] * 85, every=99))
    assert (portfolio.shortfalls, portfolio.largest_shortfall, portfolio.orders.bar.tolist()) == (1, 1, [1, 81, 81])


def test_profit_by_side_symbol_and_year(backtester_of):
    symbols = {"A": closes([100, 110, 99], "2020-12-30"), "B": closes([100, 104, 104], "2020-12-30")}
    backtester = backtester_of(symbols, fill="same_close", **FREE)
    profit = attribution(backtester.trade(restored([[0.5, -0.5], [-0.5, 0], [0, 0]])))
    assert profit.by_symbol == pytest.approx({"A": 5_000 + 5_150, "B": -2_000})
    by_year = [side for year in (2020, 2021) for side in (profit.by_year[year].long, profit.by_year[year].short)]
    assert by_year == pytest.approx([5_000, -2_000, 0, 5_150])
    assert (profit.long_returns + profit.short_returns).tolist() == pytest.approx([0.03, 0.05])


@pytest.mark.parametrize(
    ("fill", "before", "after", "between"),
    [("same_close", 0, 110 / 100, 110 / 100), ("next_open", 0.05, 110 / 105, 112 / 105), ("next_close", 0.1, 1.1, 1.1)],
)
def test_returns_around_a_fill(fill, before, after, between, backtester_of):
    market = backtester_of({"A": closes([100, 110, 121]).assign(open=[99, 105, 112])}).market
    assert [part[0] for part in returns_around_fill(market, fill, 1)] == pytest.approx([before, after - 1])
    assert returns_between_fills(market, fill)[0, 0] == pytest.approx(between - 1)
