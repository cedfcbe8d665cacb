"""Whole studies against the ledger, and against plain pandas."""

import numpy as np
import pandas as pd
import pytest
from ledger import Ledger
from simulated import random_walk, together
from support import file_model

import outsample

FILLS = ["next_open", "next_close", "same_close"]
COSTS = {"fee_bps": 7, "slippage_bps": 11, "borrow_bps": 300, "risk_free_bps": 400, "cash_bps": 250}
RATES = {"fee": 7e-4, "slippage": 11e-4, "borrow": 0.03, "interest": 0.025}
FREE = {"fee_bps": 0, "slippage_bps": 0, "borrow_bps": 0}


def ledger(symbols, targets, fill, decisions=None):
    return Ledger(symbols, fill, **RATES).equity(targets, decisions)


def noise_forecasts(symbols):
    index = pd.concat(symbols, axis=1, sort=True).index[19:]
    noise = pd.DataFrame(np.random.default_rng(1).normal(0, 0.01, (len(index), len(symbols))), index, list(symbols))
    return noise.ewm(span=3).mean()


def equity_of(symbols, forecasts, **trading):
    return outsample.run(symbols, models=[file_model(forecasts)], walk={"train": 20}, trading=COSTS | trading).equity


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("rule", ["long_flat", "long_short"])
def test_one_symbol_with_costs_and_reversals(rule, fill):
    symbols = {"A": random_walk(0, 400)}
    forecasts = noise_forecasts(symbols)
    targets = (forecasts > 0.001) * 1.0 - (forecasts < -0.001) * (rule == "long_short")
    equity = equity_of(symbols, forecasts, rule=rule, fill=fill, threshold_bps=10)
    np.testing.assert_allclose(equity["given"], ledger(symbols, targets, fill), rtol=1e-9)
    np.testing.assert_allclose(equity["buy_and_hold"], ledger(symbols, targets * 0 + 1, fill, []), rtol=1e-9)


def ranked(forecasts):
    places = forecasts.rank(axis=1)
    return ((places > 16) * 1.0 - (places <= 4)) / 8


@pytest.mark.parametrize(
    ("rule", "weights", "fill"),
    [
        ("long_short", lambda forecasts: np.sign(forecasts) / 20, "next_close"),
        ("long_flat", lambda forecasts: (forecasts > 0) / 20, "same_close"),
        ("rank", ranked, "next_open"),
    ],
)
def test_twenty_symbols_in_any_order(rule, weights, fill):
    symbols = together(0, 20, 150)
    forecasts = noise_forecasts(symbols)
    expected, held = ledger(symbols, weights(forecasts), fill), ledger(symbols, forecasts * 0 + 1 / 20, fill, [])
    renamed = {name: f"Z{99 - number}" for number, name in enumerate(symbols)}
    for prices, given in (
        (symbols, forecasts),
        ({renamed[s]: bars for s, bars in symbols.items()}, forecasts.rename(columns=renamed)),
    ):
        equity = equity_of(prices, given, rule=rule, fill=fill)
        np.testing.assert_allclose(equity[["given", "buy_and_hold"]].T, [expected, held], rtol=1e-9)


def adjusted(folder, first="1990", last="2100"):
    symbols = {}
    for path in sorted(folder.glob("*.csv"), reverse=True):
        table = (
            pd.read_csv(path, index_col=0, parse_dates=True).loc[first:last].rename(columns={"Adj Close": "AdjClose"})
        )
        opens = table["Open"] * table["AdjClose"] / table["Close"]
        symbols[path.stem] = pd.DataFrame({"open": opens, "close": table["AdjClose"]})
    return symbols


def test_twenty_real_funds(vendor_data):
    symbols = adjusted(vendor_data / "universe/etf", "2019", "2021")
    forecasts = noise_forecasts(symbols)
    keys = {
        "data": {"start": "2019-01-01", "end": "2021-12-31"},
        "walk": {"train": 20},
        "trading": COSTS | {"rule": "long_short"},
    }
    equity = outsample.run(vendor_data / "universe/etf", models=[file_model(forecasts)], **keys).equity["given"]
    np.testing.assert_allclose(equity, ledger(symbols, np.sign(forecasts) / 20, "next_open"), rtol=1e-9)


def rebalanced(closes, weights):
    """The growth of a book that is set to each row of `weights` at that date's close, with no costs."""
    entry = closes.loc[weights.index].reindex(closes.index).ffill().shift()
    within = 1 + (weights.reindex(closes.index).ffill().shift() * (closes / entry - 1)).sum(axis=1)
    return within * within.loc[weights.index].cumprod().reindex(closes.index).ffill().shift().fillna(1)


@pytest.fixture
def odd_vectorbt_settings():
    import vectorbt as vbt

    vbt.settings.portfolio.update(fixed_fees=5, size_granularity=1, lock_cash=True, allow_partial=False, max_size=3)
    yield
    vbt.settings.portfolio.reset()


def test_a_constant_mix_is_restored(odd_vectorbt_settings):
    symbols = together(0, 2, 600)
    trading = FREE | {"rule": lambda forecasts, _: forecasts * 0 + [0.6, 0.4], "rebalance": 21, "fill": "same_close"}
    result = outsample.run(symbols, models=[], walk={"train": 50}, trading=trading)
    closes = pd.concat(symbols, axis=1).xs("close", axis=1, level=1).iloc[49:]
    expected = rebalanced(closes, closes.iloc[::21] * 0 + [0.6, 0.4])
    np.testing.assert_allclose(result.equity["ridge"], 100_000 * expected, rtol=1e-9)
    np.testing.assert_allclose(result.portfolio("ridge").value(), 100_000 * expected, rtol=1e-9)


def test_monthly_ranked_momentum_on_real_shares(vendor_data, odd_vectorbt_settings):
    closes = pd.concat(adjusted(vendor_data / "universe/stocks"), axis=1).xs("close", axis=1, level=1)
    trading = FREE | {"rule": "rank", "rebalance": "monthly", "fill": "same_close"}
    models = [{"kind": "momentum", "lookback": 252}]
    equity = outsample.run(vendor_data / "universe/stocks", models=models, trading=trading).equity["momentum"]
    month_ends = equity.index.to_series().groupby(equity.index.to_period("M")).max()
    places = closes.pct_change(252).loc[month_ends].rank(axis=1)
    expected = rebalanced(closes.loc[equity.index], ((places > 26) * 1.0 - (places <= 6)) / 12)
    np.testing.assert_allclose(equity, 100_000 * expected, rtol=1e-9)


def test_a_longer_horizon_is_traded_at_its_rebalancing_interval():
    symbols = {"A": random_walk(0, 200)}
    result = outsample.run(symbols, models=[], walk={"train": 30}, trading=COSTS | {"rule": "long_short", "horizon": 5})
    forecasts = result.forecasts.query("model == 'ridge' and horizon == 5").set_index("origin")["forecast_return"]
    targets = np.sign(forecasts.iloc[::5]).reindex(result.equity.index).ffill().to_frame("A")
    expected = ledger(symbols, targets, "next_open", targets.index[::5])
    np.testing.assert_allclose(result.equity["ridge"], expected, rtol=1e-9)


def test_without_carry_equity_is_vectorbts_own():
    trading = {"rule": "long_short", "borrow_bps": 0, "gross": 2.5}
    result = outsample.run(together(0, 3, 200), models=[], walk={"train": 50}, trading=trading)
    portfolio = result.portfolio("ridge")
    np.testing.assert_allclose(result.equity["ridge"], portfolio.value(), rtol=1e-12)
    assert portfolio.orders.fees.sum() == pytest.approx(result.summary["models"]["ridge"]["trading"]["costs"]["fees"])


def test_holding_ecopetrol(vendor_data):
    keys = {"data": {"start": "2014-01-01", "end": "2020-01-31"}, "walk": {"train": 40}, "models": []}
    holding = outsample.run(vendor_data / "published/ECO.csv", **keys).summary["models"]["buy_and_hold"]["trading"]
    assert (round(holding["max_drawdown"], 4), holding["max_drawdown_date"]) == (-0.7814, "2016-01-18")
