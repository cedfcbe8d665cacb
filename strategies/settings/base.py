"""The settings that several kinds of model share, and the baselines'."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.engine.base import limits
from outsample.engine.base.references import reference_in
from outsample.engine.settings.base import RETURN_TARGETS, SCORE_TARGETS, Count, Names, OneOrMore, Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]
Lookback = Annotated[Count, Field(le=limits.LOOKBACK)]
Epochs = Annotated[Count, Field(le=limits.EPOCHS)]


class ModelSettings(Settings):
    kind: str
    name: Annotated[str, Field(min_length=1, max_length=200)]

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        return {"name": given["kind"], **cls.preset(given["kind"]), **given}

    @classmethod
    def preset(cls, kind: str) -> dict[str, Any]:
        return {}


class FormulaSettings(ModelSettings):
    pass


class WindowFormulaSettings(FormulaSettings):
    lookback: Lookback = 20


class MomentumSettings(WindowFormulaSettings):
    skip: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _leaves_some_bars(self) -> Self:
        if self.skip >= self.lookback:
            raise ValueError(f"skip ({self.skip}) must be below lookback ({self.lookback})")
        return self


class ReversalSettings(WindowFormulaSettings):
    lookback: Lookback = 5


def _known_target(value: Any) -> Any:
    if not (callable(value) or value in (*RETURN_TARGETS, *SCORE_TARGETS) or reference_in(value)):
        names = ", ".join((*RETURN_TARGETS, *SCORE_TARGETS))
        raise ValueError(f'expected one of {names}, or "file.py:function"')
    return value


class LearnerSettings(ModelSettings):
    lookback: Lookback = 5
    features: Annotated[tuple[Any, ...], OneOrMore] = ()
    panel_features: Annotated[tuple[Any, ...], OneOrMore] = ()
    target: Annotated[Any, BeforeValidator(_known_target)] = "return"
    scaler: Literal["minmax", "standard", "robust", "none"] = "standard"
    pooled: bool = False
    max_train: Annotated[Count, Field(ge=2)] | None = None
    seeds: Annotated[Count, Field(le=limits.SEEDS)] = 1

    @model_validator(mode="after")
    def _features_are_names_or_functions(self) -> Self:
        if not all(isinstance(feature, str) or callable(feature) for feature in self.features):
            raise ValueError('features must be names, such as "return" or "mine.py:my_feature"')
        if not all(reference_in(feature) or callable(feature) for feature in self.panel_features):
            raise ValueError('panel_features must look like "file.py:function"')
        return self


class RidgeSettings(LearnerSettings):
    alpha: Annotated[float, Field(gt=0)] = 1

    @model_validator(mode="after")
    def _can_be_solved(self) -> Self:
        if (size := self.lookback * max(len(self.features) + len(self.panel_features), 1)) > limits.RIDGE_INPUTS:
            raise ValueError(f"lookback x features is {size:,}, past ridge's limit of {limits.RIDGE_INPUTS:,}")
        return self


class TrainedSettings(LearnerSettings):
    epochs: Epochs = 20
    finetune_epochs: Epochs | None = None
    batch_size: Annotated[Count, Field(le=limits.BATCH)] = 32
    validation: Fraction = 0.2
    patience: Count = 10

    def epochs_for(self, finetuning: bool) -> int:
        return (self.finetune_epochs or max(self.epochs // 10, 1)) if finetuning else self.epochs


class SelectorSettings(ModelSettings):
    among: Names = ()
