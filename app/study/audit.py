"""The audit: tamper with the future, rerun everything, and require that the past does not move."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from outsample.engine.base.errors import LeakError
from outsample.engine.dataset.features import feature_name, feature_values
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results import tampering as audit
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.steps import plan_steps
from outsample.scenario.scenario import Scenario
from outsample.strategies.catalogue import load_features
from outsample.strategies.settings.base import LearnerSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.study import stages as study


@dataclass(frozen=True)
class AuditReport:
    """An audit that passed."""

    dates: dict[str, str]  # each date, and where it lies in its step
    models: list[str]
    unchecked: list[str]  # forecast files, which were made elsewhere


def audit_scenario(
    scenario: Scenario,
    quotes: list[Quotes],
    count: int,
    resources: Resources,
    progress: Callable[[int, int], None] | None,
) -> AuditReport:
    original, table = _stages(scenario, quotes, resources)
    times, label = table.panel.times, table.panel.label
    first = int(times.searchsorted(study.empty_table(scenario, table.panel).times[0]))
    dates = audit.dates_to_try(plan_steps(len(times), first, scenario.walk), table, count)
    rounds = [(time, how) for time in dates for how in ("scrambled", "cut off")]
    for done, (time, how) in enumerate(rounds, 1):
        if progress:
            progress(done, len(rounds) + 1)
        tamper = audit.scrambled if how == "scrambled" else audit.cut_off
        tampered, _ = _stages(scenario, tamper(quotes, time), resources)
        # No order is sent on the last close of a test, so a cut run rightly lacks that one.
        skips_last_order = how == "cut off" and scenario.trading.fill == "same_close"
        if moved := audit.first_difference(original, tampered, time, skips_last_order):
            stage, when = moved
            raise LeakError(
                f"Lookahead: {stage} first differ on {label(when)} when the bars after {label(time)} are {how}."
            )
    unchecked = [model.name for model in scenario.candidates if isinstance(model, FileSettings)]
    checked = [model.name for model in scenario.models if model.name not in unchecked]
    return AuditReport({label(time): place for time, place in dates.items()}, checked, unchecked)


def _stages(
    scenario: Scenario, quotes: list[Quotes], resources: Resources
) -> tuple[dict[str, pd.DataFrame], ForecastTable]:
    """What each stage produced, by date, in the order that data flows."""
    prices = prepare_prices(quotes, scenario.data)
    walked, _ = study.walk_forward(scenario, study.empty_table(scenario, prices), resources)
    table = study.scored_table(scenario, walked)
    stages = {
        f"the prices of {symbol}": history.bars[audit.BAR_COLUMNS] for symbol, history in prices.histories.items()
    }
    for model in scenario.models:
        for feature in load_features(model) if isinstance(model, LearnerSettings) else ():
            for symbol, history in prices.histories.items():
                values = pd.DataFrame(feature_values(feature, history, table.price), history.times)
                stages[f"the values of {model.name}'s feature {feature_name(feature)} on {symbol}"] = values
    return stages | audit.later_stages(table, study.backtester_for(scenario, table)), table
