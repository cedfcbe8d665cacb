"""Templates become one self-contained page."""

import html
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from outsample.engine.base.files import plain
from outsample.reports import wording
from outsample.reports.chart import Chart, packed

_TEMPLATES = Path(__file__).parent / "templates"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("number", "percent", "whole", "price", "p_value", "counted"):
        environment.filters[name] = getattr(wording, name)
    environment.globals["wording"] = wording
    return environment


def render(template: str, charts: dict[str, Chart], **context: Any) -> str:
    from plotly.offline import get_plotlyjs

    assets = {name: Markup((_TEMPLATES / f"page.{name}").read_text(encoding="utf-8")) for name in ("css", "js")}
    assets["plotly"] = Markup(get_plotlyjs() if charts else "")
    return _environment().get_template(template).render(charts=charts, data=plain(packed(charts)), **assets, **context)


def notebook_frame(page: str) -> str:
    """In a frame of its own, so that the page's styles and the notebook's leave each other alone."""
    style = "width:100%;height:860px;border:0"
    return f'<iframe title="Outsample" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
