"""A model that, at each step, follows whichever of several others has done best on forecasts already resolved."""

import numpy as np

from outsample.engine.base.arrays import shifted
from outsample.engine.forecasts.table import Forecast, Forecasts, ForecastTable
from outsample.engine.settings.walk import WalkSettings


def select(table: ForecastTable, among: list[str], walk: WalkSettings, horizon: int) -> Forecasts:
    """Best means the least squared error at `horizon`, in volatilities. Until any has resolved, the first is used."""
    chosen = {}
    for symbol in table.first_origins:
        options = np.nan_to_num(np.stack([table.models[name][symbol].returns for name in among], axis=1))
        volatility = table.at_origins(symbol, table.panel.histories[symbol].volatility)
        errors = (options[:, :, horizon - 1] - table.actual_of(symbol, horizon)[:, None]) / volatility[:, None]
        resolved_loss = np.nancumsum(shifted(errors**2, horizon), axis=0)
        origins = np.arange(len(options))
        step_starts = origins - origins % (len(origins) if walk.step == "all" else walk.step)
        chosen[symbol] = Forecast(options[origins, resolved_loss[step_starts].argmin(axis=1)])
    return table.joined(chosen)
