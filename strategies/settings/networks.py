"""The networks' settings and presets."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.engine.base import limits
from outsample.engine.settings.base import Count, OneOrMore
from outsample.strategies.settings.base import Fraction, TrainedSettings

Factor = Annotated[float, Field(gt=0, le=1)]
Width = Annotated[Count, Field(le=limits.UNITS)]
Widths = Annotated[tuple[Width, ...], OneOrMore, Field(max_length=limits.LAYERS)]

_MOST_LINEAR_LAGS = 20
_TUTORIAL = {"target": "price", "scaler": "minmax", "epochs": 100, "validation": 0}
PRESETS: dict[str, dict[str, Any]] = {
    "lstm": {
        "units": 8,
        "lookback": 16,
        "target": "scaled_return",
        "seeds": 3,
        "loss_on": "every_bar",
        "epochs": 200,
        "batch_size": 32,
        "learning_rate": 0.03,
        "validation": 0.2,
        "patience": 20,
        "weight_decay": 0.5,
        "linear_lags": 5,
        "min_gain": 5,
    },
    "attention_lstm": {
        **_TUTORIAL,
        "units": (50, 50),
        "lookback": 60,
        "attention": True,
        "batch_size": 25,
        "validation": 0.2,
        "patience": 10,
        "plateau_factor": 0.1,
        "plateau_patience": 5,
    },
    "stacked_lstm": {
        **_TUTORIAL,
        "units": (50, 100, 150, 200),
        "dropout": (0.2, 0.4, 0.5, 0.6),
        "lookback": 3,
        "batch_size": 64,
    },
    "stateful_lstm": {
        **_TUTORIAL,
        "units": 50,
        "lookback": 3,
        "target": "difference",
        "stateful": True,
        "epochs": 3000,
        "batch_size": 1,
    },
    "wide_lstm": {**_TUTORIAL, "units": (256, 256), "dropout": 0.2, "dense": 32, "lookback": 90, "decay": 0.5},
    "compact_lstm": {**_TUTORIAL, "units": (50, 50), "dense": 25, "lookback": 90, "epochs": 50},
}
# What `lstm` becomes on a large panel, for each key that the user leaves unset.
PANEL_PRESET: dict[str, Any] = {
    "pooled": True,
    "target": "rank",
    "features": (
        "rank(return)",
        "rank(volatility)",
        "scaled_return",
        "scaled_return - relative(scaled_return)",  # the market's move
        "zscore(peers(rank(return)))",
    ),
    "units": 16,
    "lookback": 64,
    "linear_lags": 0,
    "forecast_piece": 63,
    "max_train": 1500,
    # A market has labels enough that a falling rate and weight decay do the work of early stopping, and then the
    # newest dates, which matter most, are trained on too.
    "validation": 0,
    "epochs": 14,
    "steps_per_epoch": 200,
    "batch_size": 64,
    "learning_rate": 0.02,
    "decay": 0.82,
    "decay_every": 1,
    "weight_decay": 0.3,
}


class NetworkSettings(TrainedSettings):
    units: Annotated[Widths, Field(min_length=1)]
    dense: Annotated[Widths, BeforeValidator(lambda widths: widths or ())] = ()
    dropout: Annotated[tuple[Fraction, ...], OneOrMore] = ()
    attention: bool = False
    stateful: bool = False
    loss_on: Literal["last_bar", "every_bar"] = "last_bar"
    linear_lags: Annotated[int, Field(ge=0, le=_MOST_LINEAR_LAGS)] = 0
    forecast_piece: Annotated[int, Field(ge=0, le=limits.LOOKBACK)] = 0
    min_gain: Annotated[float, Field(ge=0)] = 2
    steps_per_epoch: Count | None = None
    learning_rate: Annotated[float, Field(gt=0)] = 0.001
    plateau_factor: Factor = 1
    plateau_patience: Count = 5
    decay: Factor = 1
    decay_every: Count = 20
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0
    kernel: Literal["auto", "fused", "xla", "keras"] = "auto"

    @classmethod
    def preset(cls, kind: str) -> dict[str, Any]:
        return PRESETS[kind]

    @property
    def piece(self) -> int:
        """Only a network that has learnt to forecast at every bar can go on from the end of a window."""
        return self.forecast_piece if self.loss_on == "every_bar" else 0

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if (self.attention or self.stateful) and self.loss_on == "every_bar":
            raise ValueError('attention and stateful networks need loss_on = "last_bar"')
        if self.stateful and (self.attention or self.batch_size != 1):
            raise ValueError("a stateful network reads one window at a time: it needs batch_size = 1 and no attention")
        per_bar = sum(self.units) + self.attention * self.lookback * self.units[-1] // 8
        if (
            size := max(self.batch_size * self.lookback, 64 * (self.lookback + self.piece)) * per_bar
        ) > limits.ACTIVATIONS:
            raise ValueError(f"batch_size x lookback x units is {size:,}, past the limit of {limits.ACTIVATIONS:,}")
        return self
