"""The scenario's [data], [walk] and [trading] tables. Light to import, so that a mistyped key fails at once."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from outsample.engine import limits


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _iso_date(value: Any) -> Any:
    # pydantic would read a bare number, such as a year, as seconds since 1970.
    if isinstance(value, str):
        return date.fromisoformat(value)
    if not isinstance(value, date):
        raise ValueError("expected a date such as 2020-01-31")
    return value.date() if isinstance(value, datetime) else value


def _known_rule(value: Any) -> Any:
    if not (callable(value) or value in RULES or ".py:" in str(value)):
        raise ValueError(f'expected one of {", ".join(RULES)}, or "file.py:function"')
    return value


RULES = ("long_flat", "long_short", "proportional", "rank")
OneOrMore = BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Day = Annotated[date, BeforeValidator(_iso_date)]
Names = Annotated[tuple[str, ...], OneOrMore]
BasisPoints = Annotated[float, Field(ge=0, lt=10_000), BeforeValidator(_not_a_flag)]
Fill = Literal["auto", "next_open", "next_close", "same_close"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)


class Reading(Settings):
    """Answers for files that can be read in two ways."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    sheet: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)


class DataSettings(Reading):
    files: Names = ()
    tickers: Names = ()
    symbols: Names = ()
    start: Day | None = None
    end: Day | None = None
    price: Literal["open", "high", "low", "close"] = "close"
    adjust: bool = True
    interval: Literal["1m", "2m", "5m", "15m", "30m", "1h", "1d", "1wk", "1mo"] | None = None
    calendar: str | None = None
    dividends: Literal["included", "excluded"] | None = None
    splits: dict[str, dict[Day, Annotated[float, Field(gt=0)]]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end})")
        return self


class WalkSettings(Settings):
    train: Annotated[Count, Field(ge=2)] | Day = 756
    step: Count | Literal["all"] = 63
    window: Literal["expanding", "rolling"] = "expanding"
    update: Literal["retrain", "finetune", "rescale"] = "retrain"
    retrain_every: Count | Literal["never"] = 4
    horizon: Annotated[Count, Field(le=limits.HORIZON)] = 1
    coverage: Annotated[float, Field(gt=0, lt=1)] = 0.9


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


class VerdictSettings(Settings):
    min_edge: Annotated[float, Field(gt=0)] = 0.5
    count_earlier_trials: bool = True
