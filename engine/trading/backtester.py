"""Forecasts become portfolios."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.settings.trading import Fill, TradingSettings
from outsample.engine.trading.fills import fills_at_open
from outsample.engine.trading.market import Market, make_market
from outsample.engine.trading.portfolio import Portfolio
from outsample.engine.trading.positions import Rule, equal_weights, target_weights


@dataclass(frozen=True)
class Backtester:
    """Trades any model's forecasts on the same bars with the same costs."""

    table: ForecastTable
    market: Market
    rule: Rule
    settings: TradingSettings

    def weights(self, forecasts: Forecasts, seed: int | None = None) -> Array:
        """[D, M] the target weights as of each close."""
        returns = {
            s: forecasts.at(self.settings.horizon, seed)[self.table.origin_rows(s), None] for s in self.market.symbols
        }
        return target_weights(returns, self.market, self.rule, self.settings)

    def passive(self) -> Portfolio:
        """Buying and holding every symbol in equal shares."""
        return self.trade(equal_weights(self.market))

    def trade(self, weights: Array, fill: Fill | None = None) -> Portfolio:
        from outsample.engine.trading.simulate import simulate

        return simulate(weights, self.market, self.settings, fill or self.settings.fill)

    @property
    def fill_used(self) -> str:
        """What `auto` came to: one of the fills, or "mixed"."""
        if self.settings.fill != "auto":
            return self.settings.fill
        could_fill = self.market.tradable[1:] & self.market.live[:-1] & self.market.live[1:]
        at_open = fills_at_open(self.market, "auto")[1:][could_fill]
        return "next_open" if at_open.all() else "mixed" if at_open.any() else "next_close"


def make_backtester(table: ForecastTable, rule: Rule, settings: TradingSettings) -> Backtester:
    market = make_market(table)
    if settings.fill == "next_open" and (without := np.isnan(market.open).all(axis=0)).any():
        raise InputError(
            f'trading.fill is "next_open", but {market.symbols[without.argmax()]} has no opens. Use "auto".'
        )
    return Backtester(table, market, rule, settings)


def trading_notes(models: dict[str, dict[str, Any]], backtester: Backtester) -> list[Note]:
    notes = []
    if backtester.settings.fill == "same_close":
        notes.append(Note("", "fill", "Orders fill at the very close that made the forecast, which nobody can do."))
    if (
        backtester.settings.fill == "next_open"
        and not backtester.market.real_opens[1:][backtester.market.live[:-1]].all()
    ):
        notes.append(
            Note("", "fill", "Some orders fill at opens that repeat the last close, which flatters the result.")
        )
    for name, model in models.items():
        trading = model["trading"]
        if trading["ruin_date"]:
            notes.append(Note("", "ruin", f"{name} lost all its equity on {trading['ruin_date']}, and stops there."))
        if trading["capped_orders"]:
            shortfall = f"the largest by {trading['largest_shortfall']:.1%} of equity"
            text = f"{name}: cash fell short for {trading['capped_orders']:,} purchases, {shortfall}."
            notes.append(Note("", "capped", f"{text} Its figures use what was really held."))
    return notes
