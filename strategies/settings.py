"""The scenario's [[models]] tables, and the networks' presets. Light to import."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.engine import limits
from outsample.engine.settings import Count, Names, OneOrMore, Reading, Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]
Factor = Annotated[float, Field(gt=0, le=1)]
Lookback = Annotated[Count, Field(le=limits.LOOKBACK)]
Epochs = Annotated[Count, Field(le=limits.EPOCHS)]
Width = Annotated[Count, Field(le=limits.UNITS)]
Widths = Annotated[tuple[Width, ...], OneOrMore, Field(max_length=limits.LAYERS)]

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
BASELINES = ("last_value", "drift", "momentum", "moving_average", "ridge")


class ModelSettings(Settings):
    kind: str
    name: Annotated[str, Field(min_length=1, max_length=200)]

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        return {"name": given["kind"], **PRESETS.get(given["kind"], {}), **given}


class FormulaSettings(ModelSettings):
    pass


class WindowFormulaSettings(FormulaSettings):
    lookback: Lookback = 20


class LearnerSettings(ModelSettings):
    lookback: Lookback = 5
    features: Annotated[tuple[Any, ...], OneOrMore] = ()
    target: Literal["price", "difference", "return", "scaled_return"] = "return"
    scaler: Literal["minmax", "standard", "robust", "none"] = "standard"
    pooled: bool = False
    seeds: Annotated[Count, Field(le=limits.SEEDS)] = 1

    @model_validator(mode="after")
    def _features_are_names_or_functions(self) -> Self:
        if not all(isinstance(feature, str) or callable(feature) for feature in self.features):
            raise ValueError('features must be names, such as "return" or "mine.py:my_feature"')
        return self


class RidgeSettings(LearnerSettings):
    alpha: Annotated[float, Field(gt=0)] = 1


class TrainedSettings(LearnerSettings):
    epochs: Epochs = 20
    finetune_epochs: Epochs | None = None
    batch_size: Annotated[Count, Field(le=limits.BATCH)] = 32
    validation: Fraction = 0.2
    patience: Count = 10

    def epochs_for(self, finetuning: bool) -> int:
        return (self.finetune_epochs or max(self.epochs // 10, 1)) if finetuning else self.epochs


class NetworkSettings(TrainedSettings):
    units: Annotated[Widths, Field(min_length=1)]
    dense: Annotated[Widths, BeforeValidator(lambda widths: widths or ())] = ()
    dropout: Annotated[tuple[Fraction, ...], OneOrMore] = ()
    attention: bool = False
    stateful: bool = False
    loss_on: Literal["last_bar", "every_bar"] = "last_bar"
    learning_rate: Annotated[float, Field(gt=0)] = 0.001
    plateau_factor: Factor = 1
    plateau_patience: Count = 5
    decay: Factor = 1
    decay_every: Count = 20
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0
    kernel: Literal["auto", "fused", "xla", "keras"] = "auto"

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if (self.attention or self.stateful) and self.loss_on == "every_bar":
            raise ValueError('attention and stateful networks need loss_on = "last_bar"')
        if self.stateful and (self.attention or self.batch_size != 1):
            raise ValueError("a stateful network reads one window at a time: it needs batch_size = 1 and no attention")
        per_bar = sum(self.units) + self.attention * self.lookback * self.units[-1] // 8
        if (size := max(self.batch_size, 64) * self.lookback * per_bar) > limits.ACTIVATIONS:
            raise ValueError(f"batch_size x lookback x units is {size:,}, past the limit of {limits.ACTIVATIONS:,}")
        return self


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


class FileSettings(ModelSettings, Reading):
    path: str
    model: str | None = None


class SelectorSettings(ModelSettings):
    among: Names = ()


KINDS: dict[str, type[ModelSettings]] = {
    **dict.fromkeys(PRESETS, NetworkSettings),
    **dict.fromkeys(("last_value", "drift"), FormulaSettings),
    **dict.fromkeys(("momentum", "moving_average"), WindowFormulaSettings),
    "ridge": RidgeSettings,
    "python": PythonSettings,
    "file": FileSettings,
    "selector": SelectorSettings,
}
