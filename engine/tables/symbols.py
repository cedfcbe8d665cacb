"""When two spellings name one symbol."""

from collections.abc import Iterable


def symbol_key(name: str) -> str:
    """What is left of a symbol's name without case and spaces. Names with one key are one symbol.

    >>> symbol_key("aapl ") == symbol_key("AAPL")
    True
    """
    return "".join(name.split()).upper()


def usual_spelling(names: Iterable[str]) -> str:
    """The one that is shown of a symbol's spellings, whatever their order: capitals come first."""
    return min(name.strip() for name in names)
