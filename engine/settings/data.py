"""The [data] table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outsample.engine.settings.base import Day, Names, OneOrMore, Reading
from outsample.engine.settings.series import FileOrFrame, SeriesSettings


class DataSettings(Reading):
    files: Names = ()
    tickers: Names = ()
    symbols: Names = ()
    members: FileOrFrame = None
    corrections: str | None = None
    values: Literal["prices", "returns", "returns_percent"] = "prices"
    excess_over: str | None = None
    series: Annotated[tuple[SeriesSettings, ...], OneOrMore] = ()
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

    @model_validator(mode="after")
    def _keys_suit_the_values(self) -> Self:
        if self.values != "prices" and self.tickers:
            raise ValueError(f'Yahoo gives prices, so tickers cannot go with values = "{self.values}"')
        if self.values == "prices" and self.excess_over:
            raise ValueError('excess_over needs values = "returns" or values = "returns_percent"')
        return self
