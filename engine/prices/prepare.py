"""The one stage that checks, repairs and adjusts prices, whatever their source."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.base.progress import tracked
from outsample.engine.panel.panel import Panel
from outsample.engine.panel.repairs import Doubt, Repair
from outsample.engine.prices.adjust import adjust
from outsample.engine.prices.assemble import PanelBuilder
from outsample.engine.prices.bars import FACTOR, SHARES, Bars
from outsample.engine.prices.cells import remove_impossible_prices, repair_stray_prices
from outsample.engine.prices.corrections import apply_rulings, read_rulings
from outsample.engine.prices.holidays import remove_filled_holidays, remove_rows_on_shut_days
from outsample.engine.prices.idle import remove_idle_rows
from outsample.engine.prices.intervals import align_periods, check_intervals, spacing_of
from outsample.engine.prices.jumps import repair_jumps
from outsample.engine.prices.notes import find_oddities, oddity_notes, repair_notes, some_of
from outsample.engine.prices.ordering import ordered_market
from outsample.engine.prices.quotes import Quotes
from outsample.engine.prices.tradable import blocked_rows
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import DAY, label
from outsample.engine.tables.symbols import symbol_key

# Filled weekends in a whole market are millions of rows, which nobody would read one by one.
_MOST_LISTED_ROWS = 200_000
_MOST_NEGATIVE_CLOSES = 0.2


def prepare_prices(all_quotes: list[Quotes], settings: DataSettings, same_interval: bool = True) -> Panel:
    """Cut quotes to the scenario's dates, repair what is certainly wrong, adjust them and lay them in one panel.

    Parameters
    ----------
    all_quotes : each symbol's rows, as `load_quotes` gives them. They are not changed.
    settings : the scenario's [data] table.
    same_interval : whether to refuse symbols whose bars differ in length, and to align weekly and monthly ones.

    Returns
    -------
    The panel. Its `repairs` say what was changed, and its `doubts` what could not be settled.

    Examples
    --------
    >>> settings = DataSettings(files=["AAPL.csv"])
    >>> prepare_prices(load_quotes(settings), settings).repairs  # doctest: +SKIP
    ()
    """
    limits.refuse_above(len(all_quotes), limits.SYMBOLS, "Symbols")
    limits.refuse_above(sum(len(quotes.rows) for quotes in all_quotes), limits.BARS, "Bars")
    ordered = ordered_market(all_quotes, settings)
    all_bars = [bars for bars in ordered.values() if bars]
    if not all_bars:
        times = all_quotes[0].frame.index
        raise InputError(
            f"{all_quotes[0].source} has no closing prices between data.start and data.end. "
            f"Its rows run from {label(times.min())} to {label(times.max())}."
        )
    _refuse_returns_as_prices(all_bars)
    spacings = {bars.symbol: spacing_of(bars) for bars in all_bars}
    if same_interval:
        check_intervals(all_bars, list(spacings.values()), settings)
        align_periods(all_bars, spacings[max(all_bars, key=len).symbol])
    rulings = read_rulings(settings)
    for bars in all_bars:
        bars.most_listed = _MOST_LISTED_ROWS // len(all_bars)
        apply_rulings(bars, rulings.pop(symbol_key(bars.symbol), []), settings)
    with np.errstate(all="ignore"):
        panel = _checked_panel(all_bars, spacings, settings)
    oddities = {symbol: bars.oddities if bars is not None else {} for symbol, bars in ordered.items()}
    for symbol in set(ordered) - set(panel.symbols):
        oddities[symbol]["no_prices"] = np.zeros(1)
    notes = [*repair_notes(panel.repairs, panel.doubts), *oddity_notes(oddities)]
    if unknown := [found[0].symbol for key, found in rulings.items() if key not in map(symbol_key, ordered)]:
        notes.append(Note("", "corrections", f"Rulings on symbols that the prices do not hold: {some_of(unknown)}."))
    return replace(panel, notes=tuple(notes))


def _refuse_returns_as_prices(all_bars: list[Bars]) -> None:
    negative = {at: np.count_nonzero(bars.close < 0) for at, bars in enumerate(all_bars)}
    if sum(negative.values()) > max(_MOST_NEGATIVE_CLOSES * sum(map(len, all_bars)), 2):
        worst = all_bars[max(negative, key=negative.__getitem__)]
        raise InputError(
            f"{worst.source}: {max(negative.values()):,} of {worst.symbol}'s closes are negative, and prices must be "
            'above zero. If they are returns, put values = "returns" or values = "returns_percent" under [data].'
        )


def _checked_panel(all_bars: list[Bars], spacings: dict[str, pd.Timedelta], settings: DataSettings) -> Panel:
    for bars in filter(len, all_bars):
        remove_impossible_prices(bars)
    if settings.values == "prices":
        remove_rows_on_shut_days([bars for bars in all_bars if len(bars) and spacings[bars.symbol] == DAY])
    own_columns = list(dict.fromkeys(name for bars in all_bars for name in bars.own_columns))
    builder = PanelBuilder(sum(map(len, all_bars)), own_columns)
    repairs: list[Repair] = []
    doubts: list[Doubt] = []
    for bars in tracked("Checking prices", all_bars):
        if len(bars):
            builder.add(bars, *_check(bars, spacings[bars.symbol], settings))
        repairs += sorted(bars.repairs, key=lambda repair: repair.date)
        doubts += sorted(bars.doubts, key=lambda doubt: doubt.date)
        bars.values = {}
    junk = [len(bars.oddities.get("junk", ())) for bars in all_bars]
    if not len(builder) or (all(junk) and sum(junk) >= len(builder)):
        first = min(repairs, key=lambda repair: repair.kind != "junk")
        raise InputError(
            f"{all_bars[0].source} holds too few usable prices. {first.symbol} on {label(first.date)}: {first.action}."
        )
    return replace(builder.panel(), repairs=tuple(repairs), doubts=tuple(doubts))


def _check(bars: Bars, gap: pd.Timedelta, settings: DataSettings) -> tuple[Array, Array]:
    """Repair and adjust one symbol. Gives the rows on which it could not be bought, and could not be sold."""
    are_quotes = settings.values == "prices"
    if are_quotes:
        remove_idle_rows(bars, gap == DAY)
        if gap == DAY:
            remove_filled_holidays(bars, settings.calendar)
        repair_stray_prices(bars)
    adjust(bars, settings)
    find_oddities(bars, gap)
    if are_quotes:
        repair_jumps(bars)
    no_buying, no_selling = blocked_rows(bars) if are_quotes else np.zeros((2, 0), int)
    if any(repair.kind == "total_loss" for repair in bars.repairs):
        no_buying = np.append(no_buying, len(bars) - 1)
    if not settings.adjust:
        # The jumps were judged on adjusted prices, so that a split which the file explains is no doubt.
        for name in (FACTOR, SHARES):
            bars.values.pop(name, None)
        bars.oddities.pop("adjusted", None)
        bars.repairs = [repair for repair in bars.repairs if repair.kind not in ("split", "break", "adjustment")]
    return no_buying, no_selling
