"""Target weights become orders: on which bar, and at its open or its close."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.settings.trading import Fill
from outsample.engine.trading.market import Market


@dataclass(frozen=True)
class Tape:
    """Rows x symbols. A row is a bar, but a bar with orders at both its open and its close takes two."""

    bars: Array  # each row's bar
    is_close: Array  # whether the row is its bar's last
    targets: Array  # NaN where there is no order
    price: Array  # where orders fill and holdings are valued for sizing them
    mark: Array


def fills_at_open(market: Market, fill: Fill) -> Array:
    allowed = market.real_opens if fill == "auto" else fill == "next_open"
    at_open: Array = allowed & ~np.isnan(market.open)
    return at_open


def make_tape(weights: Array, market: Market, fill: Fill) -> Tape:
    # An order on the last close could earn nothing within the test, so none is sent.
    due = np.vstack([weights[:-1], weights[-2:-1]]) if fill == "same_close" else np.nan_to_num(shifted(weights, 1))
    held = pd.DataFrame(np.where(market.tradable, due, np.nan)).ffill().fillna(0).to_numpy()
    ordered = np.diff(held, axis=0, prepend=0) != 0
    # A delisted symbol is sold first, at its last close, so that the proceeds can fund that bar's purchases.
    at_open = fills_at_open(market, fill) | (market.delisted & (fill in ("auto", "next_open")))
    opening, closing = (ordered & at_open).any(axis=1), (ordered & ~at_open).any(axis=1)
    bars = np.repeat(np.arange(len(held)), 1 + (opening & closing))
    is_close = np.diff(bars, append=-1) != 0
    is_open = (~is_close | (opening & ~closing)[bars])[:, None]
    known_at_open = np.where(at_open & ~market.delisted, market.open, np.vstack([market.close[:1], market.close[:-1]]))
    price = np.where(is_open, known_at_open[bars], market.close[bars])
    targets = np.where(ordered[bars] & (at_open[bars] == is_open), held[bars], np.nan)
    return Tape(bars, is_close, targets, price, np.where(is_close[:, None], market.close[bars], price))
