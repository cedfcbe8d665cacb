"""Faults that other backtesters have had."""

import empyrical
import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together
from support import closes, file_model

import outsample

FREE = {"fee_bps": 0, "slippage_bps": 0, "borrow_bps": 0}


def trade(prices, signals, **trading):
    """The first of `prices` is the first origin, after ten flat bars."""
    bars = closes([prices[0]] * 10 + prices)
    given = file_model(pd.Series(signals, bars.index[10 : 10 + len(signals)]) / 100)
    splits = {"asset": dict.fromkeys(bars.index.date, 1)}
    return outsample.run(bars, models=[given], data={"splits": splits}, walk={"train": 11}, trading=FREE | trading)


@pytest.mark.parametrize("fill", ["auto", "next_close", "same_close"])
def test_a_signal_never_earns_its_own_bars_return(fill):
    result = trade([100, 120, 120, 120], [0, 1, 1], fill=fill)
    assert result.summary["models"]["given"]["trading"]["total_return"] == 0
    assert len(result.orders.query("model == 'given'")) == 1


def test_a_long_reverses_into_a_short_in_one_order():
    result = trade([100, 110, 99], [1, -1], rule="long_short", fill="same_close")
    assert result.equity["given"].tolist() == pytest.approx([100_000, 110_000, 121_000])
    assert result.orders.query("model == 'given'")["size"].tolist() == pytest.approx([1_000, 2_000])
    assert result.summary["models"]["given"]["trading"]["round_trips"] == 1


def test_ruin_ends_a_portfolio():
    result = trade([100, 150, 300, 50, 40], [-1, -1, -1, 1], rule="long_short", fill="same_close")
    trading = result.summary["models"]["given"]["trading"]
    assert result.equity["given"].tolist() == [100_000, 50_000, 0, 0, 0]
    assert (trading["total_return"], trading["max_drawdown"], trading["ruin_date"]) == (-1, -1, "2020-01-17")
    assert result.orders.query("model == 'given'")["date"].max() < pd.Timestamp("2020-01-17")


def test_drawdown_counts_a_first_day_loss_and_one_still_open():
    trading = trade([100, 80, 100, 110, 66], [1] * 4, fill="same_close").summary["models"]["given"]["trading"]
    assert [(round(fall["depth"], 9), fall["recovery"]) for fall in trading["drawdowns"]] == [
        (-0.4, None),
        (-0.2, "2020-01-17"),
    ]
    assert trading["max_drawdown_date"] == "2020-01-21"


def test_five_equal_orders_stay_equal():
    result = outsample.run(together(0, 5, 40), models=[], walk={"train": 30}, trading=FREE)
    orders = result.orders.query("model == 'buy_and_hold'")
    assert (orders["size"] * orders["price"]).tolist() == pytest.approx([20_000] * 5)


def test_late_listings_and_delistings_are_traded_and_reported():
    symbols = together(0, 3, 200)
    days = symbols["S000"].index
    symbols |= {
        "S001": symbols["S001"].iloc[50:],
        "S002": symbols["S002"].iloc[:150],
        "TINY": symbols["S000"].iloc[-5:],
    }
    result = outsample.run(symbols, models=[], walk={"train": 30}, trading=FREE)
    orders = result.orders.query("model == 'buy_and_hold'").groupby("symbol")
    assert orders["date"].first()["S001"] == days[80]
    assert orders["target"].last().tolist() == [0.5, 0.5, 0]
    assert orders["price"].last()["S002"] == symbols["S002"]["close"].iloc[-1]
    notes = {(note["symbol"], note["kind"]) for note in result.summary["notes"]}
    assert notes >= {("S001", "late"), ("S002", "delisted"), ("TINY", "left_out")}


def test_a_purchase_that_lacked_cash_is_reported_and_sent_again():
    walk = random_walk(0, 120)
    symbols = {"A": walk.drop(walk.index[70]), "B": walk.iloc[40:] * 2}
    result = outsample.run(symbols, models=[], walk={"train": 30}, trading=FREE)
    orders = result.orders.query("model == 'buy_and_hold'")
    assert orders["date"].tolist() == walk.index[[30, 71, 71]].tolist()
    assert result.equity["buy_and_hold"].iloc[-1] == pytest.approx(1e5 * walk["close"].iloc[-1] / walk["open"].iloc[30])
    trading = result.summary["models"]["buy_and_hold"]["trading"]
    assert (trading["capped_orders"], trading["largest_shortfall"]) == (1, pytest.approx(0.5))
    assert any(note["kind"] == "capped" for note in result.summary["notes"])


def test_auto_fills_at_the_open_only_where_opens_are_real():
    def fill_of(bars):
        return outsample.run(bars, models=[], walk={"train": 100}).summary["fill"]

    shares, coins = random_walk(0, 200), random_walk(0, 200, freq="D")
    repeating = [bars.assign(open=bars["close"].shift()) for bars in (shares, coins)]
    assert list(map(fill_of, [shares, shares[["close"]], *repeating])) == [
        "next_open",
        "next_close",
        "next_close",
        "next_open",
    ]


def test_symbols_with_and_without_opens_fill_at_their_own_prices():
    symbols = together(0, 2, 60)
    symbols["S000"] = symbols["S000"][["close"]]
    orders = outsample.run(symbols, models=[], walk={"train": 30}, trading=FREE).orders.query("model == 'buy_and_hold'")
    assert orders["price"].tolist() == [symbols["S001"]["open"].iloc[30], symbols["S000"]["close"].iloc[30]]
    assert orders["size"].iloc[0] * orders["price"].iloc[0] == pytest.approx(50_000)


def test_proportional_and_users_rules():
    bars = closes(100 * np.cumprod([1.01, 0.99] * 30))
    forecasts = pd.Series([0.0005] * 40 + [-0.01] * 20, bars.index)
    result = outsample.run(bars, models=[file_model(forecasts)], walk={"train": 30}, trading={"rule": "proportional"})
    assert result.orders.query("model == 'given'")["target"].iloc[[0, -1]].tolist() == pytest.approx([0.5, -1])

    def after_a_fall(forecasts, closes):
        return (closes.diff() < 0) * 0.25

    orders = outsample.run(bars, models=[], walk={"train": 30}, trading={"rule": after_a_fall}).orders
    assert orders.query("model == 'ridge'")["target"].tolist()[:3] == [0.25, 0, 0.25]
    with pytest.raises(outsample.LeakError, match="Rule <lambda> looks ahead"):
        outsample.run(
            bars, models=[], walk={"train": 30}, trading={"rule": lambda _, closes: closes.shift(-1) > closes}
        )


@pytest.mark.parametrize("risk_free_bps", [0, 400])
def test_ratios_match_empyrical_on_an_index_with_holidays(risk_free_bps):
    bars = random_walk(0, 900).drop(random_walk(0, 900).index[5::29])
    result = outsample.run(
        bars, models=[], walk={"train": 100}, trading={"rule": "long_short", "risk_free_bps": risk_free_bps}
    )
    returns, year = result.equity.pct_change().iloc[1:], result.summary["bars_per_year"]
    excess = returns.sub(result.equity.index.diff().days[1:] / 365 * risk_free_bps / 1e4, axis=0)
    expected = {
        "cagr": empyrical.cagr(returns["ridge"], annualization=year),
        "volatility": empyrical.annual_volatility(returns["ridge"], annualization=year),
        "sharpe": empyrical.sharpe_ratio(excess["ridge"], annualization=year),
        "sortino": empyrical.sortino_ratio(excess["ridge"], annualization=year),
        "calmar": empyrical.calmar_ratio(returns["ridge"], annualization=year),
        "max_drawdown": empyrical.max_drawdown(returns["ridge"]),
        "beta": empyrical.beta(excess["ridge"], excess["buy_and_hold"]),
    }
    assert year == pytest.approx(252, abs=0.5)
    assert {key: result.summary["models"]["ridge"]["trading"][key] for key in expected} == pytest.approx(
        expected, rel=1e-9
    )
    cash = result.summary["models"]["last_value"]["trading"]
    assert (cash["sharpe"], cash["cagr"]) == (None, pytest.approx(np.expm1(risk_free_bps / 1e4), abs=1e-4))


@pytest.mark.parametrize(("gross", "noted"), [(1.0005, False), (1.5, True)])
def test_free_borrowing_is_noted_only_where_it_could_matter(gross, noted):
    always_up = file_model(pd.Series(0.01, (bars := random_walk(0, 120)).index))
    result = outsample.run(bars, models=[always_up], walk={"train": 30}, trading=FREE | {"gross": gross})
    assert any(note["kind"] == "financing" for note in result.summary["notes"]) == noted
