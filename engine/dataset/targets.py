"""What a model learns to forecast, and how its output is read back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.dataset import cross_section
from outsample.engine.dataset.features import feature_name
from outsample.engine.dataset.formulas import finite
from outsample.engine.dataset.indicators import MOST_VOLATILITIES, settled_volatility
from outsample.engine.dataset.panel_view import checked_values
from outsample.engine.panel.panel import Panel


@dataclass(frozen=True)
class Target:
    name: str
    kind: Literal["return", "score"]
    # A label across symbols closes a number of the panel's dates later, and any other as many of its symbol's bars.
    across_symbols: bool = False
    scaled_like: Literal["price", "label"] | None = "label"  # what each symbol's scaler for the label is fitted on
    binary: bool = False
    neutral: float | None = 0.0
    # A user's function may ignore the horizon that it is asked for, so all of its labels close with the longest.
    closes_together: bool = False


_TARGETS = {
    target.name: target
    for target in (
        Target("price", "return", scaled_like="price"),
        Target("difference", "return", scaled_like="price"),
        Target("return", "return"),
        Target("scaled_return", "return"),
        Target("direction", "score", scaled_like=None, binary=True, neutral=0.5),
        Target("relative_return", "score", across_symbols=True),
        Target("beats_median", "score", across_symbols=True, scaled_like=None, binary=True, neutral=0.5),
        Target("rank", "score", across_symbols=True, scaled_like=None),
    )
}


def make_labels(
    target: str | Callable[..., Any], panel: Panel, price: str, outputs: int, first_date: int
) -> tuple[Target, Array]:
    """The target, and [R, outputs] what followed each bar at each horizon. The test starts at `first_date`."""
    horizons = range(1, outputs + 1)
    if not isinstance(target, str):
        what = f"Target {feature_name(target)}"
        labels = np.column_stack([finite(checked_values(what, target, panel, price, one, outputs)) for one in horizons])
        return _users_target(feature_name(target), labels, labels[panel.date + outputs <= first_date])
    known = _TARGETS[target]
    if known.across_symbols and len(panel.symbols) < 2:
        raise InputError(f'target = "{target}" compares symbols, so it needs at least two.')
    labels_at = _across_symbols if known.across_symbols else _of_one_symbol
    return known, np.column_stack([labels_at(target, panel, price, horizon) for horizon in horizons])


def _users_target(name: str, labels: Array, before_the_test: Array) -> tuple[Target, Array]:
    """One scale for all symbols and steps, since a scale of each symbol's own would reorder them."""
    seen = before_the_test[~np.isnan(before_the_test)]
    if not len(seen):
        raise InputError(f"Target {name} has no values before the first origin. Raise walk.train.")
    if np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        return Target(name, "score", True, None, binary=True, neutral=0.5, closes_together=True), labels
    return Target(name, "score", True, None, closes_together=True), (labels - seen.mean()) / (seen.std() or 1)


def _tamed(change: Array, panel: Panel, horizon: int) -> Array:
    limit = panel.move_limit * np.float32(np.sqrt(horizon))
    return change.clip(-limit, limit)


def _of_one_symbol(target: str, panel: Panel, price: str, horizon: int) -> Array:
    now = panel.filled(panel.columns[price])
    later = panel.shifted(now, -horizon)
    if target in ("price", "difference"):
        return later if target == "price" else later - now
    change = later / panel.close - 1
    if target == "direction":
        return np.where(np.isnan(change), np.nan, change > 0)
    if target == "return":
        tamed: Array = _tamed(change, panel, horizon) / np.sqrt(horizon)
        return tamed
    scaled: Array = change / (settled_volatility(panel) * np.sqrt(horizon))
    return scaled.clip(-MOST_VOLATILITIES, MOST_VOLATILITIES)


def _across_symbols(target: str, panel: Panel, price: str, horizon: int) -> Array:
    """Each symbol's last price `horizon` dates on is used, since waiting for a suspended one would look further."""
    latest = np.maximum.accumulate(panel.row)
    later = latest[np.minimum(panel.date + horizon, len(panel.times) - 1), panel.symbol_of]
    has_traded = (later > np.arange(len(panel))) & (panel.date + horizon < len(panel.times))
    change = np.where(has_traded, panel.filled(panel.columns[price])[later] / panel.close - 1, np.nan)
    if target == "relative_return":
        tamed = panel.wide(_tamed(change, panel, horizon) / np.sqrt(horizon))
        return panel.long(cross_section.relative(tamed, panel.member))
    share = panel.long(cross_section.rank(panel.wide(change), panel.member))
    # A rank is centred on zero, with a spread of one.
    return (share - 0.5) * np.sqrt(12) if target == "rank" else np.where(np.isnan(share), np.nan, share > 0.5)


def read_back(target: Target, labels: Array, panel: Panel, price: str, recursive: bool) -> Array:
    """Forecast labels [R, H] as returns from each bar's close, or as scores."""
    if target.kind == "score":
        return labels
    values: Array
    close = panel.close[:, None]
    if target.name == "price":
        values = labels / close - 1
    elif target.name == "difference":
        now = panel.filled(panel.columns[price])[:, None]
        values = (now + (labels.cumsum(axis=1) if recursive else labels)) / close - 1
    else:
        moves = labels * settled_volatility(panel)[:, None] if target.name == "scaled_return" else labels
        values = np.cumprod(1 + moves, axis=1) - 1 if recursive else moves * np.sqrt(np.arange(labels.shape[1]) + 1)
    return values
