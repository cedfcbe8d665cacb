"""Charts as plain data for plotly.js."""

import html
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from outsample.reports.encoding import PerChoice
from outsample.reports.wording import short_name

Trace = dict[str, Any]
Style = dict[str, str]
# The page swaps these for its theme's colours.
INK, MUTED, GAIN, LOSS = "@ink", "@muted", "@gain", "@loss"
# One model is drawn at a time, always in this colour, so no baseline is ever mistaken for it.
CHOSEN = {"color": "#1f83c4"}
# From Okabe and Ito's set and Paul Tol's, which are told apart with any common colour blindness.
_PALETTE = ("#D55E00", "#009E73", "#CC79A7", "#E69F00", "#999933", "#AA4499", "#a9744f")
DATES = {"type": "date"}
PERCENT = {"tickformat": ",~%", "hoverformat": ",.2%"}
PRICES = {"hoverformat": ",.6~g"}
CATEGORIES = {"type": "category", "fixedrange": True}


@dataclass(frozen=True)
class Chart:
    """Draws `shared`, and over it the chosen model's traces. A model that is not in `by_model` has no such chart.

    With `times`, every trace has a `y` for each of them and no `x`. The browser thins them to the dates in view.
    """

    title: str
    how_to_read: str
    shared: list[Trace] = field(default_factory=list)
    by_model: dict[str, list[Trace]] | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    height: int = 300
    times: pd.DatetimeIndex | PerChoice | None = None


def baseline_styles(names: list[str]) -> dict[str, Style]:
    return {name: {"color": _PALETTE[at % len(_PALETTE)]} for at, name in enumerate(names)}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:]) if colour.startswith("#") else (128, 128, 128)
    return f"rgba({red},{green},{blue},{opacity})"


def plain_text(text: str) -> str:
    """plotly renders tags and links in names and labels."""
    return html.escape(text, quote=False)


def named(name: str) -> Trace:
    """A tooltip has little room. The legend has the whole name."""
    return {"name": plain_text(short_name(name)), "label": name}


def curve(name: str, y: Any, style: Style, width: float = 1.6, **more: Any) -> Trace:
    """A line over its chart's `times`."""
    return {"mode": "lines", "y": y, "line": {**style, "width": width}, **named(name), **more}


def line(name: str, x: Any, y: Any, style: Style, width: float = 1.6, **more: Any) -> Trace:
    return curve(name, y, style, width, x=x, **more)


def marks(name: str, x: Any, y: Any, colour: str, shape: str = "circle", size: int = 9) -> Trace:
    return {"mode": "markers", "x": x, "y": y, "marker": {"symbol": shape, "size": size, "color": colour}} | named(name)


def bars(name: str, x: Any, y: Any, style: Style, **more: Any) -> Trace:
    return {"type": "bar", "x": x, "y": y, "marker": style, **named(name), **more}


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "font": {"size": 12}, "standoff": 8}, **more}
