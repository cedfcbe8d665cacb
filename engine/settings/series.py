"""The [[data.series]] tables."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from outsample.engine.settings.base import Reading

_UNITS = {
    "minutes": ("min", "minute"),
    "hours": ("h", "hour"),
    "days": ("d", "day"),
    "weekdays": ("b", "bd", "weekday"),
    "weeks": ("w", "wk", "week"),
    "months": ("mo", "month"),
    "quarters": ("q", "quarter"),
    "years": ("y", "year"),
}


class Lag(NamedTuple):
    amount: int
    unit: str  # a key of _UNITS


def parse_lag(text: str) -> Lag:
    """`"45d"` gives `Lag(45, "days")`."""
    if match := re.fullmatch(r"(\d{1,4}) *([a-z]+?)s?", text.strip().lower()):
        for unit, spellings in _UNITS.items():
            if match[2] in spellings and (unit not in ("quarters", "years") or int(match[1]) <= 40):
                return Lag(int(match[1]), unit)
    # "m" is left out on purpose: months taken for minutes would leak.
    raise ValueError('expected a delay of zero or more with its unit, such as "45d", "2bd", "1w", "3mo" or "30min"')


def _checked_lag(value: Any) -> str:
    text = "0d" if value in (0, "0") else str(value)
    parse_lag(text)
    return text


def _file_or_frame(value: Any) -> Any:
    if not (isinstance(value, str) or hasattr(value, "iloc")):
        raise ValueError("expected the path of a file or, from Python, a DataFrame")
    return value


FileOrFrame = Annotated[Any, BeforeValidator(lambda value: value if value is None else _file_or_frame(value))]


class SeriesSettings(Reading):
    file: Annotated[Any, BeforeValidator(_file_or_frame)]
    lag: Annotated[str, BeforeValidator(_checked_lag)] | None = None
    prefix: Annotated[str, Field(max_length=100)] = ""
