"""The account against an independent ledger, on seeded markets with everything that can go wrong in them."""

import numpy as np
import pandas as pd
import pytest
from ledger import Ledger

from outsample.engine.trading.attribution import attribution
from outsample.engine.trading.targets import Targets

FILLS = ["next_open", "next_close", "same_close"]
BARS, FIRST = 90, 5


def invented_market(random, count):
    """The first symbol has every bar. The others may lack opens or bars, be locked, or be delisted."""
    days, symbols = pd.bdate_range("2021-01-04", periods=BARS), {}
    for number in range(count):
        close = 50 * np.cumprod(1 + random.uniform(-0.03, 0.03, BARS))
        bars = pd.DataFrame({"close": close, "open": close * random.uniform(0.99, 1.01, BARS)}, days)
        bars["volume"] = random.uniform(500, 5_000, BARS) / (200 if number == 2 else 1)
        bars["can_buy"], bars["can_sell"] = random.random((2, BARS)) > random.choice([0, 0.2])
        if number and random.random() < 0.3:
            bars = bars.drop(days[FIRST + 3 :: 4])
        if number == 1:
            bars = bars.iloc[: random.integers(30, 50)]
        symbols[f"S{number}"] = bars
    if random.random() < 0.3:
        symbols["S0"].loc[days[::3], "open"] = np.nan
    return symbols


def case(seed, backtester_of, doomed=False):
    random = np.random.default_rng(seed)
    symbols = invented_market(random, int(random.choice([1, 2, 3, 7])))
    days = symbols["S0"].index
    if doomed:
        symbols["S0"].loc[days[60] :, ["open", "close"]] *= 1.2
    rates = pd.Series(random.uniform(1, 9, BARS).round(2), days, name="DTB3")
    terms = {
        "fill": FILLS[seed % 3],
        "impact": random.choice([0, 1.0, 1.0]),
        "band": random.choice([0, 0, 0.2]),
        "participation": np.inf if doomed else random.choice([np.inf, np.inf, 0.2]),
    }
    keys = {name: terms[name] for name in ("fill", "impact", "band")}
    keys |= {"fee_bps": 7, "slippage_bps": 11, "borrow_bps": 300, "financing_bps": 150, "risk_free": rates}
    backtester = backtester_of(symbols, FIRST, max_participation=0.2 if terms["participation"] < 1 else None, **keys)
    decided = np.arange(BARS - FIRST) % random.choice([1, 1, 4, 15]) == 0
    drawn = random.normal(random.choice([0, 2]), 1, (BARS - FIRST, len(symbols))) * (
        random.random((BARS - FIRST, 1)) > 0.1
    )
    drawn *= random.choice([1, 1, 2.5]) / np.maximum(np.abs(drawn).sum(axis=1, keepdims=True), 1e-9)
    if doomed:
        drawn[:, 0] = -9
    weights = pd.DataFrame(drawn, days[FIRST:], list(symbols))[decided].reindex(days[FIRST:]).ffill()
    for symbol, bars in symbols.items():
        weights.loc[bars.index[-1] + pd.Timedelta(days=8) :, symbol] = 0
    ledger = Ledger(symbols, fee=7e-4, slippage=11e-4, borrow=0.03, financing=0.015, interest=rates / 100, **terms)
    return backtester, Targets(weights.to_numpy(), decided), ledger, (weights, weights.index[decided])


@pytest.mark.parametrize("seed", range(60))
def test_equity_and_fills_equal_the_ledgers(seed, backtester_of):
    backtester, targets, ledger, asked = case(seed, backtester_of)
    portfolio = backtester.trade(targets)
    np.testing.assert_allclose(portfolio.equity, ledger.equity(*asked), rtol=1e-9)
    orders, market = portfolio.orders, backtester.market
    ours = dict(
        zip(
            zip(market.times[orders.bar], np.take(market.symbols, orders.column), strict=True),
            orders.shares,
            strict=True,
        )
    )
    assert ours == pytest.approx({(date, symbol): shares for date, symbol, shares in ledger.fills}, abs=1e-6)
    profit = attribution(portfolio)
    sides = profit.by_side
    assert sides.long + sides.short + sides.cash == pytest.approx(portfolio.equity[-1] - 100_000, abs=1e-5)
    assert sum(profit.by_symbol.values()) == pytest.approx(sides.long + sides.short, abs=1e-5)


@pytest.mark.parametrize("seed", range(100, 109))
def test_a_ruin_falls_on_the_ledgers_date(seed, backtester_of):
    backtester, targets, ledger, asked = case(seed, backtester_of, doomed=True)
    portfolio = backtester.trade(targets)
    assert portfolio.ruined
    np.testing.assert_allclose(portfolio.equity, ledger.equity(*asked), rtol=1e-9)
    assert sum(vars(attribution(portfolio).by_side).values()) == pytest.approx(-100_000)


@pytest.mark.parametrize("seed", range(200, 206))
def test_constant_capital_equals_the_ledgers(seed, backtester_of):
    backtester, targets, ledger, asked = case(seed, backtester_of)
    ledger.capital, ledger.tops_up = 2e6, True
    curve = backtester.curve(targets, constant_capital=2e6)
    np.testing.assert_allclose(curve.equity, ledger.equity(*asked), rtol=1e-9)
