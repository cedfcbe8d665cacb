"""The one place that imports vectorbt. It fills the orders; carry and ruin, which it does not know, are added here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import vectorbt as vbt

from outsample.engine.base.arrays import Array
from outsample.engine.settings.trading import Fill, TradingSettings
from outsample.engine.trading.fills import Tape, make_tape
from outsample.engine.trading.market import Market
from outsample.engine.trading.portfolio import Portfolio


@dataclass(frozen=True)
class _Book:
    """vectorbt's account of each row of a tape, before carry."""

    value: Array
    shares: Array
    value_at_fill: Array


def simulate(weights: Array, market: Market, settings: TradingSettings, fill: Fill) -> Portfolio:
    tape = make_tape(weights, market, fill)
    simulation = _from_orders(tape, market, settings)
    book = _book(simulation.order_records, tape, settings.capital)
    value, shares = book.value[tape.is_close], book.shares
    with np.errstate(divide="ignore", invalid="ignore"):
        exposure = shares[tape.is_close] * market.close / value[:, None]
        borrow = np.maximum(-exposure[:-1], 0).sum(axis=1) * settings.borrow_bps / 1e4 * market.year_fractions
        interest = (1 - exposure[:-1].sum(axis=1)) * settings.cash_rate * market.year_fractions
        growth = np.concatenate([value[:1] / settings.capital, value[1:] / value[:-1] - borrow + interest])
    # vectorbt rejects every order once equity is gone and lets the short ride, so a bankrupt account could recover.
    failed = ~(growth > 0)
    failed[tape.bars[(book.value_at_fill <= 0) & ~np.isnan(tape.targets).all(axis=1)]] = True
    alive = ~np.logical_or.accumulate(failed)
    equity = settings.capital * np.cumprod(np.where(alive, growth, 0))
    last_bar = min(int(alive.sum()), len(alive) - 1)
    records = simulation.order_records
    records = records[tape.bars[records["idx"]] <= last_bar]
    held = np.sign(shares[tape.bars <= last_bar])
    return Portfolio(
        times=market.times,
        capital=settings.capital,
        equity=equity,
        exposure=np.where(alive[:, None], exposure, 0).astype(np.float32),
        risk_free=np.where(alive[:-1], settings.risk_free_rate * market.year_fractions, 0),
        orders=_orders(records, tape, book, market, settings),
        borrow_paid=float(np.where(alive[:-1], borrow * equity[:-1], 0).sum()),
        interest_earned=float(np.where(alive[:-1], interest * equity[:-1], 0).sum()),
        round_trips=int(((held[:-1] != 0) & (held[1:] != held[:-1])).sum()),
        shortfalls=_shortfalls(tape, book, settings, last_bar),
        vectorbt=simulation,
    )


def _book(records: Array, tape: Tape, capital: float) -> _Book:
    """The running sums behind vectorbt's value() and assets(), whose wrappers take longer than the simulation."""
    bought = np.where(records["side"] == 0, records["size"], -records["size"])
    shares = np.zeros(tape.mark.shape)
    shares[records["idx"], records["col"]] = bought
    shares = shares.cumsum(axis=0)
    spent = np.bincount(records["idx"], bought * records["price"] + records["fees"], minlength=len(shares))
    # Summed from the capital on, so that rounding shrinks with an account that does.
    cash = np.concatenate([[capital], -spent]).cumsum()
    before = np.vstack([np.zeros_like(shares[0]), shares[:-1]])
    return _Book(cash[1:] + (shares * tape.mark).sum(axis=1), shares, cash[:-1] + (before * tape.price).sum(axis=1))


def _from_orders(tape: Tape, market: Market, settings: TradingSettings) -> Any:
    times = market.times[tape.bars] - pd.to_timedelta((~tape.is_close).astype(int), unit="us")
    # vectorbt counts a year in bars of `freq`, so this makes its own ratios annualise as ours do.
    year = pd.Timedelta(vbt.settings.returns["year_freq"])
    return vbt.Portfolio.from_orders(
        pd.DataFrame(tape.mark, times, market.symbols),
        tape.targets,
        size_type="targetpercent",
        direction="both",
        price=tape.price,
        val_price=tape.price,
        fees=settings.fee_bps / 1e4,
        slippage=settings.slippage_bps / 1e4,
        min_size=1e-300,
        init_cash=float(settings.capital),
        group_by=True,
        cash_sharing=True,
        call_seq="auto",  # sales first, or a purchase that they should fund is dropped
        max_orders=max(int((~np.isnan(tape.targets)).sum()), 1),
        freq=year / market.bars_per_year,
    )


def _orders(records: Array, tape: Tape, book: _Book, market: Market, settings: TradingSettings) -> dict[str, Array]:
    rows, columns = records["idx"], records["col"]
    bars, factor = tape.bars[rows], market.factor[tape.bars[rows], columns]
    unslipped = records["size"] * tape.price[rows, columns]
    return {
        "bar": bars,
        "column": columns,
        "is_buy": records["side"] == 0,
        "size": records["size"] * factor,
        "price": records["price"] / factor,
        "fee": records["fees"],
        "slippage": unslipped * settings.slippage_bps / 1e4,
        "target": tape.targets[rows, columns],
        "turnover": unslipped / book.value_at_fill[rows],
    }


def _shortfalls(tape: Tape, book: _Book, settings: TradingSettings, last_bar: int) -> Array:
    """How far below its target weight each purchase stayed for lack of cash, beyond what costs explain."""
    rows = np.flatnonzero(~np.isnan(tape.targets).all(axis=1) & (tape.bars <= last_bar) & (book.value_at_fill > 0))
    reached = book.shares[rows] * tape.price[rows] / book.value_at_fill[rows, None]
    missing: Array = tape.targets[rows] - reached
    return missing[missing > 3 * settings.cost_bps / 1e4 + 1e-6]
