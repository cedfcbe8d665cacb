"""A file of present holdings, and the orders that lead from it to the next positions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import first_text
from outsample.engine.panel.matching import symbol_positions
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.base import Reading
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.tables.columns import role_of, simplified
from outsample.engine.tables.numbers import number_reader
from outsample.engine.tables.sources import frame_table, read_table
from outsample.engine.tables.symbols import symbol_key
from outsample.engine.trading.instructions import outside_band

ORDER_COLUMNS = ["model", "symbol", "side", "shares", "price", "value", "held", "wanted"]
_SHARE_COLUMNS = ("shares", "quantity", "qty", "units", "position", "size")
_CASH = symbol_key("cash")
_HEADER_ALONE = re.compile(r"(?i)\W*(symbol|ticker)[^\d\n]*\s*")  # an account that is yet to start
_MOST_GROSS_WEIGHT = 10
_LEAST_ORDER = 1e-9  # of equity; anything smaller is rounding


@dataclass(frozen=True)
class Holdings:
    source: str
    amounts: dict[str, float]  # by symbol, as the file spells it; negative for a short
    are_weights: bool = False  # shares of equity, rather than numbers of shares


def read_holdings(source: str | Path | pd.DataFrame | pd.Series | Mapping[str, float], reading: Reading) -> Holdings:
    if isinstance(source, pd.Series | Mapping):
        column = "weight" if getattr(source, "name", None) == "weight" else "shares"
        source = pd.Series(source).rename_axis("symbol").rename(column).reset_index()
    if isinstance(source, pd.DataFrame):
        table = frame_table(source, "The DataFrame of holdings")
    elif not isinstance(source, str | Path):
        raise InputError(f"Holdings are a file, a DataFrame, or shares by symbol, not a {type(source).__name__}.")
    elif Path(source).is_file() and _HEADER_ALONE.fullmatch(first_text(Path(source))):
        return Holdings(str(source), {})
    else:
        table = read_table(Path(source), Reading())
    names = [simplified(name) for name in table.names]
    symbols = [at for at, name in enumerate(table.names) if role_of(name) == "symbol"]
    shares = [names.index(name) for name in (*_SHARE_COLUMNS, "weight") if name in names]
    if not symbols or not shares:
        raise InputError(
            f"{table.source} needs the columns symbol and shares, or symbol and weight. "
            f"It has: {', '.join(table.names[:12]) or 'no header'}."
        )
    if "model" in names and table.text(names.index("model")).nunique() > 1:
        raise InputError(f"{table.source} holds the positions of several models. Keep the rows of one.")
    amounts: dict[str, float] = {}
    numbers = number_reader(table, symbols, reading.decimal)(shares[0])
    for row, (symbol, amount) in enumerate(zip(table.text(symbols[0]), numbers, strict=True)):
        if bool(symbol) == bool(np.isnan(amount)):
            raise table.error(row, "a holding needs both a symbol and a number.")
        if symbol:
            amounts[symbol] = amounts.get(symbol, 0) + float(amount)  # lots add up
    return Holdings(table.source, amounts, names[shares[0]] == "weight")


def orders_from(
    holdings: Holdings, positions: pd.DataFrame, panel: Panel, trading: TradingSettings
) -> tuple[pd.DataFrame, str]:
    """Sales first, sized at each symbol's last close, and a sentence on the equity that they assume."""
    prices = pd.Series(panel.quoted_close[panel.offsets[1:] - 1], panel.symbols)
    held, cash = prices * 0.0, []
    places = symbol_positions(list(holdings.amounts), panel.symbols)
    for (name, amount), at in zip(holdings.amounts.items(), places, strict=True):
        if at >= 0:
            held.iloc[at] += amount
        elif symbol_key(name).strip("$") == _CASH:
            cash.append(amount)
        elif amount:
            raise InputError(
                f"{holdings.source} holds {name!r}, which has no prices here. Add them, or count it in the row $CASH."
            )
    equity, basis = trading.capital, "trading.capital, since the holdings have no row $CASH"
    if holdings.are_weights:
        if (gross := held.abs().sum()) > _MOST_GROSS_WEIGHT:
            raise InputError(f"The weights in {holdings.source} add up to {gross:g} times equity. Write 1% as 0.01.")
        held, basis = held * equity / prices, "trading.capital, since the holdings are weights"
    elif cash:
        equity, basis = sum(cash) + float(held @ prices), "your cash and holdings at the last closes"
    if equity <= 0:
        raise InputError(f"{holdings.source} is worth {equity:,.0f} at the last closes, so there is nothing to invest.")
    parts = [pd.DataFrame(columns=ORDER_COLUMNS)]
    for model, own in positions.groupby("model", sort=False):
        weights = own.set_index("symbol")["weight"].reindex(prices.index, fill_value=0)
        wanted = weights * equity / prices
        change = (wanted - held) * outside_band(weights.to_numpy(), (held * prices / equity).to_numpy(), trading.band)
        columns = (
            model,
            prices.index,
            np.where(change > 0, "buy", "sell"),
            change.abs(),
            prices,
            change.abs() * prices,
            held,
            wanted,
        )
        orders = pd.DataFrame(dict(zip(ORDER_COLUMNS, columns, strict=True)))
        parts.append(orders[orders["value"] > _LEAST_ORDER * equity].sort_values(["side", "value"], ascending=False))
    note = f"Orders are sized for an equity of {equity:,.2f}: {basis}."
    return pd.concat(parts[1:] or parts, ignore_index=True), note
