"""Whatever a user passes to a command or a function becomes a scenario. Light to import."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.kinds import KINDS

_TICKER = re.compile(r"[A-Za-z0-9^&=-]{1,20}(\.[A-Za-z]{1,3})?")
_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".gz", ".xz", ".zip", ".zst", ".pq", ".parquet")
_FILE_ENDINGS = (*_TABLE_ENDINGS, ".dat", ".py")


def shipped(name: str) -> Path:
    return Path(str(files("outsample.scenarios"))) / name


def scenario_and_frames(source: Any, prices: Any, changes: dict[str, Any]) -> tuple[Scenario, Any]:
    """The scenario, and the DataFrames that replace its prices, if any."""
    if _holds_frames(source):
        source, prices = {}, source
    if "models" in changes:
        changes = changes | {"models": _model_tables(changes["models"])}
    scenario = _scenario({} if source is None and prices is not None else source).changed(**changes)
    if prices is None or _holds_frames(prices):
        return scenario, prices
    return scenario.with_prices(_names(prices)), None


def _holds_frames(source: Any) -> bool:
    parts = list(source.values()) if isinstance(source, Mapping) else [source]
    return bool(parts) and all(map(_is_frame, parts))


def _is_frame(value: Any) -> bool:
    """Whether it is a pandas DataFrame or Series, without importing pandas."""
    return hasattr(value, "iloc")


def _names(source: Any) -> list[str]:
    names = [source] if isinstance(source, str | Path) else source
    if not isinstance(names, Sequence) or not all(isinstance(name, str | Path) for name in names):
        raise InputError(f"Expected a scenario, files, tickers or a DataFrame, not a {type(source).__name__}.")
    return [str(name) for name in names]


def _scenario(source: Any) -> Scenario:
    if isinstance(source, Scenario):
        return source
    if isinstance(source, Mapping):
        return Scenario.of({**source, "models": _model_tables(source["models"])} if "models" in source else source)
    names = [] if source is None else _names(source)
    if not names:
        return Scenario.read(shipped("demo.toml"))
    if any(name.lower().endswith(".toml") for name in names):
        if len(names) > 1:
            raise InputError("Give one scenario, or files and tickers. To run a scenario on other prices, use --data.")
        return Scenario.read(names[0])
    tickers = [name for name in names if _is_ticker(name)]
    paths = [name for name in names if name not in tickers]
    return Scenario.of({"data": {key: value for key, value in (("files", paths), ("tickers", tickers)) if value}})


def _is_ticker(name: str) -> bool:
    return bool(_TICKER.fullmatch(name)) and not name.lower().endswith(_FILE_ENDINGS) and not Path(name).exists()


def _model_tables(models: Any) -> list[dict[str, Any]]:
    """A list, or a dict by name, of kinds, tables of settings, model objects, and signals as frames or files."""

    def table(model: Any) -> dict[str, Any]:
        if _is_frame(model):
            return {"kind": "file", "name": _signal_name(model), "frame": model}
        if isinstance(model, Path) or (isinstance(model, str) and model.lower().endswith(_TABLE_ENDINGS)):
            return {"kind": "file", "name": Path(model).name.partition(".")[0] or "signal", "path": str(model)}
        if isinstance(model, str):
            return {"kind": model}
        if isinstance(model, Mapping):
            return {"kind": "file" if {"frame", "path"} & set(model) else "python", **model}
        if hasattr(model, "fit") and not isinstance(model, type):
            return {"kind": "python", "name": type(model).__name__, "model": model}
        return {"kind": "python", "name": getattr(model, "__name__", "python"), "factory": model}

    if isinstance(models, Mapping) and all(
        isinstance(named := models.get(key, {}), Mapping) or _is_frame(named) for key in ("kind", "model", "factory")
    ):
        return [table(model) | {"name": name} for name, model in models.items()]
    return [table(model) for model in (models if isinstance(models, list | tuple) else [models])]


def _signal_name(frame: Any) -> str:
    """A Series' own name, unless it is that of a kind of model."""
    name = frame.name if frame.ndim == 1 else None
    return name if isinstance(name, str) and name and name not in (*KINDS, "buy_and_hold") else "signal"
