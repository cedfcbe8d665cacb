"""The [trading] table."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from outsample.engine.base.references import reference_in
from outsample.engine.settings.base import Count, Number, Settings

BuiltInRule = Literal["long_flat", "long_short", "proportional", "rank"]
Fill = Literal["auto", "next_open", "next_close", "same_close"]
Period = Literal["daily", "weekly", "monthly", "quarterly", "yearly"]
RateUnits = Literal["percent_a_year", "fraction_a_year", "percent_a_period", "fraction_a_period"]
BasisPoints = Annotated[Number, Field(ge=0, lt=10_000)]
Leverage = Annotated[Number, Field(gt=0, le=100)]
Share = Annotated[Number, Field(gt=0, le=1)]

LOWEST_RATE = -0.03
_HIGHEST_RATE = 0.6
_LEVERAGE_FOR_A_VOLATILITY_TARGET = 3


def _known_rule(value: Any) -> Any:
    if not (callable(value) or value in get_args(BuiltInRule) or reference_in(value)):
        raise ValueError(f'expected one of {", ".join(get_args(BuiltInRule))}, or "file.py:function"')
    return value


def _rate_or_series(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not LOWEST_RATE <= value <= _HIGHEST_RATE:
            raise ValueError("expected a rate a year as a fraction, such as 0.04 for 4%")
    elif not (value is None or isinstance(value, str | Path) or hasattr(value, "iloc")):
        raise ValueError("expected a file of rates, or a rate a year such as 0.04")
    return value


class TradingSettings(Settings):
    rule: Annotated[Any, BeforeValidator(_known_rule)] = "long_flat"
    fill: Fill = "auto"
    fee_bps: BasisPoints = 1
    slippage_bps: BasisPoints = 2
    threshold_bps: BasisPoints = 0
    borrow_bps: BasisPoints = 50
    risk_free_bps: BasisPoints | None = None
    cash_bps: BasisPoints | None = None
    horizon: Count = 1
    rebalance: Count | Period | None = None
    quantile: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    full_position: Annotated[float, Field(gt=0)] = 0.1
    capital: Annotated[float, Field(ge=1, le=1e15)] = 100_000
    top: Count | None = None
    buffer: Annotated[Number, Field(ge=0, le=100)] = 0
    band: Annotated[Number, Field(ge=0, lt=1)] = 0
    gross: Leverage = 1
    target_volatility: Share | None = None
    max_leverage: Leverage | None = None
    max_weight: Share | None = None
    neutral: Literal["dollar", "beta"] | None = None
    risk_free: Annotated[Any, BeforeValidator(_rate_or_series)] = None
    risk_free_units: RateUnits | None = None
    financing_bps: BasisPoints | None = None
    impact: Annotated[Number, Field(ge=0, le=100)] = 0
    max_participation: Share | None = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.risk_free is not None and self.risk_free_bps is not None:
            raise ValueError("risk_free and risk_free_bps both give the risk-free rate, so keep one")
        if self.risk_free_units and self.constant_risk_free is not None:
            raise ValueError("risk_free_units describes a file of rates, and risk_free names none")
        if self.constant_risk_free is not None and (self.cash_bps or 0) / 1e4 > max(self.constant_risk_free, 0):
            raise ValueError("cash_bps is above the risk-free rate, so sitting in cash would count as alpha")
        if self.max_leverage is not None and self.gross > max(self.max_leverage, 1):
            raise ValueError("gross is above max_leverage")
        return self

    @property
    def constant_risk_free(self) -> float | None:
        """The risk-free rate a year, or None where it is a series."""
        if self.risk_free is None:
            return ((self.cash_bps or 0) if self.risk_free_bps is None else self.risk_free_bps) / 1e4
        return self.risk_free if isinstance(self.risk_free, int | float) else None

    @property
    def leverage_limit(self) -> float | None:
        """The largest gross exposure of any targets. None where no key asks for leverage."""
        if self.max_leverage is not None:
            return self.max_leverage
        if self.target_volatility is not None:
            return max(self.gross, _LEVERAGE_FOR_A_VOLATILITY_TARGET)
        return None if self.gross == 1 else self.gross

    @property
    def cost_bps(self) -> float:
        """What any trade pays, whatever its size."""
        return self.fee_bps + self.slippage_bps
