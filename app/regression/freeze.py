"""Copies everything that a scenario reads, but for the user's code, into the folder of a saved scenario."""

import filecmp
import itertools
import shutil
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name
from outsample.engine.prices.load import Frames, load_quotes, named_frames, price_files
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import is_intraday
from outsample.engine.tables.series_rows import frame_as_file
from outsample.output.tables import MOST_CSV_ROWS, write_csv, write_parquet
from outsample.regression.saved import INPUTS, PRICES
from outsample.scenario.keys import with_paths
from outsample.scenario.scenario import Scenario

# Names that tell the reader, as the source's own did, whether the closes allow for dividends.
_ACTION_NAMES = {"included": {"splits": "stock splits"}, "excluded": {"dividends": "dividend amount"}}
# By a DataFrame's key. A wide table of outside data is a feature named for its file, or "series" if it has none.
_STEMS = {"file": "series", "frame": "signals"}


def freeze_inputs(scenario: Scenario, frames: Frames | None, stage: Path) -> dict[str, Any]:
    """Write the inputs as they came, unrepaired, into the stage. Gives the scenario's keys, pointing at them."""
    given = dict(scenario.given)
    prices, settled = _frozen_prices(scenario.data, frames, stage)

    def frozen(name: str) -> str:
        source = (scenario.folder / Path(name).expanduser()).absolute()
        if source.suffix == ".py":
            return str(source)  # code stays live, since it is what is under test
        return _copied(source, stage, INPUTS) if source.is_file() else name  # a benchmark may be a symbol

    given["data"] = {key: value for key, value in given.get("data", {}).items() if key not in settled}
    keys: dict[str, Any] = _with_frames_as_files(with_paths(given, frozen), stage)
    return keys | {"data": prices | keys["data"]}


def _frozen_prices(data: DataSettings, frames: Frames | None, stage: Path) -> tuple[dict[str, Any], set[str]]:
    """The [data] keys that read the copy, and the scenario's own that no longer apply."""
    (stage / PRICES).mkdir()
    are_returns = data.values != "prices"
    if frames is None and data.files and not data.tickers and (are_returns or not data.symbols):
        return {"files": [_copied(path, stage, PRICES) for path in price_files(data.files)]}, {"files"}
    if frames is not None and are_returns:
        files = {f"{PRICES}/{file_name(name)}.parquet": frame for name, frame in named_frames(frames).items()}
        for name, frame in files.items():
            frame_as_file(frame, stage / name)
        return {"files": list(files)}, {"files"}
    # There is no file to copy, or it holds far more than is wanted.
    quotes = load_quotes(data, frames)
    as_parquet = bool(data.encoding) or sum(len(one.frame) for one in quotes) > MOST_CSV_ROWS
    keys = {"files": _written(quotes, stage, as_parquet), "decimal": "."}
    return keys, {*keys, "tickers", "symbols", "columns", "sheet"}


def _with_frames_as_files(value: Any, stage: Path, key: str = "") -> Any:
    """Signals, members and outside series may be given as DataFrames. No other object can be saved."""
    if isinstance(value, Mapping):
        saved = {inner: _with_frames_as_files(item, stage, inner) for inner, item in value.items() if item is not None}
        return {"path" if inner == "frame" else inner: item for inner, item in saved.items()}
    if isinstance(value, list | tuple):
        return [_with_frames_as_files(item, stage, key) for item in value]
    if isinstance(value, pd.DataFrame | pd.Series):
        copy = next(one for one in _places(INPUTS, f"{_STEMS.get(key, key)}.parquet") if not (stage / one).exists())
        (stage / copy).parent.mkdir(parents=True, exist_ok=True)
        frame_as_file(value, stage / copy)
        return copy.as_posix()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | date):
        return value
    raise InputError('A saved scenario holds no Python objects. Name models, features and rules as "file.py:function".')


def _places(inside: str, name: str) -> Iterator[Path]:
    """A copy keeps its name, which may be a symbol's or a feature's. A second of that name gets a folder of its own."""
    return (Path(inside, str(number) if number > 1 else "", name) for number in itertools.count(1))


def _copied(source: Path, stage: Path, inside: str) -> str:
    if not source.is_file():
        raise InputError(f"{source}: no such file. Check the path; in a scenario it is relative to the scenario file.")
    places = _places(inside, source.name)
    copy = next(one for one in places if not (stage / one).exists() or filecmp.cmp(source, stage / one, shallow=False))
    (stage / copy).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, stage / copy)
    return copy.as_posix()


def _written(quotes: list[Quotes], stage: Path, as_parquet: bool) -> list[str]:
    files = []
    for one in quotes:
        frame = one.frame.dropna(axis=1, how="all").rename(columns=_ACTION_NAMES.get(one.dividends or "", {}))
        if not {"close", "adj_close"} & set(frame):
            continue
        if one.dividends == "included" and "dividends" in frame and "stock splits" not in frame:
            frame["stock splits"] = 0.0
        intraday = is_intraday(frame.index)
        frame = frame.tz_localize("UTC") if intraday and one.in_utc else frame
        frame = frame.rename_axis("date").reset_index(allow_duplicates=True)
        if file_name(one.symbol) != one.symbol or "." in one.symbol:
            frame.insert(1, "symbol", one.symbol, allow_duplicates=True)
        files.append(f"{PRICES}/{file_name(one.symbol)}.{'parquet' if as_parquet else 'csv'}")
        if as_parquet:
            write_parquet([frame], stage / files[-1])
        else:
            write_csv(frame, stage / files[-1], intraday)
    return files
