"""The settings of forecasts and signals that were made elsewhere."""

from typing import Any, Literal, Self

from pydantic import model_validator

from outsample.engine.settings.base import Count, Number, Reading
from outsample.strategies.settings.base import ModelSettings


class FileSettings(ModelSettings, Reading):
    path: str | None = None
    frame: Any = None  # from Python, a DataFrame or Series in place of `path`
    model: str | None = None
    neutral: Number | Literal["auto", "none"] = "auto"
    best: Literal["high", "low"] = "high"
    hold: Count | Literal["auto", "until_next"] = "auto"
    count_late: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.frame is None):
            raise ValueError('give path = "signals.csv" or, from Python, a DataFrame as frame, and not both')
        if self.frame is not None and not hasattr(self.frame, "iloc"):
            raise ValueError("frame must be a pandas DataFrame or Series")
        return self
