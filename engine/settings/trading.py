"""The [trading] table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.engine.settings.base import Count, Number, Settings


def _known_rule(value: Any) -> Any:
    if not (callable(value) or value in RULES or ".py:" in str(value)):
        raise ValueError(f'expected one of {", ".join(RULES)}, or "file.py:function"')
    return value


RULES = ("long_flat", "long_short", "proportional", "rank")
BasisPoints = Annotated[Number, Field(ge=0, lt=10_000)]
Fill = Literal["auto", "next_open", "next_close", "same_close"]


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
    rebalance: Count | None = None
    quantile: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    full_position: Annotated[float, Field(gt=0)] = 0.1
    capital: Annotated[float, Field(ge=1, le=1e15)] = 100_000

    @model_validator(mode="after")
    def _cash_earns_no_alpha(self) -> Self:
        if self.cash_rate > self.risk_free_rate:
            raise ValueError("cash_bps is above risk_free_bps, so sitting in cash would count as alpha")
        return self

    @property
    def risk_free_rate(self) -> float:
        return ((self.cash_bps or 0) if self.risk_free_bps is None else self.risk_free_bps) / 1e4

    @property
    def cash_rate(self) -> float:
        return self.risk_free_rate if self.cash_bps is None else self.cash_bps / 1e4

    @property
    def cost_bps(self) -> float:
        return self.fee_bps + self.slippage_bps
