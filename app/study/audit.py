"""The audit: tamper with the future, rerun everything, and require that the past does not move."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.errors import LeakError
from outsample.engine.base.progress import Progress
from outsample.engine.dataset.dataset import features_of
from outsample.engine.dataset.features import feature_name, feature_values
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.lookahead.series import check_series_ignore_later_returns
from outsample.engine.panel.outside import read_outside
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results import tampering
from outsample.engine.results.stage_outputs import StageOutput, first_difference, stage_outputs
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.steps import plan_steps
from outsample.scenario.scenario import Scenario
from outsample.strategies.catalogue import inputs_of
from outsample.strategies.settings.base import LearnerSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.study import stages
from outsample.study.provenance import unchecked_models


@dataclass(frozen=True)
class AuditReport:
    """An audit that passed.

    Attributes:
        dates: Each date after which the future was tampered with, and where it lies in its step.
        models: The models whose past did not move.
        unchecked: The models that no audit can vouch for, such as supplied signals.
    """

    dates: dict[str, str]
    models: list[str]
    unchecked: list[str]


def audit_scenario(
    scenario: Scenario, quotes: list[Quotes], count: int, resources: Resources, progress: Progress | None
) -> AuditReport:
    empty = stages.empty_table(scenario, stages.load_panel(scenario, quotes))
    check_series_ignore_later_returns(empty.panel)
    scenario, label = stages.settled(scenario, empty), empty.panel.label
    original, table, unchecked = _outputs(scenario, empty, resources)
    outside = read_outside(scenario.data, empty.panel)
    steps = plan_steps(np.arange(len(table.panel.times)), empty.start, scenario.walk)
    dates = tampering.dates_to_try(list(steps), table, count)
    rounds = [(time, how) for time in dates for how in ("scrambled", "cut off")]
    for done, (time, how) in enumerate(rounds, 1):
        if progress:
            progress(done, len(rounds) + 1)
        if how == "scrambled":
            panel = stages.load_panel(scenario, tampering.scrambled(quotes, time), outside.scrambled(time))
        else:
            panel = stages.load_panel(scenario, tampering.cut_off(quotes, time), outside.cut_off(time))
        tampered, _, _ = _outputs(scenario, stages.empty_table(scenario, panel), resources)
        limits = tampering.comparable_until(table.panel, panel, time, how == "cut off", scenario.trading)
        if moved := first_difference(original, tampered, limits):
            stage, when = moved
            raise LeakError(
                f"Lookahead: {stage} first differ on {label(when)} when the bars after {label(time)} are {how}."
            )
    checked = [model.name for model in scenario.models if model.name not in unchecked]
    return AuditReport({label(time): place for time, place in dates.items()}, checked, unchecked)


def _outputs(
    scenario: Scenario, empty: ForecastTable, resources: Resources
) -> tuple[dict[str, StageOutput], ForecastTable, list[str]]:
    walked_table, walked = stages.walk_forward(scenario, empty, resources)
    table = stages.scored_table(scenario, walked_table)
    features = {
        f"{model.name}'s feature {feature_name(feature)}": feature_values(feature, table.panel, table.price)
        for model in scenario.models
        if isinstance(model, LearnerSettings)
        for feature in features_of(inputs_of(model), table.panel, table.price)
    }
    supplied = {model.name for model in scenario.models if isinstance(model, FileSettings)}
    made_here = table.with_forecasts({name: one for name, one in table.forecasts.items() if name not in supplied})
    outputs = stage_outputs(made_here, features, stages.backtester_for(scenario, table))
    return outputs, table, list(unchecked_models(scenario, walked.unchecked))
