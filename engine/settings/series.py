"""The [[data.series]] tables."""

from outsample.engine.settings.base import Reading


class SeriesSettings(Reading):
    file: str
    lag: str | None = None
