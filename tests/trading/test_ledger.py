import numpy as np
import pandas as pd
import pytest
from ledger import ledger
from simulated import random_walk, together
from support import file_model

import outsample

FILLS = ["next_open", "next_close", "same_close"]
COSTS = {"fee_bps": 7, "slippage_bps": 11, "borrow_bps": 300, "risk_free_bps": 400, "cash_bps": 250}
RATES = {"fee": 7e-4, "slippage": 11e-4, "borrow": 0.03, "interest": 0.025}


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
    np.testing.assert_allclose(equity["given"], ledger(symbols, targets, fill, **RATES), rtol=1e-9)
    np.testing.assert_allclose(equity["buy_and_hold"], ledger(symbols, targets * 0 + 1, fill, **RATES), rtol=1e-9)


def ranked(forecasts):
    places = forecasts.rank(axis=1)
    return ((places > 16) * 1.0 - (places <= 4)) / 8


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(
    ("rule", "weights"),
    [
        ("long_short", lambda forecasts: np.sign(forecasts) / 20),
        ("long_flat", lambda forecasts: (forecasts > 0) / 20),
        ("rank", ranked),
    ],
)
def test_twenty_symbols_in_any_order(rule, weights, fill):
    symbols = together(0, 20, 150)
    forecasts = noise_forecasts(symbols)
    expected = ledger(symbols, weights(forecasts), fill, **RATES)
    renamed = {name: f"Z{99 - number}" for number, name in enumerate(symbols)}
    for prices, given in (
        (symbols, forecasts),
        ({renamed[s]: bars for s, bars in symbols.items()}, forecasts.rename(columns=renamed)),
    ):
        np.testing.assert_allclose(equity_of(prices, given, rule=rule, fill=fill)["given"], expected, rtol=1e-9)


def test_twenty_real_funds(vendor_data):
    symbols = {}
    for path in sorted((vendor_data / "universe/etf").glob("*.csv"), reverse=True):
        table = pd.read_csv(path, index_col=0, parse_dates=True).loc["2019":"2021"]
        symbols[path.stem] = pd.DataFrame(
            {"open": table["Open"] * table["AdjClose"] / table["Close"], "close": table["AdjClose"]}
        )
    forecasts = noise_forecasts(symbols)
    keys = {
        "data": {"start": "2019-01-01", "end": "2021-12-31"},
        "walk": {"train": 20},
        "trading": COSTS | {"rule": "long_short"},
    }
    equity = outsample.run(vendor_data / "universe/etf", models=[file_model(forecasts)], **keys).equity["given"]
    np.testing.assert_allclose(equity, ledger(symbols, np.sign(forecasts) / 20, "next_open", **RATES), rtol=1e-9)


def test_an_order_waits_for_a_missing_bar():
    symbols = together(0, 3, 120)
    symbols["S001"] = symbols["S001"].drop(symbols["S001"].index[25:110:4])
    forecasts = noise_forecasts(symbols)
    forecasts["S001"] = forecasts["S001"].reindex(symbols["S001"].index)
    expected = ledger(symbols, np.sign(forecasts.ffill()) / 3, "next_open", **RATES)
    np.testing.assert_allclose(equity_of(symbols, forecasts, rule="long_short")["given"], expected, rtol=1e-9)


def test_a_longer_horizon_is_traded_at_its_rebalancing_interval():
    symbols = {"A": random_walk(0, 200)}
    result = outsample.run(symbols, models=[], walk={"train": 30}, trading=COSTS | {"rule": "long_short", "horizon": 5})
    forecasts = result.forecasts.query("model == 'ridge' and horizon == 5").set_index("origin")["forecast_return"]
    targets = np.sign(forecasts.iloc[::5]).reindex(result.equity.index).ffill().to_frame("A")
    np.testing.assert_allclose(result.equity["ridge"], ledger(symbols, targets, "next_open", **RATES), rtol=1e-9)


def test_without_carry_equity_is_vectorbts_own():
    result = outsample.run(
        together(0, 3, 200), models=[], walk={"train": 50}, trading={"rule": "long_short", "borrow_bps": 0}
    )
    portfolio = result.portfolio("ridge")
    np.testing.assert_allclose(result.equity["ridge"], portfolio.value(), rtol=1e-12)
    assert portfolio.orders.fees.sum() == pytest.approx(result.summary["models"]["ridge"]["trading"]["costs"]["fees"])


def test_holding_ecopetrol(vendor_data):
    keys = {"data": {"start": "2014-01-01", "end": "2020-01-31"}, "walk": {"train": 40}, "models": []}
    holding = outsample.run(vendor_data / "published/ECO.csv", **keys).summary["models"]["buy_and_hold"]["trading"]
    assert (round(holding["max_drawdown"], 4), holding["max_drawdown_date"]) == (-0.7814, "2016-01-18")
