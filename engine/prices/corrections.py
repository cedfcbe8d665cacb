"""The corrections file: the user's rulings on doubtful prices, and on repairs that should not have been made."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.bars import AS_GIVEN, RANGE, RULED_SPLIT, Bars
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import label
from outsample.engine.tables.columns import simplified
from outsample.engine.tables.dates import read_stamps
from outsample.engine.tables.numbers import number_reader
from outsample.engine.tables.rows import GUARDED_FORMULA
from outsample.engine.tables.sources import read_list
from outsample.engine.tables.symbols import symbol_key

COLUMNS = ("symbol", "date", "ruling", "value", "note")
_WITH_A_VALUE = ("split", *RANGE, "close")
_RULINGS = ("keep", "drop", *_WITH_A_VALUE)


@dataclass(frozen=True)
class Ruling:
    symbol: str
    time: pd.Timestamp | None  # None for all of the symbol's bars
    ruling: str
    value: float
    where: str  # the file and row, for messages


def read_rulings(settings: DataSettings) -> dict[str, list[Ruling]]:
    """The rulings in `data.corrections`, by `symbol_key`. Rows with no ruling are still undecided."""
    if not settings.corrections:
        return {}
    table = read_list(Path(settings.corrections), settings.encoding, COLUMNS[:3])
    at = {simplified(name): position for position, name in enumerate(table.names)}
    table = table.rows((table.text(at["ruling"]) != "").to_numpy())
    if table.cells.empty:
        return {}
    is_dated = (table.text(at["date"]) != "").to_numpy()
    times = np.full(len(is_dated), np.datetime64("NaT", "us"))
    if is_dated.any():
        times[is_dated] = read_stamps(table.rows(is_dated), at["date"], None, settings.date_order).clock
    values = np.full(len(times), np.nan)
    if "value" in at:
        values = number_reader(table, [at["date"]], None)(at["value"])
    symbols = table.text(at["symbol"]).str.replace(GUARDED_FORMULA, r"\1", regex=True)
    found: dict[str, list[Ruling]] = {}
    for row, (symbol, ruling) in enumerate(zip(symbols, table.text(at["ruling"]).str.lower(), strict=True)):
        if ruling not in _RULINGS:
            raise table.error(row, f"{ruling[:40]!r} is not a ruling. Use one of: {', '.join(_RULINGS)}.")
        if not symbol:
            raise table.error(row, "the symbol is empty.")
        if ruling in _WITH_A_VALUE and not (is_dated[row] and values[row] > 0):
            raise table.error(row, f"the ruling {ruling!r} needs a date, and a value above zero.")
        time = pd.Timestamp(times[row]) if is_dated[row] else None
        where = f"{table.source}, row {table.cells.index[row]}"
        found.setdefault(symbol_key(symbol), []).append(Ruling(symbol, time, ruling, float(values[row]), where))
    return found


def apply_rulings(bars: Bars, rulings: list[Ruling], settings: DataSettings) -> None:
    """Carry out the rulings and `data.splits`. A bar that has been ruled on is safe from every repair."""
    declared = [splits for name, splits in settings.splits.items() if symbol_key(name) == symbol_key(bars.symbol)]
    if not rulings and not declared:
        return
    splits, as_given = np.full(len(bars), np.nan), np.zeros(len(bars), bool)
    for day, ratio in (split for splits in declared for split in splits.items()):
        if 0 < (row := bars.times.searchsorted(np.datetime64(day, "us"))) < len(bars):
            splits[row] = ratio
    dropped = np.zeros(len(bars), bool)
    for ruling in rulings:
        if (rows := _rows_of(bars, ruling)) is None:
            continue
        row, given = rows.start, bars.close[rows.start]
        if ruling.ruling == "drop":
            dropped[rows] = True
        elif ruling.ruling == "keep":
            as_given[rows] = True
        elif ruling.ruling == "split":
            splits[row] = ruling.value
            action = f"Ruled a split: prices from here on were multiplied by {ruling.value:.6g}"
            bars.record(row, "ruling", action, given, given * ruling.value)
        else:
            bars.values.setdefault(ruling.ruling, bars.column(ruling.ruling))
            bars.record(row, "ruling", f"The {ruling.ruling} was set", bars.values[ruling.ruling][row], ruling.value)
            bars.put(ruling.ruling, row, ruling.value)
            if ruling.ruling == "close":
                bars.multiply(("adj_close",), row, np.nan)  # it takes the adjustment of the bar before
            as_given[row] = True
    bars.values |= {RULED_SPLIT: splits, AS_GIVEN: as_given}
    bars.remove(np.flatnonzero(dropped), "ruling", "Ruled wrong")


def _rows_of(bars: Bars, ruling: Ruling) -> slice | None:
    """None for a date outside the bars in use, so that one file serves any `start` and `end`."""
    if ruling.time is None:
        return slice(0, len(bars))
    time = ruling.time.to_datetime64()
    if not bars.times[0] <= time <= bars.times[-1]:
        return None
    row = int(bars.times.searchsorted(time))
    if bars.times[row] != time:
        raise InputError(f"{ruling.where}: {bars.symbol} has no bar on {label(ruling.time)}.")
    return slice(row, row + 1)


def corrections_draft(panel: Panel, settings: DataSettings) -> pd.DataFrame:
    """A corrections file for the user to finish: the rulings already made, then an undecided row for each doubt.

    Parameters
    ----------
    panel : the prices, whose `doubts` become rows. `value` holds the ratio that the ruling `split` would need.
    settings : the scenario's [data] table, which may name an earlier corrections file.

    Examples
    --------
    >>> corrections_draft(panel, scenario.data).to_csv("corrections.csv", index=False)  # doctest: +SKIP
    """
    made = [
        (one.symbol, "" if one.time is None else panel.label(one.time), one.ruling, one.value, "")
        for rulings in read_rulings(settings).values()
        for one in rulings
    ]
    # A ruling takes the place of a repair on its date, so its ratio has to cover both.
    repaired = {(one.symbol, one.date): one.after / one.before for one in panel.repairs if one.kind == "split"}
    undecided = [
        (
            doubt.symbol,
            panel.label(doubt.date),
            "",
            float(f"{doubt.scale * repaired.get((doubt.symbol, doubt.date), 1):.6g}"),
            doubt.text,
        )
        for doubt in panel.doubts
    ]
    return pd.DataFrame(made + undecided, columns=list(COLUMNS))
