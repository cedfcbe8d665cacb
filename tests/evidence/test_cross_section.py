"""Figures across symbols, against tiny cases worked by hand and against pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import simulated_markets as markets
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from outsample.engine.evidence import by_date as dated
from outsample.engine.evidence.cross_section import cross_section
from outsample.engine.evidence.schedule import between_issues, every_bar
from outsample.engine.forecasts.ranks import ranked

YEAR = markets.YEAR


def figures(table):
    signal = table.forecasts["signal"]
    values, horizon = signal.at(1), table.horizon
    schedule = every_bar(table, horizon) if signal.issued is None else between_issues(table, signal.issued, values, 1)
    return cross_section(dated.by_date(schedule, {"": values}, [""])[""])


def rank_ics(signal, returns):
    both = signal.notna() & returns.notna()
    return signal[both].rank(axis=1).corrwith(returns[both].rank(axis=1), axis=1).dropna()


@given(arrays(float, (3, 7), elements=st.sampled_from([np.nan, -np.inf, np.inf, -1, 0, -0.0, 2.5, 1e-300])))
def test_ranks_match_pandas_with_ties_holes_and_infinities(values):
    expected = pd.DataFrame(values).rank(axis=1)
    np.testing.assert_array_equal(ranked(values).centred, expected.sub(expected.mean(axis=1), axis=0).fillna(0))


def test_figures_among_members_match_pandas_whatever_the_size_of_a_piece(monkeypatch):
    monkeypatch.setattr(dated, "_CELLS_AT_ONCE", 1)
    market = markets.shares(1, 23, 2)
    signal = market.frame(markets.noise(market, 1, half_life=3))
    signal = signal.mask(np.random.default_rng(0).random(signal.shape) < 0.1)
    member = markets.noise(market, 2, half_life=100) > -0.8
    table = markets.table_of(market, {"signal": signal.to_numpy()})
    ours = figures(replace(table, panel=replace(table.panel, member=member)))

    close, signal = market.frame(market.close), signal.where(member).iloc[YEAR:-1]
    ics = rank_ics(signal, (returns := close.pct_change().shift(-1).loc[signal.index]))
    assert ours.rank_ic == pytest.approx(ics.mean())
    robust = sm.OLS(ics, np.ones(len(ics))).fit(cov_type="HAC", cov_kwds={"maxlags": 8})
    assert ours.rank_ic_t == pytest.approx(robust.tvalues.iloc[0], rel=2e-3)
    assert {year: one.rank_ic for year, one in ours.by_year.items()} == pytest.approx(
        ics.groupby(ics.index.year).mean().to_dict()
    )
    assert ours.decay[10] == pytest.approx(rank_ics(signal, close.pct_change(10).shift(-10).loc[signal.index]).mean())
    quantiles = signal.apply(lambda row: pd.qcut(row, 5, labels=False), axis=1)
    means = [returns[quantiles == quantile].mean(axis=1).mean() for quantile in range(5)]
    assert (*ours.quantile_returns, ours.spread) == pytest.approx([*means, means[-1] - means[0]])
    best = quantiles == 4
    joined = (best & ~best.shift(fill_value=False)).sum(axis=1) / best.sum(axis=1)
    assert ours.quantile_turnover[4] == pytest.approx(joined.iloc[1:].mean())
    ranks = signal.rank(axis=1)
    assert ours.persistence == pytest.approx(ranks.corrwith(ranks.shift(), axis=1).mean())


def test_tied_symbols_share_the_quantiles_that_they_span():
    returns = np.tile([0.001, 0.003, 0.002, 0.007, 0.005], (YEAR + 4, 1))
    market = markets.Market(returns, np.ones(5), np.ones(5))
    ours = figures(markets.table_of(market, {"signal": np.array([-1.0, -1, 0, 1, 1])}))
    assert ours.quantile_returns == pytest.approx([0.002, 0.002, 0.002, 0.006, 0.006])
    assert (ours.turnover, ours.persistence) == (0, 1)
    assert ours.rank_ic == pytest.approx(7.5 / (9 * 10) ** 0.5)  # ranks 1.5 1.5 3 4.5 4.5 against 1 3 2 5 4


def test_a_symbol_that_is_delisted_within_the_horizon_keeps_its_fall():
    returns = np.zeros((YEAR + 6, 2))
    returns[YEAR + 2, 1], returns[YEAR + 3 :, 1] = -0.9, np.nan
    table = markets.table_of(markets.Market(returns, np.ones(2), np.ones(2)), {"signal": np.array([0.0, 1])}, 4)
    assert figures(table).quantile_returns == pytest.approx([0, -0.9])


def test_a_late_symbol_and_a_missed_issue_do_not_distort_the_spans():
    market = markets.shares(3, 12, 2)
    signal = markets.noise(market, 3)
    signal[YEAR + 42] = np.nan
    table = markets.table_of(market, {"signal": signal}, every=21)
    on_time = table.forecasts["signal"]
    issued = on_time.issued & ~np.isnan(on_time.at(1))
    issued[table.panel.offsets[1] - 21 :][:2] = False, True
    issued[YEAR + 84], issued[YEAR + 85] = False, True
    ours = figures(table.with_forecasts({"signal": replace(on_time, issued=issued)}))
    close = market.frame(market.close).iloc[np.r_[YEAR : 3 * YEAR : 21, -1]]
    ics = rank_ics(market.frame(signal).loc[close.index], close.pct_change().shift(-1))
    assert (ours.dates, ours.horizon, ours.rank_ic) == (23, 21, pytest.approx(ics.mean()))
