"""What the columns of price and forecast files are called, and what each name means."""

import re
import unicodedata
from functools import lru_cache

# Within a role, an earlier name wins: a file with both Close and Last means Close.
_NAMES = {
    "date": """date, datetime, date time, timestamp, open time, trade date, trading date, observation date, time stamp,
        date utc, datetime utc, time utc, gmt time, local time, dtyyyymmdd, fecha, data, datum, tarih, tanggal, дата,
        日期, 交易日期, 日付, 日付け, 날짜, day, period, time period start, time open, snapped at, unix, unix timestamp,
        unix time, epoch, ts event, ts, dt, ds, month, week, t""",
    "time": "time, hora, heure, zeit, uhrzeit, czas, ora, время",
    "symbol": "symbol, ticker, symbols, tickers, ts code, unique id, instrument, pair, símbolo, code, name, stock",
    "open": """open, open price, opening price, price open, px open, opening, apertura, abertura, ouverture, ouv,
        eröffnung, eröffn, eröffnungskurs, erster, otwarcie, açılış, pembukaan, откр, открытие, 开盘, 开盘价, 始値,
        시가, o""",
    "high": """high, high price, price high, px high, máximo, máxima, massimo, plus haut, haut, hoch, tageshoch, hoog,
        najwyższy, yüksek, tertinggi, макс, максимум, 高, 最高, 最高价, 高値, 고가, max, h""",
    "low": """low, low price, price low, px low, mínimo, mínima, plus bas, bas, tief, tagestief, laag, najniższy,
        düşük, terendah, мин, минимум, 低, 最低, 最低价, 安値, 저가, min, l""",
    "close": """close, close last, close price, closing price, price close, px last, closing, cierre, fechamento,
        clôture, schluss, schlusskurs, chiusura, zamknięcie, slot, slotkoers, kapanış, закрытие, 收盘, 收盘价, 終値,
        종가, last, last price, último, dernier, zuletzt, laatste, ostatnio, şimdi, terakhir, цена, settle, price,
        precio, preço, prix, cours, kurs, nav, value, c""",
    "adj_close": """adj close, adjusted close, close adj, close adjusted, adj close price, adjusted, adj price,
        adjusted price, cierre ajustado, fechamento ajustado, clôture ajustée""",
    "adj_open": "adj open, adjusted open",
    "adj_high": "adj high, adjusted high",
    "adj_low": "adj low, adjusted low",
    "volume": """volume, tickvol, tick volume, vol, total trade quantity, total traded quantity, shares traded,
        px volume, total volume, volumen, wolumen, hacim, hac, объём, 交易量, 成交量, 出来高, 거래량, v""",
    "dividends": "dividends, dividend, div cash, dividend amount, ex dividend",
    "splits": "stock splits, split factor, split coefficient, split ratio, splits, split",
}
# A lone letter is also a ticker (C, V), so it names a column only when all four prices are named that way.
_LETTERS = {"o", "h", "l", "c"}
_UNIT = re.compile(
    r"\s*[(\[].*?[)\]]|^\d+[a-z]?\.\s|\s(usd|eur|gbp)$|\s(adjusted )?close price adjusted.*", re.IGNORECASE
)


@lru_cache(maxsize=20_000)
def simplified(name: str) -> str:
    """The name without case, accents, spaces, punctuation a unit, or the tooltip that a copied web table brings."""
    letters = unicodedata.normalize("NFKD", _UNIT.sub("", name.strip())).casefold()
    return "".join(letter for letter in letters if letter.isalnum())


_MEANINGS = {
    simplified(name): (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split(","))
}
ROLES = tuple(_NAMES)
PRICE_ROLES = ("open", "high", "low", "close", "adj_close", "adj_open", "adj_high", "adj_low")
NUMBER_ROLES = (*PRICE_ROLES, "volume", "dividends", "splits")
FORECAST_COLUMNS = ("origin", "forecast_return", "forecast_price", "horizon", "model")
_OTHER_HEADINGS = ("yyyymm", "yyyymmdd", "yyyy", "year", "quarter", "score", "signal", "start", "end")
_KNOWN = {*_MEANINGS, *map(simplified, (*FORECAST_COLUMNS, *_OTHER_HEADINGS))}


def role_of(name: str) -> str | None:
    return _MEANINGS.get(simplified(name), (None,))[0]


def is_known(name: str) -> bool:
    return simplified(name) in _KNOWN


def positions_by_role(names: dict[int, str]) -> dict[str, list[int]]:
    """For each role, the columns that bear its best name. More than one means a repeated name."""
    simple = {position: simplified(name) for position, name in names.items()}
    letters_count = set(simple.values()) >= _LETTERS
    found: dict[str, list[tuple[int, int]]] = {}
    for position, name in simple.items():
        if name in _MEANINGS and (letters_count or name not in {*_LETTERS, "t", "v"}):
            role, rank = _MEANINGS[name]
            found.setdefault(role, []).append((rank, position))
        elif name.startswith("volume"):
            # Exchanges give two volumes, such as Volume BTC and Volume USD: take the first.
            found.setdefault("volume", []).append((len(_MEANINGS) + position, position))
    return {role: [at for rank, at in ranked if rank == min(ranked)[0]] for role, ranked in found.items()}


def ticker_and_field(name: str) -> tuple[str, str] | None:
    """Split a joined name such as AAPL.Close, Close_AAPL or ('Close', 'AAPL')."""
    text = name.strip("()").replace("'", "")
    if role_of(text):
        return None
    cuts = [(text[: cut.start()], text[cut.end() :]) for cut in re.finditer(r"[\s._,|:]+", text)]
    pairs = [pair for left, right in cuts for pair in ((left, right), (right, left))]
    pairs = [(ticker, field) for ticker, field in pairs if len(field) > 1 and role_of(field) in NUMBER_ROLES]
    return max(pairs, key=lambda pair: len(pair[1]), default=None)
