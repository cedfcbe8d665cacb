"""Gathers the quotes that a scenario names: files, folders, tickers or DataFrames."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.engine.prices.quotes import Quotes, read_quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.sources import SUFFIXES, frame_table, read_table, stem

Frames: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame]


def load_quotes(settings: DataSettings, frames: Frames | None = None, refresh: bool = False) -> list[Quotes]:
    """DataFrames, where given, take the place of the scenario's files and tickers."""
    if frames is not None:
        found = _from_frames(frames, settings)
    else:
        limits.refuse_above(len(settings.tickers), limits.SYMBOLS, "data.tickers")
        found = [
            quotes
            for path in _paths(settings.files)
            for quotes in read_quotes(read_table(path, settings), stem(path), settings)
        ]
        if settings.tickers:
            from outsample.engine.prices.yahoo_cache import ticker_quotes

            found += ticker_quotes(settings, refresh)
    if not found:
        raise InputError('There are no prices. Put files = ["prices.csv"] or tickers = ["AAPL"] under [data].')
    return _chosen(_joined(found), settings)


def _from_frames(frames: Frames, settings: DataSettings) -> list[Quotes]:
    if isinstance(frames, pd.Series):
        frames = {str(frames.name or "asset"): frames.to_frame("close")}
    named = {"asset": frames} if isinstance(frames, pd.DataFrame) else frames
    return [
        quotes
        for name, frame in named.items()
        for quotes in read_quotes(frame_table(pd.DataFrame(frame), "The DataFrame"), name, settings)
    ]


def _paths(names: tuple[str, ...]) -> list[Path]:
    paths = []
    for path in map(Path, names):
        if not path.is_dir():
            paths.append(path)
            continue
        inside = [entry for entry in path.iterdir() if entry.suffix.lower() in SUFFIXES and entry.name[0] not in ".~"]
        if not inside:
            raise InputError(f"{path} holds no price files ({', '.join(SUFFIXES)}).")
        paths += sorted(inside)
    limits.refuse_above(len(paths), limits.SYMBOLS, "Price files")
    return paths


def _joined(found: list[Quotes]) -> list[Quotes]:
    """Files that name the same symbol are parts of one history, such as an exchange's monthly exports."""
    parts: dict[str, list[Quotes]] = {}
    for quotes in found:
        parts.setdefault(quotes.symbol, []).append(quotes)
    joined = []
    for symbol, group in parts.items():
        if len(group) == 1:
            joined += group
            continue
        source = " and ".join(quotes.source for quotes in group)
        if len({frozenset(quotes.frame) for quotes in group}) > 1:
            raise InputError(f"{source} all hold {symbol}, with different columns. Keep one, or rename a file.")
        frame, rows = pd.concat([quotes.frame for quotes in group]), np.concatenate([quotes.rows for quotes in group])
        joined.append(replace(group[0], source=source, frame=frame, rows=rows))
    return joined


def _chosen(found: list[Quotes], settings: DataSettings) -> list[Quotes]:
    names = [quotes.symbol for quotes in found]
    for key, wanted in (("symbols", settings.symbols), ("splits", tuple(settings.splits))):
        if unknown := [symbol for symbol in wanted if symbol not in names]:
            raise InputError(f"data.{key} names {unknown[0]!r}, but the prices hold: {', '.join(names[:20])}.")
    return [quotes for quotes in found if not settings.symbols or quotes.symbol in settings.symbols]
