"""A scenario's [[models]] tables become candidates: grids are expanded and names are checked."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.scenario.keys import checked, storable, suggestion
from outsample.scenario.market_defaults import MarketSize
from outsample.strategies.settings.base import ModelSettings, SelectorSettings
from outsample.strategies.settings.kinds import BASELINES, KINDS


def _grid(table: dict[str, Any], where: str) -> list[dict[str, Any]]:
    table = dict(table)
    grid = table.pop("grid", {})
    if not isinstance(grid, Mapping) or not all(
        isinstance(values, list | tuple) and values for values in grid.values()
    ):
        raise InputError(f"{where}.grid must give a list for each key, such as grid = {{ units = [8, 16] }}.")
    limits.refuse_above(math.prod(map(len, grid.values())), limits.MODELS, f"{where}.grid, combinations")
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    stem = table.get("name", table["kind"])

    def spelt(value: Any) -> str:
        if isinstance(value, list | tuple):
            return "+".join(map(spelt, value))
        return Path(value).name if isinstance(value, str) else str(storable(value))

    labels = [" ".join(f"{key}={spelt(value)}" for key, value in point.items()) for point in points]
    return [
        table | point | {"name": f"{stem}[{label}]" if label else stem}
        for point, label in zip(points, labels, strict=True)
    ]


def read_candidates(tables: list[dict[str, Any]], market: MarketSize, has_series: bool) -> tuple[ModelSettings, ...]:
    models: dict[str, ModelSettings] = {}
    for number, table in enumerate(tables, 1):
        where, kind = f"models[{number}]", table.get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            problem = "is missing" if kind is None else f"{kind!r} is unknown"
            raise InputError(f"{where}.kind {problem}.{suggestion(str(kind), list(KINDS))}")
        for point in _grid(table, where):
            model = checked(KINDS[kind], market.model_defaults(point, has_series) | point, where)
            if model.name in (*models, "buy_and_hold") or (model.name in BASELINES and model.name != kind):
                raise InputError(f'{where}: the name {model.name!r} is taken. Give it another with name = "...".')
            models[model.name] = model
            limits.refuse_above(len(models), limits.MODELS, "Models")
    plain = [name for name, model in models.items() if not isinstance(model, SelectorSettings)]
    return tuple(
        _with_choices(model, plain) if isinstance(model, SelectorSettings) else model for model in models.values()
    )


def _with_choices(selector: SelectorSettings, candidates: list[str]) -> SelectorSettings:
    among = [] if selector.among else list(candidates)
    for wanted in selector.among:
        found = [name for name in candidates if name == wanted or name.startswith(f"{wanted}[")]
        if not found and wanted not in BASELINES:
            raise InputError(f"Selector {selector.name} picks among {wanted!r}, which is no model of this scenario.")
        among += found or [wanted]
    if len(among) < 2:
        raise InputError(f"Selector {selector.name} needs at least two models to pick among.")
    return selector.model_copy(update={"among": tuple(among)})
