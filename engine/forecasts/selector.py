"""A model that, at each step, follows whichever of several others has done best on forecasts already resolved."""

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.forecasts.ranks import quotient, rank_correlations, ranked
from outsample.engine.forecasts.standard_scores import standard_scores
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.panel import at_rows
from outsample.engine.settings.walk import WalkSettings

_DATES_AT_ONCE = 250


def select(
    table: ForecastTable, among: list[str], walk: WalkSettings, horizon: int, ranking: bool = False
) -> Forecasts:
    """The forecasts of the best of `among` so far. Until any has resolved, the first is used.

    Args:
        table: holds the forecasts of each of `among`.
        among: the models to pick from.
        walk: the choice is made again every `walk.step` bars.
        horizon: the traded horizon, at which models are measured.
        ranking: whether symbols are traded against each other. Then one model is chosen for them all, by its total
            rank IC. Otherwise each symbol has its own: by squared error for returns, and by timing for scores.

    Returns:
        Returns if all of `among` are. Otherwise scores on one scale, whatever the scale of each model.
    """
    options = [table.forecasts[name] for name in among]
    are_returns = all(option.kind == "return" for option in options)
    choices = _by_rank_ic(table, options, walk, horizon) if ranking else _by_symbol(table, options, walk, horizon)
    issues = [option.issued for option in options if option.issued is not None]
    issued = np.logical_or.reduce(issues) if len(issues) == len(options) else None
    if issued is not None:  # a change of model waits for the next issue
        choices = np.nan_to_num(table.panel.filled(np.where(issued, choices, np.nan)))
    values = np.full(options[0].values.shape, np.nan)
    for number, option in enumerate(options):
        chosen = (choices == number) & table.is_origin
        for ahead in range(1, table.horizon + 1):
            common = option.at(ahead) if are_returns else _on_common_scale(table, option, ahead, ranking)
            values[chosen, ahead - 1] = common[chosen]
    return Forecasts(values, "return" if are_returns else "score", issued=issued)


def _best_so_far(gains: Array, walk: WalkSettings, horizon: int) -> Array:
    """[bars] the column of [bars, options] with the greatest total of the gains that are known at each step's start."""
    bars = np.arange(len(gains))
    step_starts = bars - bars % (len(bars) if walk.step == "all" else walk.step)
    best: Array = np.nancumsum(shifted(gains, horizon), axis=0)[step_starts].argmax(axis=1)
    return best


def _by_symbol(table: ForecastTable, options: list[Forecasts], walk: WalkSettings, horizon: int) -> Array:
    panel, actual = table.panel, table.actual(horizon)
    choices = np.zeros(len(panel), np.int16)
    for rows in map(table.origin_rows, table.symbols):
        volatility, signals = panel.volatility[rows], [option.at(horizon)[rows] for option in options]
        if all(option.kind == "return" for option in options):
            gains = [-(((np.nan_to_num(signal) - actual[rows]) / volatility) ** 2) for signal in signals]
        else:
            past_mean = np.nancumsum(shifted(actual[rows], horizon)) / np.arange(1, len(volatility) + 1)
            gains = [
                standard_scores(signal, volatility) * (actual[rows] - past_mean) / volatility for signal in signals
            ]
        choices[rows] = _best_so_far(np.column_stack(gains), walk, horizon)
    return choices


def _by_rank_ic(table: ForecastTable, options: list[Forecasts], walk: WalkSettings, horizon: int) -> Array:
    panel, count = table.panel, len(table.times)
    gains = np.full((count, len(options)), np.nan)
    for first in range(0, count - horizon, _DATES_AT_ONCE):
        dates = np.arange(first, min(first + _DATES_AT_ONCE, count - horizon))
        rows = _members_rows(table, dates)
        # The last close known on the target date, since a suspended symbol's next bar would come after the choice.
        returns = quotient(at_rows(panel.close, table.latest_row[dates + horizon]), at_rows(panel.close, rows))
        outcomes = ranked(returns)
        for number, option in enumerate(options):
            gains[dates, number] = rank_correlations(ranked(at_rows(option.at(horizon), rows)), outcomes)
    return panel.long(np.pad(_best_so_far(gains, walk, horizon).astype(np.int16), (table.start, 0)))


def _members_rows(table: ForecastTable, dates: Array) -> Array:
    rows = table.row[dates]
    return np.where(table.panel.is_member[rows], rows, -1)


def _on_common_scale(table: ForecastTable, option: Forecasts, ahead: int, ranking: bool) -> Array:
    """[R] under ranking, ranks among members from -1 to 1; otherwise each symbol's standard scores."""
    signal, common = option.at(ahead), np.full(len(table.panel), np.nan)
    if not ranking:
        for rows in map(table.origin_rows, table.symbols):
            common[rows] = standard_scores(signal[rows], centre=option.neutral)
        return np.where(np.isnan(signal), np.nan, common)
    for dates in np.array_split(np.arange(len(table.times)), len(table.times) // _DATES_AT_ONCE + 1):
        places = _members_rows(table, dates)
        ranks = ranked(at_rows(signal, places))
        common[places[ranks.known]] = quotient(2 * ranks.centred, ranks.count[:, None])[ranks.known]
    return common
