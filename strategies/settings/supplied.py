"""The settings of forecasts and signals that were made elsewhere."""

from outsample.engine.settings.base import Reading
from outsample.strategies.settings.base import ModelSettings


class FileSettings(ModelSettings, Reading):
    path: str
    model: str | None = None
