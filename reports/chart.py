"""Charts as plain data for plotly.js, small enough to send however long the history."""

import base64
import html
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array

Trace = dict[str, Any]
# The page swaps these for its theme's colours.
INK, MUTED, GAIN, LOSS = "@ink", "@muted", "@gain", "@loss"
# Okabe and Ito's colours, then Paul Tol's: each set is told apart with any common colour blindness.
_PALETTE = (
    *("#1f83c4", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#999933", "#AA4499", "#44AA99", "#CC6677", "#7a6fd6", "#a9744f"),
)
_DASHES = ("solid", "dash", "dot", "dashdot")
_CURVE_POINTS = 1_200


@dataclass(frozen=True)
class Chart:
    """`views` holds the traces for each choice of model and symbol, keyed "model/symbol" with "" for any."""

    title: str
    how_to_read: str
    views: dict[str, list[Trace]]
    layout: dict[str, Any] = field(default_factory=dict)
    height: int = 300


def view(model: int | None = None, symbol: int | None = None) -> str:
    return "/".join("" if choice is None else str(choice) for choice in (model, symbol))


def model_styles(names: list[str]) -> dict[str, dict[str, str]]:
    """One colour a model. Past twelve they repeat, with another dash."""
    coloured = [name for name in names if name != "buy_and_hold"]
    styles = {
        name: {"color": _PALETTE[at % len(_PALETTE)], "dash": _DASHES[at // len(_PALETTE) % len(_DASHES)]}
        for at, name in enumerate(coloured)
    }
    return styles | {"buy_and_hold": {"color": INK, "dash": "solid"}}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:]) if colour.startswith("#") else (128, 128, 128)
    return f"rgba({red},{green},{blue},{opacity})"


def plain_text(text: str) -> str:
    """plotly renders tags and links in names and labels."""
    return html.escape(text, quote=False)


def named(name: str) -> Trace:
    return {"name": plain_text(name), "label": name}


def line(name: str, x: Any, y: Any, style: dict[str, Any], width: float = 1.6, **more: Any) -> Trace:
    return {"mode": "lines", "x": x, "y": y, "line": {**style, "width": width}, **named(name), **more}


def curve(name: str, times: pd.DatetimeIndex, values: Array, style: dict[str, Any], width: float, **more: Any) -> Trace:
    kept = extremes(values)
    return line(name, times[kept], values[kept], style, width, **more)


def extremes(values: Array, points: int = _CURVE_POINTS) -> Array:
    """The rows to draw: the ends, and the highest and lowest of each stretch, so that no peak or trough is lost."""
    if len(values) <= points:
        return np.arange(len(values))
    length = -(-len(values) // (points // 2))
    stretches = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    highs = np.where(np.isnan(stretches), -np.inf, stretches).argmax(axis=1)
    lows = np.where(np.isnan(stretches), np.inf, stretches).argmin(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + highs, starts + lows]).clip(max=len(values) - 1))


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "font": {"size": 12}, "standoff": 8}, **more}


DATES = {"type": "date"}
PERCENT = {"tickformat": ",~%", "hoverformat": ",.2%"}


def packed(charts: dict[str, Chart]) -> dict[str, Any]:
    """For JSON. Arrays travel as bytes, and one that several traces share travels once."""
    arrays: dict[str, int] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: pack(item) for key, item in value.items()}
        if isinstance(value, list):
            return [pack(item) for item in value]
        if isinstance(value, pd.DatetimeIndex):
            content = b"8" + base64.b64encode(value.as_unit("ms").asi8.astype("<f8").tobytes())
        elif isinstance(value, np.ndarray):
            content = b"4" + base64.b64encode(value.clip(-1e38, 1e38).astype("<f4").tobytes())
        else:
            return value
        return {"$": arrays.setdefault(content.decode(), len(arrays))}

    specs = {key: pack({"views": chart.views, "layout": chart.layout}) for key, chart in charts.items()}
    return {"charts": specs, "arrays": list(arrays)}
