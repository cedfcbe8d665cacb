"""Templates become one self-contained page."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from outsample.engine.base.files import plain
from outsample.reports import figures, glossary, wording
from outsample.reports.chart import Chart
from outsample.reports.encoding import ChosenRows, packed

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("arrays.js", "zoom.js", "chart.js", "page.js")
_DRAWN_FROM = ("shared", "by_model", "times", "layout")


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("number", "percent", "whole", "price", "p_value", "money", "shares", "counted", "moment"):
        templates.filters[name] = getattr(wording, name)
    templates.filters["explained"] = glossary.explained
    templates.globals |= {"wording": wording, "figures": figures}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def render(
    template: str,
    charts: dict[str, Chart | None],
    choices: dict[str, list[str]],
    tables: dict[str, ChosenRows],
    **context: Any,
) -> str:
    """`choices` has the options of each choice that the reader can make: "model", and any that a `PerChoice` names."""
    from plotly.offline import get_plotlyjs

    drawn = {key: chart for key, chart in charts.items() if chart and chart.by_model != {}}
    page = (
        environment()
        .get_template(template)
        .make_module({"charts": drawn, "choices": choices, "tables": tables, **context})
    )
    filled = {key: table for key, table in tables.items() if table.rows}
    specs = {key: {part: getattr(chart, part) for part in _DRAWN_FROM} for key, chart in drawn.items()}
    return (
        environment()
        .get_template("base.html")
        .render(
            title=page.title,  # type: ignore[attr-defined]
            body=Markup(page),
            terms=glossary.terms_in(str(page)),
            data=plain(packed({"charts": specs, "tables": filled})) | {"choices": choices},
            css=_asset("page.css"),
            scripts=[_asset(name) for name in _SCRIPTS],
            plotly=Markup(get_plotlyjs() if drawn else ""),
        )
    )


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))
