"""Helpers that several test files share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.settings.data import DataSettings

ROOT = Path(__file__).parent.parent
OUTSAMPLE = str(Path(sys.executable).with_name("outsample"))
# The fused kernel needs no compiling, which suits networks this small.
TINY_LSTM = {"kind": "lstm", "kernel": "fused", "units": 4, "lookback": 6, "epochs": 3, "seeds": 1, "validation": 0}


def read(source, **settings):
    """The prices in a file or DataFrame."""
    frames = source if isinstance(source, pd.DataFrame | dict) else None
    data = DataSettings(files=[] if frames is not None else [str(source)], **settings)
    return prepare_prices(load_quotes(data, frames), data)


def write_scenario(path="scenario.toml", **keys):
    Path(path).write_text(tomli_w.dumps(keys))
    return Path(path)


def closes(values, start="2020-01-01"):
    return pd.DataFrame({"close": np.array(values, dtype=float)}, pd.bdate_range(start, periods=len(values)))


def file_model(forecasts, name="given"):
    """A candidate whose forecast returns are a Series by origin, or a DataFrame of origins by symbols."""
    rows = forecasts.rename_axis("origin")
    rows = rows.rename_axis(columns="symbol").stack().dropna() if isinstance(rows, pd.DataFrame) else rows
    rows.rename("forecast_return").to_csv(f"{name}.csv")
    return {"kind": "file", "name": name, "path": f"{name}.csv"}


def forecasts_of(result, model):
    rows = result.forecasts[result.forecasts["model"] == model]
    return rows.set_index(["symbol", "origin", "horizon"])["forecast_return"]


def with_another_future(bars, after):
    changed = bars.copy()
    later = changed.index > after
    changed.loc[later] = changed.loc[later].mul(np.random.default_rng(99).uniform(1.05, 1.25, later.sum()), axis=0)
    return changed


def assert_same_past(first, second, until):
    """Forecasts and orders are identical to the bit up to `until`, and the forecasts do differ after it."""
    for table, date, columns in (
        ("forecasts", "origin", ["model", "symbol", "origin", "horizon", "forecast_price", "lower_price"]),
        ("orders", "date", ["model", "symbol", "date", "side", "size", "price"]),
    ):
        one, other = (
            rows.loc[rows[date] <= until, columns] for rows in (getattr(first, table), getattr(second, table))
        )
        assert len(one)
        pd.testing.assert_frame_equal(one.reset_index(drop=True), other.reset_index(drop=True), check_exact=True)
    assert not first.forecasts["forecast_price"].equals(second.forecasts["forecast_price"])


def in_a_process(*arguments, **options):
    return subprocess.run([OUTSAMPLE, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
