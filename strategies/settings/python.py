"""The settings of a user's own model."""

from typing import Any, Self

from pydantic import model_validator

from outsample.strategies.settings.base import TrainedSettings


class PythonSettings(TrainedSettings):
    factory: Any = None  # "file.py:function", or from Python a function
    model: Any = None  # from Python only: the object itself
    version: str | int | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.factory is None) == (self.model is None) or isinstance(self.model, str):
            raise ValueError('give factory = "file.py:function"')
        if not (self.factory is None or isinstance(self.factory, str) or callable(self.factory)):
            raise ValueError('factory must look like "file.py:function"')
        return self
