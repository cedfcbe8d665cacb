"""The key under which format 1 recorded a trial, so that an old study is recognised when it is run again.

Such a key is a digest, which cannot be migrated, only worked out again. So nothing here may ever change.
"""

import inspect
import sys
import types
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.files import digest
from outsample.engine.base.references import reference_in
from outsample.engine.base.user_errors import is_users_file
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.base import Settings
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.base import ModelSettings, SelectorSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.strategies.user_code import load_function
from outsample.study.trial_sums import given_rows

_LEARNER = {"lookback": 5, "features": (), "target": "return", "scaler": "standard", "pooled": False, "seeds": 1}
_TRAINED = _LEARNER | {"epochs": 20, "finetune_epochs": None, "batch_size": 32, "validation": 0.2, "patience": 10}
_LSTM = _TRAINED | {
    "units": (8,),
    "lookback": 16,
    "target": "scaled_return",
    "seeds": 3,
    "loss_on": "every_bar",
    "epochs": 200,
    "learning_rate": 0.03,
    "patience": 20,
    "weight_decay": 0.5,
    "dense": (),
    "dropout": (),
    "attention": False,
    "stateful": False,
    "plateau_factor": 1.0,
    "plateau_patience": 5,
    "decay": 1.0,
    "decay_every": 20,
}
# Each kind's settings. Other kinds are networks, and have those of `lstm`.
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("last_value", "drift"), ()),
    **dict.fromkeys(("momentum", "moving_average"), ("lookback",)),
    "ridge": (*_LEARNER, "alpha"),
    "python": (*_TRAINED, "factory", "model", "version"),
}
_WALK = {"train": 756, "step": 63, "window": "expanding", "update": "retrain", "retrain_every": 4}
_RULE = {"threshold_bps": 0.0, "horizon": 1, "rebalance": None, "quantile": 0.2, "full_position": 0.1}
# Those that did not count then are here too, since the old study may have had any value of them.
_TRADING = {*_RULE, "rule", "fill", "fee_bps", "slippage_bps", "borrow_bps", "risk_free_bps", "cash_bps", "capital"}


def format_1_key(model: ModelSettings, scenario: Scenario, table: ForecastTable) -> str | None:
    """None for a candidate with a setting that did not exist then."""
    written = set(scenario.given.get("trading", ()))
    if written - _TRADING or scenario.data.members is not None or scenario.data.series:
        return None
    panel, origins = table.panel, _first_origins(table.panel, _walk(scenario)["train"])
    symbols = [(one, np.sign(np.diff(panel.quoted_close[panel.spans[one]][:30])).tolist()) for one in origins]
    rule = _fingerprint(scenario.trading.rule if "rule" in written else "long_flat")
    trading = rule, _as_then(scenario.trading, written, _RULE)
    return digest(_model_key(model, scenario, table, origins), trading, symbols, scenario.data.price)


def _as_then(table: Settings, written: Collection[str], defaults: dict[str, Any]) -> dict[str, Any]:
    return {key: getattr(table, key) if key in written else default for key, default in defaults.items()}


def _walk(scenario: Scenario) -> dict[str, Any]:
    return _as_then(scenario.walk, scenario.given.get("walk", ()), _WALK)


def _first_origins(panel: Panel, train: int | date) -> dict[str, int]:
    if isinstance(train, date):
        dates = panel.times.searchsorted(pd.Timestamp(train) + pd.Timedelta(days=1))
        known = {symbol: int(panel.date[rows].searchsorted(dates)) for symbol, rows in panel.spans.items()}
        enough = min(max(known.values()), 756)
        needed = {symbol: bars if bars >= 0.9 * enough else enough for symbol, bars in known.items()}
    else:
        needed = dict.fromkeys(panel.symbols, train)
    return {
        symbol: needed[symbol] - 1 for symbol, rows in panel.spans.items() if rows.stop - rows.start >= needed[symbol]
    }


def _model_key(model: ModelSettings, scenario: Scenario, table: ForecastTable, origins: dict[str, int]) -> Any:
    if isinstance(model, FileSettings):
        forecasts, first = table.forecasts[model.name], list[float]()
        given = given_rows(table, forecasts, scenario.trading.horizon)
        for symbol, origin in origins.items():
            rows = table.panel.spans[symbol]
            own = forecasts.values[rows][origin:][given[rows][origin:]].ravel()
            first += own[~np.isnan(own)][: 250 - len(first)].astype(float).round(8).tolist()
        return first
    if isinstance(model, SelectorSettings):
        return [_model_key(other, scenario, table, origins) for other in scenario.models if other.name in model.among]
    keys, written = _SETTINGS.get(model.kind, _LSTM), _written(model, scenario)
    # A key that is newer than the format is taken in too, so that nothing matches.
    values = {key: getattr(model, key, None) for key in ("kind", *keys, *(written - {"name", "kernel", "grid"}))}
    if model.kind == "lstm":  # the one preset that has changed since
        values |= _as_then(model, written, _LSTM)
    settings = {key: _fingerprint(value) for key, value in values.items()}
    return settings, _walk(scenario), scenario.seed


def _written(model: ModelSettings, scenario: Scenario) -> set[str]:
    """The keys that the user wrote in the model's table."""
    for table in scenario.given.get("models", ()):
        name = table.get("name", table["kind"])
        if model.name == name or ("grid" in table and model.name.startswith(f"{name}[")):
            return {*table, *table.get("grid", ())}
    return set()


def _fingerprint(thing: Any) -> str:
    if reference_in(thing):
        thing = load_function(thing)
    if thing is None or isinstance(thing, str | int | float):
        return repr(thing)
    if isinstance(thing, list | tuple):
        return digest([_fingerprint(item) for item in thing])
    if inspect.isfunction(thing):
        return _function_fingerprint(thing, set())
    if hasattr(thing, "count_params"):
        layers = [{**layer.get_config(), "name": None} for layer in getattr(thing, "layers", [])]
        return digest([{key: value for key, value in layer.items() if _is_plain(value)} for layer in layers])
    state = thing.get_params(deep=False) if hasattr(thing, "get_params") and not inspect.isclass(thing) else None
    state = state or getattr(thing, "keywords", None) or getattr(thing, "__dict__", {})
    settings = {key: _fingerprint(value) for key, value in state.items() if _is_plain(value) or hasattr(value, "fit")}
    steps = [_fingerprint(step) for _, step in getattr(thing, "steps", [])]
    kind = thing if inspect.isclass(thing) else getattr(thing, "func", type(thing))
    settings.pop("__module__", None)
    return digest(_code_fingerprint(kind, set()), settings, steps)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)


def _code_fingerprint(thing: Any, seen: set[int]) -> object:
    if _is_plain(thing):
        return thing
    if isinstance(thing, dict):
        return {str(key): value for key, value in thing.items() if _is_plain(value)}
    if id(thing) in seen or not (inspect.isfunction(thing) or inspect.isclass(thing) or inspect.ismodule(thing)):
        return None
    seen.add(id(thing))
    if getattr(thing, "__module__", None) != "__main__" and not _touches_users_module(thing):
        return thing.__name__
    if inspect.isfunction(thing):
        return _function_fingerprint(thing, seen)
    members = {name: member for name, member in vars(thing).items() if name == "__init__" or name[:2] != "__"}
    return {name: _code_fingerprint(member, seen) for name, member in members.items()}


def _function_fingerprint(function: types.FunctionType, seen: set[int]) -> str:
    """Its instructions and constants, and those of the user's code and settings that it refers to."""
    codes, parts = [function.__code__], []
    while codes:
        code = codes.pop()
        codes += [constant for constant in code.co_consts if inspect.iscode(constant)]
        referred = [_code_fingerprint(function.__globals__.get(name), seen) for name in code.co_names]
        parts.append((code.co_code.hex(), code.co_names, list(filter(_is_plain, code.co_consts)), referred))
    captured = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a cell that has no value yet
            captured.append(_code_fingerprint(cell.cell_contents, seen))
    return digest(parts, captured, _code_fingerprint(function.__defaults__, seen))


def _touches_users_module(thing: Any) -> bool:
    items = [thing, *getattr(thing, "__dict__", {}).values()]
    names = [item.__name__ if inspect.ismodule(item) else getattr(item, "__module__", None) for item in items]
    modules = [sys.modules.get(name) for name in names if isinstance(name, str) and name != "__main__"]
    return any(is_users_file(getattr(module, "__file__", None) or "") for module in modules)
