"""Outside series that already hold the future."""

import numpy as np
import pandas as pd
import pytest
from support import read

import outsample
from outsample.engine.lookahead.series import check_series_ignore_later_returns
from outsample.engine.panel.outside import with_outside_data
from outsample.engine.settings.data import DataSettings

DAYS = pd.bdate_range("2015-01-01", "2020-12-31")
RANDOM = np.random.default_rng(0)
CLOSES = pd.DataFrame(100 * np.exp(RANDOM.normal(0, 0.01, (len(DAYS), 5)).cumsum(0)), DAYS, list("ABCDE"))
TOMORROW = CLOSES.pct_change().shift(-1)
MONTHS = CLOSES["A"].resample("MS").last().pct_change()  # dated at the start of the month that each is about


def check(series, lag="0d"):
    series = series.rename("x") if series.ndim == 1 else series
    check_series_ignore_later_returns(
        with_outside_data(read(CLOSES), DataSettings(series={"file": series, "lag": lag}))
    )


@pytest.mark.parametrize(
    ("series", "honest_lag", "message"),
    [
        (TOMORROW.mean(axis=1), "1bd", "value has a rank correlation of 1.00 with the market's"),
        (-TOMORROW["C"], "1bd", "-1.00 with C's"),
        (TOMORROW, "1bd", "with A's"),
        (CLOSES["B"].shift(-1), "1bd", "change .* with B's"),
        (MONTHS, "1mo", "with A's"),
    ],
)
def test_a_series_that_gives_the_next_return_is_a_leak_until_it_is_lagged(series, honest_lag, message):
    with pytest.raises(outsample.LeakError, match=message):
        check(series)
    check(series, honest_lag)


def test_a_strong_predictor_a_trend_or_a_count_is_no_leak():
    check(TOMORROW["A"] + RANDOM.normal(0, 0.017, len(DAYS)))
    check((CLOSES.rolling(5).mean() < CLOSES) * 1.0)
    check(pd.Series(range(len(DAYS)), DAYS))
