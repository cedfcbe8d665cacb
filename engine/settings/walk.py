"""The [walk] table."""

from typing import Annotated, Literal

from pydantic import Field

from outsample.engine.base import limits
from outsample.engine.settings.base import Count, Day, Settings


class WalkSettings(Settings):
    train: Annotated[Count, Field(ge=2)] | Day = 756
    step: Count | Literal["all"] = 63
    window: Literal["expanding", "rolling"] = "expanding"
    update: Literal["retrain", "finetune", "rescale"] = "retrain"
    retrain_every: Count | Literal["never"] = 4
    horizon: Annotated[Count, Field(le=limits.HORIZON)] = 1
    coverage: Annotated[float, Field(gt=0, lt=1)] = 0.9
