"""A scenario walked up to a date, knowing nothing later."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.references import reference_in
from outsample.engine.dataset.dataset import is_recursive
from outsample.engine.dataset.inputs import Inputs
from outsample.engine.forecasts.intervals import ERRORS_KEPT
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results.tampering import cut_off
from outsample.engine.settings.base import RETURN_TARGETS, SCORE_TARGETS
from outsample.engine.tables.bar_times import DAY
from outsample.engine.walk.schedule import Resources
from outsample.scenario.scenario import Scenario
from outsample.strategies.catalogue import inputs_of, make_forecaster
from outsample.strategies.settings.base import LearnerSettings, SelectorSettings
from outsample.strategies.settings.python import PythonSettings
from outsample.study import stages
from outsample.study.forecasting import trains_nothing

_USUAL_HORIZON = 4
_LEAST_ORIGINS_FOR_INTERVALS = 60


@dataclass(frozen=True)
class WalkedTo:
    scenario: Scenario  # as the backtest would settle it
    whole: Panel  # with what followed, where the prices go on
    tested: ForecastTable  # the backtest's own forecasts, from which positions come
    shown: ForecastTable  # as far ahead as was asked


def walk_to(
    scenario: Scenario, quotes: list[Quotes], as_of: str | date | None, horizon: int | None, resources: Resources
) -> WalkedTo:
    open_ended = replace(scenario, data=scenario.data.model_copy(update={"end": None}))
    past = (
        stages.load_panel(scenario, quotes) if as_of is None else stages.load_panel(open_ended, _until(quotes, as_of))
    )
    try:
        whole = stages.load_panel(open_ended, quotes) if as_of or scenario.data.end else past
    except InputError:
        whole = past  # a fault in later bars must not stop a forecast that does not use them
    has_room = trains_nothing(scenario) or _has_bars(past, scenario, 0)
    tested = scenario if has_room else _with_room_to_train(scenario, past)
    tested = stages.settled(tested, stages.empty_table(tested, whole if as_of else past, 0))
    learners = [_inputs(model) for model in tested.candidates if isinstance(model, LearnerSettings)]
    scorers = [one for one in learners if one.target not in RETURN_TARGETS]
    gives_scores = 0 < len(scorers) == len(tested.candidates)
    horizon = horizon or (tested.walk.horizon if gives_scores else _USUAL_HORIZON)
    if any(one.target not in SCORE_TARGETS for one in scorers):
        horizon = max(horizon, tested.walk.horizon)  # a user's target may look that far whatever it is asked
    shown = tested.changed(walk={"horizon": horizon}, trading={"horizon": min(tested.trading.horizon, horizon)})
    shown = shown if trains_nothing(shown) else _with_room_to_train(shown, past)
    table = _walked(shown, past, resources, bool(scorers))
    is_same = _same_forecasts(tested, shown, past, learners)
    return WalkedTo(tested, whole, table if is_same else _walked(tested, past, resources, bool(scorers)), table)


def _inputs(model: LearnerSettings) -> Inputs:
    """A user's model may turn out to be a classifier, whose default target is another."""
    return make_forecaster(model).inputs if isinstance(model, PythonSettings) else inputs_of(model)


def _walked(scenario: Scenario, past: Panel, resources: Resources, has_scores: bool) -> ForecastTable:
    trading = scenario.trading
    selects = any(isinstance(model, SelectorSettings) for model in scenario.candidates)
    remembers = bool(
        selects or callable(trading.rule) or reference_in(trading.rule) or trading.buffer or trading.target_volatility
    )
    remembers |= has_scores and trading.rule != "rank"  # scores are sized against all earlier ones
    # Intervals need only the latest errors, and most rules only the forecast at their last decision.
    held = trading.rebalance if isinstance(trading.rebalance, int) else len(past.times) * bool(trading.rebalance)
    recent = len(past.times) if remembers else max(ERRORS_KEPT, held) + scenario.walk.horizon
    return stages.walk_forward(scenario, stages.empty_table(scenario, past, 0), resources, recent)[0]


def _same_forecasts(tested: Scenario, shown: Scenario, past: Panel, learners: list[Inputs]) -> bool:
    """A model that forecasts all horizons directly is another model when there are more of them."""
    if (tested.walk.train, tested.trading.horizon) != (shown.walk.train, shown.trading.horizon):
        return False
    return tested.walk.horizon == shown.walk.horizon or all(
        is_recursive(one, past, tested.data.price) for one in learners
    )


def _until(quotes: list[Quotes], as_of: str | date) -> list[Quotes]:
    try:
        moment = pd.to_datetime(str(as_of), format="ISO8601", utc=True).tz_localize(None)
        moment.normalize()
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"--as-of {as_of!r} is not a date such as 2023-12-28, or a time such as 2023-12-28T15:00."
        ) from error
    if not (kept := cut_off(quotes, moment if ":" in str(as_of) else moment + DAY - pd.Timedelta(microseconds=1))):
        raise InputError(
            f"--as-of {as_of} is before the first bar, {min(one.frame.index.min() for one in quotes).date()}."
        )
    return kept


def _has_bars(past: Panel, scenario: Scenario, origins: int) -> bool:
    train = scenario.walk.train
    if isinstance(train, date):
        return bool(pd.Timestamp(train) <= past.times[-1])
    return "train" in scenario.walk.model_fields_set or bool(np.diff(past.offsets).max() >= train + origins)


def _with_room_to_train(scenario: Scenario, past: Panel) -> Scenario:
    """Unless the user chose `train`, a short history is shared between training and measuring the intervals."""
    if _has_bars(past, scenario, _LEAST_ORIGINS_FOR_INTERVALS):
        return scenario
    if isinstance(scenario.walk.train, date):
        return scenario.changed(walk={"train": past.times[-1].date()})
    return scenario.changed(walk={"train": max(int(np.diff(past.offsets).max()) * 2 // 3, 2)})
