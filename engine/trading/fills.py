"""Where an order fills: on which bar, and at its open or its close. Trading and evidence both ask here."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.settings.trading import Fill
from outsample.engine.trading.market import Market


@dataclass(frozen=True)
class FillPoints:
    """When in each bar each symbol trades, under one choice of fill."""

    delay: int  # bars from a decision to its fill
    at_open: Array  # [D, M]
    trades_at_open: Array  # [D] whether any symbol does
    trades_at_close: Array  # [D]


def _at_open(market: Market, fill: Fill) -> Array:
    """[R] whether an order on this bar fills at its open, and not at its close."""
    allowed = market.real_opens if fill == "auto" else fill == "next_open"
    at_open: Array = allowed & ~np.isnan(market.table.panel.columns["open"])
    return at_open


def fill_points(market: Market, fill: Fill) -> FillPoints:
    at_open = market.table.wide(_at_open(market, fill))
    any_open = np.asarray(at_open.any(axis=1))
    any_close: Array = ((market.table.row >= 0) & ~at_open).any(axis=1) | ~any_open
    # A delisted symbol is sold first, so that the proceeds can fund that bar's purchases.
    return FillPoints(int(fill != "same_close"), at_open | (market.delisted & any_open[:, None]), any_open, any_close)


def fill_prices(market: Market, at_open: Array, bars: Array | slice, columns: Array | slice) -> Array:
    """The price, before costs, of an order in each of these cells of the market's grids."""
    close: Array = market.close[bars, columns]
    return (
        np.where(at_open & ~market.delisted[bars, columns], market.open[bars, columns], close)
        if at_open.any()
        else close
    )


def fill_used(market: Market, fill: Fill) -> str:
    """What `auto` comes to: one of the fills, or "mixed"."""
    if fill != "auto":
        return fill
    could_fill = (market.table.row[1:] >= 0) & market.listed[:-1]
    at_open = market.table.wide(_at_open(market, fill))[1:][could_fill]
    return "next_open" if at_open.all() else "mixed" if at_open.any() else "next_close"


def possible_fills(market: Market) -> tuple[Fill, ...]:
    """The fills that these prices allow, from the earliest to the latest."""
    has_opens = not np.isnan(market.table.panel.columns["open"][market.table.is_origin]).all()
    return ("same_close", "next_open", "next_close") if has_opens else ("same_close", "next_close")


def returns_around_fill(market: Market, fill: Fill, horizon: int) -> tuple[Array, Array]:
    """Split what follows each bar into the part that no order can earn and the part that one can.

    Args:
        market: the prices.
        fill: where orders fill.
        horizon: the bars for which a position is held, on the symbol's own calendar.

    Returns:
        [R] the return from each bar's close to the fill of an order decided there, and [R] the return from that fill
        to the close `horizon` bars after the origin (one bar later for a fill at the next close). NaN where unknown.

    Example:
        With closes of 100 and 110, and an open of 105 between them, "next_open" gives 5% and 4.76%.
    """
    panel = market.table.panel
    if fill == "same_close":
        return np.zeros(len(panel)), panel.future_returns("close", horizon)
    at_open = _at_open(market, fill)
    entry = panel.shifted(np.where(at_open, panel.columns["open"], panel.close), -1)
    leave = panel.shifted(panel.close, -horizon - 1)
    np.copyto(leave, panel.shifted(panel.close, -horizon), where=np.roll(at_open, -1))
    return entry / panel.close - 1, leave / entry - 1


def returns_between_fills(market: Market, fill: Fill) -> Array:
    """[D, M] what a weight that is decided at each close earns from its fill to the next bar's, before costs."""
    points, everything = fill_points(market, fill), slice(None)
    price = fill_prices(market, points.at_open, everything, everything)
    earned = shifted(price[1:] / price[:-1] - 1, -points.delay)
    return np.where(market.eligible, np.nan_to_num(np.vstack([earned, np.zeros(price.shape[1])]), copy=False), 0)
