"""Tomorrow's positions and orders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import together
from sklearn.linear_model import LogisticRegression
from support import write_scenario

import outsample

SYMBOLS = together(0, 12, 260)
DAYS = SYMBOLS["S000"].index
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(260, 12)), DAYS, list(SYMBOLS))
WALK = {"train": 150, "step": 30}


@pytest.mark.parametrize(
    ("model", "trading"),
    [
        ({"kind": "ridge"}, {"rule": "proportional"}),
        ({"kind": "ridge", "features": ["return", "rsi_5"]}, {"rule": "proportional"}),
        ({"kind": "ridge", "pooled": True, "target": "rank"}, {"top": 3, "buffer": 2, "target_volatility": 0.1}),
        ({"model": LogisticRegression()}, {"rule": "proportional"}),
        ({"kind": "file", "frame": NOISE}, {"rule": "rank", "rebalance": 7}),
    ],
)
def test_positions_as_of_a_date_are_the_backtests_targets_for_the_next_open(model, trading):
    keys = {"models": {"mine": model}, "walk": WALK, "trading": trading, "jobs": 1}
    orders = outsample.run(SYMBOLS, **keys).orders.query("model == 'mine'")
    for fill in orders["date"].unique()[[3, -4]]:
        targets = orders[orders["date"] == fill].set_index("symbol")["target"]
        positions = outsample.forecast(SYMBOLS, as_of=DAYS[fill > DAYS][-1], **keys).positions.set_index("symbol")
        assert targets.any()
        np.testing.assert_allclose(positions["weight"], targets.reindex(positions.index, fill_value=0), atol=1e-7)


def test_the_default_rule_is_the_backtests_though_fewer_symbols_had_listed():
    prices = {symbol: bars.iloc[200 * (at < 4) :] for at, (symbol, bars) in enumerate(SYMBOLS.items())}
    weights = outsample.forecast(prices, models={"mine": NOISE}, as_of=DAYS[100]).positions["weight"]
    assert sorted(weights) == [-0.5, *[0] * 6, 0.5]


def test_orders_lead_from_the_holdings_to_the_positions(command):
    pd.concat(SYMBOLS, names=["symbol"]).to_csv("prices.csv")
    Path("held.csv").write_text("Ticker;Quantity\ns000;10\nS001;-20\nS000;5\n\n$CASH;50000\n")
    write_scenario(data={"files": ["prices.csv"]}, walk=WALK, models=[{"kind": "reversal"}], trading={"top": 2})
    status, printed, _ = command("forecast", "scenario.toml", "--holdings", "held.csv", "--out", "next")
    closes = pd.DataFrame({symbol: bars["close"] for symbol, bars in SYMBOLS.items()})
    places, last = (closes.iloc[-1] / closes.iloc[-6]).rank(), closes.iloc[-1]
    weights, held = ((places <= 2) * 1.0 - (places > 10)) / 4, pd.Series({"S000": 15, "S001": -20})
    equity = 50_000 + held @ last[held.index]
    assert (status, f"equity of {equity:,.2f}" in printed) == (0, True)
    assert pd.read_csv("next/positions.csv").set_index("symbol")["weight"].to_dict() == weights.to_dict()
    orders = pd.read_csv("next/next_orders.csv", index_col="symbol")
    after = orders["shares"].where(orders["side"] == "buy", -orders["shares"]).add(held, fill_value=0)
    np.testing.assert_allclose(after.reindex(last.index, fill_value=0) * last / equity, weights, atol=1e-12)
    assert orders["side"].is_monotonic_decreasing  # sales first


def test_holdings_as_weights_as_a_dict_or_as_nothing():
    prices = {symbol.replace("S000", "BRK-B"): bars for symbol, bars in SYMBOLS.items()}

    def outlook(holdings):
        return outsample.forecast(prices, models=["reversal"], walk=WALK, holdings=holdings)

    Path("empty.csv").write_text("symbol,shares\n")
    first = outlook("empty.csv")
    assert first.orders["value"].sum() == pytest.approx(100_000)
    first.write("first")
    assert outlook("first/positions.csv").orders.empty
    assert outlook({"BRK.B": 7}).orders.set_index("symbol").loc["BRK-B", "held"] == 7


def test_a_signal_gives_positions_on_its_first_date_and_a_note_once_it_has_stopped():
    today = outsample.forecast(SYMBOLS, models={"mine": NOISE.iloc[-1:]}, trading={"top": 1})
    held = today.positions.query("weight != 0").set_index("symbol")["weight"]
    assert held.to_dict() == {NOISE.iloc[-1].idxmax(): 0.5, NOISE.iloc[-1].idxmin(): -0.5}
    with pytest.raises(outsample.InputError, match="no outcome to judge them by"):
        outsample.run(SYMBOLS, models={"mine": NOISE.iloc[-1:]})
    assert "no forecast or value" in outsample.forecast(SYMBOLS, models={"mine": NOISE.iloc[:-1]}).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,shares\nNOSUCH,3\n", "holds 'NOSUCH', which has no prices"),
        ("symbol,worth\nS000,0.5\n", "needs the columns symbol and shares"),
        ("symbol,weight\nS000,50\n", "Write 1% as 0.01"),
        ("model,symbol,weight\na,S000,0.5\nb,S000,0.5\n", "several models"),
        ("symbol,shares\nS000,4\nS001,\n", "row 3: a holding needs both"),
        ("symbol,shares\nS000,1\ncash,-9999\n", "nothing to invest"),
    ],
)
def test_bad_holdings_get_a_message(text, message):
    Path("held.csv").write_text(text)
    with pytest.raises(outsample.InputError, match=message):
        outsample.forecast(SYMBOLS, models=["reversal"], walk=WALK, holdings="held.csv")
