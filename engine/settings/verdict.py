"""The [verdict] table."""

from typing import Annotated

from pydantic import Field

from outsample.engine.settings.base import Names, Settings


class VerdictSettings(Settings):
    min_edge: Annotated[float, Field(gt=0)] = 0.5
    count_earlier_trials: bool = True
    benchmark: str | None = None
    factors: Names = ()
