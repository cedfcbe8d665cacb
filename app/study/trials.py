"""Which of the workspace's trials each candidate is, if it is not a new one."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

import numpy as np

from outsample.engine.base.files import digest
from outsample.engine.evidence.trials import Trial, read_trials
from outsample.engine.forecasts.table import ForecastTable
from outsample.scenario.keys import storable
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.base import ModelSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.study.format_1_trials import format_1_key
from outsample.study.trial_settings import shared_settings, trial_settings
from outsample.study.trial_sums import UNSETTLED_BARS, MarketSums, Sums, given_rows

_SYMBOLS_LISTED = 20
_FIRST_CHECKPOINTS = 8
_RULES_THAT_IGNORE_SIZE = ("long_flat", "long_short", "rank")


def trials_of(scenario: Scenario, table: ForecastTable) -> list[Trial]:
    """A trial for each candidate, in order. One that was tried before has the key that it was recorded under."""
    recorded: dict[str, list[Trial]] = defaultdict(list)
    for trial in read_trials():
        recorded[trial.settings].append(trial)
    format_1_keys = {trial.key for trial in recorded[""]}
    market, shared, times = MarketSums.of(table.panel), shared_settings(scenario, table), table.panel.times
    first, last = _judged_dates(scenario, table)
    end = times[last].to_pydatetime()
    # What is said on the very last bar is never judged.
    dates = np.linspace(first, min(last, len(times) - 2), _FIRST_CHECKPOINTS + 1)[1:].round().astype(int)
    rule = str(storable(scenario.given.get("trading", {}).get("rule", scenario.trading.rule)))
    trials = []
    for model in scenario.candidates:
        own, sums = trial_settings(model, scenario, table.panel), _sums(model, scenario, table, market)
        settings = digest(own.settings, shared, times[first].isoformat())
        checkpoints = tuple(sums.at(times[date].to_pydatetime()) for date in np.unique(dates))
        trial = Trial(
            key=digest(settings, own.variant, end, checkpoints),
            model=model.name,
            kind=model.kind,
            rule=rule,
            symbols=table.symbols[:_SYMBOLS_LISTED],
            scenario=scenario.name,
            symbol_count=len(table.first_origins),
            settings=settings,
            variant=own.variant,
            ends=(end,),
            checkpoints=checkpoints,
        )
        alike = [
            other
            for other in recorded[settings]
            if sums.agree(
                [one for one in other.checkpoints if one.time <= end],
                forecasts_too=not (own.decide_forecasts and other.variant == own.variant),
            )
        ]
        if earlier := _continued(alike, end):
            trial = _with_run(earlier, trial)
        elif not alike and format_1_keys and (key := format_1_key(model, scenario, table)) in format_1_keys:
            # That format cannot say where a run ended or what its features held, so the first rerun takes it over.
            format_1_keys.remove(key)
            trial = replace(trial, key=key)
        recorded[settings].append(trial)
        trials.append(trial)
    return trials


def earlier_sharpes(scenario: Scenario, trials: list[Trial]) -> list[float]:
    """One entry for each other trial in the workspace."""
    if not scenario.verdict.count_earlier_trials:
        return []
    keys = {trial.key for trial in trials}
    return [trial.sharpe for trial in read_trials() if trial.key not in keys]


def _judged_dates(scenario: Scenario, table: ForecastTable) -> tuple[int, int]:
    """Where the test begins and ends in the panel's times. Every model is judged on what supplied signals cover."""
    first, last = table.start, len(table.panel.times) - 1
    for model in scenario.candidates:
        if isinstance(model, FileSettings):
            dates = table.panel.date[given_rows(table, table.forecasts[model.name], scenario.trading.horizon)]
            if len(dates):
                first, last = max(first, int(dates.min())), min(last, int(dates.max()))
    return first, last


def _sums(model: ModelSettings, scenario: Scenario, table: ForecastTable, market: MarketSums) -> Sums:
    forecasts, trading = table.forecasts[model.name], scenario.trading
    size_matters = trading.threshold_bps > 0 or trading.rule not in _RULES_THAT_IGNORE_SIZE
    sums = market.of_forecasts(
        forecasts.at(trading.horizon),
        given_rows(table, forecasts, trading.horizon),
        neutral=None if trading.rule == "rank" else forecasts.neutral,
        with_scale=size_matters and forecasts.kind == "return",
    )
    return Sums(market, sums, 0 if isinstance(model, FileSettings) else UNSETTLED_BARS)


def _continued(alike: list[Trial], end: datetime) -> Trial | None:
    """The trial that this run repeats, or adds new bars to. To stop short of what was seen already is a new one."""
    for trial in alike:
        if end in trial.ends:
            return trial
    longest = max(alike, key=lambda trial: trial.ends[-1:], default=None)
    return longest if longest and all(seen < end for seen in longest.ends) else None


def _with_run(earlier: Trial, run: Trial) -> Trial:
    if run.ends[0] not in earlier.ends:
        earlier = replace(earlier, ends=earlier.ends + run.ends, checkpoints=earlier.checkpoints + run.checkpoints[-1:])
    return replace(earlier, model=run.model)
