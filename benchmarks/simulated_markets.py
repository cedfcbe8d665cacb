"""Simulated markets whose truth is known, and signals on them, for the calibration benchmark and the tests."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from simulated import Array

from outsample.engine.evidence.evaluate import Evaluation, evaluate
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.settings.verdict import VerdictSettings
from outsample.engine.trading.backtester import make_backtester
from outsample.strategies.rules import make_rule

YEAR = 252
MARKET_DRIFT = 0.0005


@dataclass(frozen=True)
class Market:
    """T dates of N symbols. The first year only warms signals up."""

    returns: Array  # [T, N] NaN while a symbol is not listed
    volatility: Array  # [N] of each symbol's own moves
    beta: Array  # [N]

    @property
    def close(self) -> Array:
        return np.where(np.isnan(self.returns), np.nan, 100 * np.nancumprod(1 + self.returns, axis=0))

    @property
    def times(self) -> pd.DatetimeIndex:
        days = np.busday_offset("2005-01-03", np.arange(len(self.returns)), roll="forward")
        return pd.DatetimeIndex(days, name="date").as_unit("us")

    def frame(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(values, self.times, [f"S{number:04}" for number in range(len(self.beta))])


def shares(seed: int, symbols: int = 100, years: int = 10, sectors: int = 0, churn: bool = False) -> Market:
    """Volatilities of 0.8% to 4%, betas of 0.4 to 1.6 and a rising market. Beta explains all of each mean return.

    Returns are lognormal, so a volatile symbol has a lower median. With `churn`, half the symbols list late and half
    are delisted, some after a fall of 80%.
    """
    random, bars = np.random.default_rng(seed), YEAR * (years + 1)
    volatility, beta = random.uniform(0.008, 0.04, symbols), random.uniform(0.4, 1.6, symbols)
    own = np.exp(volatility * random.standard_normal((bars, symbols)) - volatility**2 / 2) - 1
    returns = own + beta * (MARKET_DRIFT + 0.01 * math.sqrt(3 / 5) * random.standard_t(5, (bars, 1)))
    if sectors:
        returns += 0.008 * random.standard_normal((bars, sectors))[:, random.integers(sectors, size=symbols)]
    if churn:
        first = np.where(random.random(symbols) < 0.5, 0, random.integers(bars - 3 * YEAR, size=symbols))
        last = np.where(random.random(symbols) < 0.5, bars, random.integers(first + 2 * YEAR, bars))
        leavers = np.flatnonzero(last < bars)
        returns[last[leavers], leavers] += random.choice([-0.8, 0.2], len(leavers), p=[0.2, 0.8])
        dates = np.arange(bars)[:, None]
        returns[(dates < first) | (dates > last)] = np.nan
    return Market(returns.clip(min=-0.99), volatility, beta)


def walks(seed: int, symbols: int = 1, years: int = 10, drift: float = MARKET_DRIFT) -> Market:
    """Independent random walks with one drift, and 1% volatility."""
    returns = drift + 0.01 * np.random.default_rng(seed).standard_normal((YEAR * (years + 1), symbols))
    return Market(returns, np.full(symbols, 0.01), np.zeros(symbols))


def noise(market: Market, seed: int, half_life: float = 0) -> Array:
    """[T, N] standard normal values that know nothing, and that keep half their level after `half_life` bars."""
    values = np.random.default_rng([seed, 1]).standard_normal(market.returns.shape)
    kept = 0.5 ** (1 / half_life) if half_life else 0
    for bar in range(1, len(values) if kept else 0):
        values[bar] = kept * values[bar - 1] + math.sqrt(1 - kept**2) * values[bar]
    return values


def past_return(market: Market, bars: int = YEAR) -> Array:
    close = market.close
    return np.vstack([np.full((bars, close.shape[1]), np.nan), close[bars:] / close[:-bars] - 1])


def mean_so_far(values: Array) -> Array:
    means: Array = values.cumsum(axis=0) / np.arange(1, len(values) + 1)[:, None]
    return means


def planted(market: Market, signal: Array, strength: float | Array) -> Market:
    """The market in which each unit of `signal` adds `strength` of a symbol's own volatility to its next return."""
    expected = strength * signal * market.volatility
    return replace(market, returns=market.returns + np.vstack([np.zeros_like(expected[:1]), expected[:-1]]))


def table_of(market: Market, signals: dict[str, Array], horizon: int = 1, every: int = 1) -> ForecastTable:
    """The [T, N] signals as scores, issued on each `every`-th bar, on prices with overnight gaps of 10 bp."""
    close = market.frame(market.close)
    listed = close.notna().to_numpy().T
    date, closes = listed.nonzero()[1].astype(np.int32), close.to_numpy().T[listed]
    opens = closes / (1 + market.returns.T[listed]) * np.random.default_rng(0).normal(1, 0.001, len(date))
    always, unknown = np.ones(len(date), bool), np.full(len(date), np.nan)
    panel = Panel(
        times=market.times,
        symbols=tuple(close.columns),
        offsets=np.append(0, listed.sum(axis=1).cumsum()),
        date=date,
        columns={"open": opens, "high": unknown, "low": unknown, "close": closes, "volume": unknown},
        quoted_close=closes,
        can_buy=always,
        can_sell=always,
        bar_marks=np.zeros(len(date), np.uint16),
        digests=dict.fromkeys(close.columns, ""),
    )

    def scores(signal: Array) -> Forecasts:
        held = np.broadcast_to(signal, close.shape)[date - date % every, panel.symbol_of]
        values = np.broadcast_to(held[:, None], (len(date), horizon))
        return Forecasts(values, "score", issued=None if every == 1 else date % every == 0)

    origins = dict.fromkeys(panel.symbols, YEAR)
    return ForecastTable(panel, "close", horizon, origins, {name: scores(one) for name, one in signals.items()})


def evaluated(table: ForecastTable, **trading: object) -> Evaluation:
    """The table's first signal is the candidate. One symbol is traded long and short, and several by rank."""
    rule = "rank" if len(table.symbols) > 1 else "long_short"
    settings = TradingSettings.model_validate({"rule": rule, "horizon": table.horizon, **trading})
    backtester = make_backtester(table, make_rule(settings, len(table.symbols)), settings)
    return evaluate(table, backtester, list(table.forecasts)[:1], [], VerdictSettings())
