"""What all tables of settings share."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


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


RETURN_TARGETS = ("price", "difference", "return", "scaled_return")
RANKING_TARGETS = ("relative_return", "beats_median", "rank")
SCORE_TARGETS = ("direction", *RANKING_TARGETS)
# The feature that stands for every column of [[data.series]].
OUTSIDE_SERIES = "outside_series"
OneOrMore = BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Day = Annotated[date, BeforeValidator(_iso_date)]
Names = Annotated[tuple[str, ...], OneOrMore]
Number = Annotated[float, BeforeValidator(_not_a_flag)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)


class Reading(Settings):
    """Answers for files that can be read in two ways."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
