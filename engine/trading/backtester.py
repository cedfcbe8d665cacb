"""The front door of trading: forecasts become targets, and targets become portfolios."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.settings.trading import Fill, TradingSettings
from outsample.engine.trading.account import Account
from outsample.engine.trading.costs import check_has_volume, trading_costs
from outsample.engine.trading.fills import fill_used
from outsample.engine.trading.market import Market
from outsample.engine.trading.portfolio import EquityCurve, Portfolio
from outsample.engine.trading.rates import Rates, make_rates
from outsample.engine.trading.sizing import Sizer
from outsample.engine.trading.targets import Rule, Targets, holding_targets, make_targets


@dataclass(frozen=True)
class Backtester:
    """Trades any model's forecasts on the same D bars and M symbols, with the same rule and costs.

    Example:
        >>> backtester = make_backtester(table, rule, settings)
        >>> backtester.trade(backtester.targets(table.forecasts["ridge"])).equity
    """

    table: ForecastTable
    market: Market
    rule: Rule
    settings: TradingSettings
    rates: Rates
    _traded: dict[tuple[bytes, Fill], Portfolio] = field(default_factory=dict, repr=False)

    def targets(self, forecasts: Forecasts, seed: int | None = None) -> Targets:
        """What the rule would hold as of each close, given one model's forecasts or those of one of its seeds."""
        return make_targets(forecasts, seed, self.rule, self._sizer)

    def weights(self, forecasts: Forecasts, seed: int | None = None) -> Array:
        """[D, M] the target weights as of each close. The last row is what to hold next."""
        return self.targets(forecasts, seed).weights

    def passive(self) -> Portfolio:
        """Buying and holding every symbol in equal shares."""
        return self.trade(holding_targets(self.market))

    def trade(self, targets: Targets, fill: Fill | None = None) -> Portfolio:
        """Simulate the targets, at the settings' fill unless another is given. Equal targets are simulated once."""
        digest = hashlib.sha256(np.ascontiguousarray(targets.weights).data)
        digest.update(targets.decided.tobytes())
        key = (digest.digest(), fill or self.settings.fill)
        if key not in self._traded:
            self._traded[key] = self._account.simulate(targets, key[1], keeps_orders=True).portfolio()
        return self._traded[key]

    def curve(self, targets: Targets, fill: Fill | None = None, constant_capital: float | None = None) -> EquityCurve:
        """As `trade`, but the orders are not kept. With `constant_capital`, equity is kept near that sum."""
        account = replace(self._account, constant_capital=constant_capital)
        return account.simulate(targets, fill or self.settings.fill, keeps_orders=False).curve()

    @cached_property
    def fill_used(self) -> str:
        """What `auto` came to: one of the fills, or "mixed"."""
        return fill_used(self.market, self.settings.fill)

    @cached_property
    def _sizer(self) -> Sizer:
        return Sizer(self.market, self.settings)

    @cached_property
    def _account(self) -> Account:
        return Account(self.market, self.settings, trading_costs(self.market, self.settings), self.rates)


def make_backtester(table: ForecastTable, rule: Rule, settings: TradingSettings) -> Backtester:
    """Refuses settings that these prices cannot serve. It is cheap, so it can be asked before any training."""
    market, opens = Market(table), table.panel.columns["open"]
    if settings.fill == "next_open":
        for symbol in table.symbols:
            if np.isnan(opens[table.origin_rows(symbol)]).all():
                raise InputError(f'trading.fill is "next_open", but {symbol} has no opens. Use "auto".')
    check_has_volume(market, settings)
    return Backtester(table, market, rule, settings, make_rates(market.times, settings))
