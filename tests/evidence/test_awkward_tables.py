"""Tiny, ragged and degenerate studies get a verdict, with no warning and no skill."""

from dataclasses import replace

import numpy as np
import pytest
import simulated_markets as markets
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.engine.base.files import json_text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=60)
@given(
    seed=st.integers(0, 99),
    symbols=st.sampled_from([1, 2, 3, 7]),
    bars=st.sampled_from([2, 3, 5, 23]),
    horizon=st.sampled_from([1, 2, 30]),
    every=st.sampled_from([1, 1, 4, 100]),
    kind=st.sampled_from(["return", "score"]),
    holes=st.sampled_from([0, 0.5, 1]),
    scale=st.sampled_from([0, 1e-3, 1e300]),
    prices=st.sampled_from(["moving", "flat", "bankrupt", "no members"]),
)
def test_any_short_study_gets_a_verdict(seed, symbols, bars, horizon, every, kind, holes, scale, prices):
    market = markets.shares(seed, symbols, 1)
    returns = market.returns[: markets.YEAR + bars] * (prices != "flat")
    if prices == "bankrupt":
        returns[markets.YEAR + 1 :, 0] = (
            [-1 + 1e-9, *[np.nan] * (bars - 2)] if symbols > 1 else [*[0] * (bars - 2), -1 + 1e-9]
        )
    market = replace(market, returns=returns)
    signal = np.where(np.random.default_rng(seed).random(returns.shape) < holes, np.nan, markets.noise(market, seed))
    with np.errstate(invalid="ignore"):
        table = markets.table_of(market, {"signal": scale * signal, "reversal": signal}, horizon, every)
    if prices == "no members":
        table = replace(table, panel=replace(table.panel, member=np.zeros(returns.shape, bool)))
    table = table.with_forecasts({name: replace(one, kind=kind) for name, one in table.forecasts.items()})
    result = markets.evaluated(table).results["signal"]
    assert result.verdict in ("inconclusive", "no_edge")
    assert "nan" not in result.reason
    assert "NaN" not in json_text(result)
