"""Notes grouped by kind, the weightiest first, alike in pages and in the terminal."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from outsample.reports import wording

# These change what the figures mean.
_WEIGHTY = {
    "live": "The live record",
    "doubtful": "Doubtful prices",
    "junk": "Unusable prices",
    "ruin": "Ruin",
    "fill": "Fills that flatter",
    "financing": "Free borrowing",
    "survivorship": "Survivorship",
    "membership": "Membership",
    "forecasts": "Supplied signals",
    "series": "Outside series",
    "factors": "Factors",
    "left_out": "Symbols left out",
}
# These describe the data. A kind that is in neither list goes between them, where it cannot be buried.
_ROUTINE = {
    "repaired": "Repaired prices",
    "corrections": "Your corrections",
    "delisted": "Prices that end early",
    "capped": "Orders cut short",
    "restamped": "Dates moved",
    "stale": "Stale prices",
    "repeated_opens": "Opens that repeat the close",
    "range": "Opens, highs and lows",
    "gap": "Long gaps",
    "missing": "Missing bars",
    "empty": "Rows with no close",
    "late": "Late starts",
    "adjusted": "Adjusted prices",
}
# No reader of a verdict should miss these, so they stand beside it.
_BESIDE_THE_VERDICT = ("live", "fill")
_SYMBOLS_NAMED = 4


@dataclass(frozen=True)
class NoteGroup:
    kind: str
    symbols_by_text: dict[str, list[str]]  # no symbols for a note on the whole study

    @property
    def heading(self) -> str:
        return (_WEIGHTY | _ROUTINE).get(self.kind) or self.kind.replace("_", " ").capitalize()

    @property
    def is_weighty(self) -> bool:
        return self.kind not in _ROUTINE

    @property
    def is_beside_verdict(self) -> bool:
        return self.kind in _BESIDE_THE_VERDICT

    @property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(symbol for symbols in self.symbols_by_text.values() for symbol in symbols))

    @property
    def extent(self) -> str:
        """Such as "28 symbols"."""
        if all(self.symbols_by_text.values()):
            return wording.counted(len(self.symbols), "symbol")
        return wording.counted(len(self.symbols_by_text), "note")

    @property
    def lines(self) -> list[str]:
        """Each different note once, after the symbols that it is about."""
        return [f"{_some(symbols)}: {text}" if symbols else text for text, symbols in self.symbols_by_text.items()]


def grouped(notes: Iterable[Mapping[str, str]]) -> list[NoteGroup]:
    """Notes as results.json holds them, by kind. Within a kind, those on the whole study come first."""
    kinds: dict[str, dict[str, list[str]]] = {}
    for note in sorted(notes, key=lambda note: bool(note["symbol"])):
        symbols = kinds.setdefault(note["kind"], {}).setdefault(note["text"], [])
        symbols += [note["symbol"]] * bool(note["symbol"])
    order = dict.fromkeys([*_WEIGHTY, *(kind for kind in kinds if kind not in _ROUTINE), *_ROUTINE])
    return [NoteGroup(kind, kinds[kind]) for kind in order if kind in kinds]


def _some(symbols: list[str]) -> str:
    if len(symbols) <= _SYMBOLS_NAMED:
        return ", ".join(symbols)
    return f"{', '.join(symbols[: _SYMBOLS_NAMED - 1])} and {len(symbols) - _SYMBOLS_NAMED + 1:,} more"
