"""A scenario: checked settings, with one clear message for the first mistake. Light to import."""

import difflib
import itertools
import json
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import tomli_w
from pydantic import BaseModel, Field, ValidationError

from outsample.engine import limits
from outsample.engine.errors import InputError
from outsample.engine.settings import DataSettings, Settings, TradingSettings, VerdictSettings, WalkSettings
from outsample.strategies.settings import BASELINES, KINDS, ModelSettings, SelectorSettings

Table = TypeVar("Table", bound=BaseModel)
_Verdict = Literal["suspect", "edge", "skill_only", "no_edge", "inconclusive"]


class Floors(Settings):
    """What `outsample check` requires of one model, whatever was saved."""

    sharpe: float | None = None
    total_return: float | None = None
    max_drawdown: float | None = Field(None, le=0)
    r2_oos: float | None = None
    hit_rate: float | None = None
    verdict: _Verdict | None = None


class _TopLevel(Settings):
    name: str = ""
    seed: int = 0
    data: dict[str, Any] = Field(default_factory=dict)
    walk: dict[str, Any] = Field(default_factory=dict)
    trading: dict[str, Any] = Field(default_factory=dict)
    verdict: dict[str, Any] = Field(default_factory=dict)
    floors: dict[str, dict[str, Any]] = Field(default_factory=dict)
    models: list[dict[str, Any]] = Field(default_factory=lambda: [{"kind": "lstm"}])


@dataclass(frozen=True)
class Scenario:
    """Build one with `Scenario.read` or `Scenario.of`."""

    given: dict[str, Any]  # the keys as the user wrote them
    folder: Path  # what their paths are relative to
    name: str
    seed: int
    data: DataSettings
    walk: WalkSettings
    trading: TradingSettings
    verdict: VerdictSettings
    floors: dict[str, Floors]
    candidates: tuple[ModelSettings, ...]

    @classmethod
    def read(cls, path: str | Path) -> "Scenario":
        path = Path(path)
        if not path.is_file():
            raise InputError(f"{path}: no such file. `outsample init` writes a scenario to start from.")
        limits.refuse_above(path.stat().st_size, limits.SCENARIO_BYTES, f"{path}, size in bytes")
        try:
            return cls.of(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
        except tomllib.TOMLDecodeError as error:
            hint = " Write Windows paths with / or in single quotes." if "\\" in path.read_text("utf-8") else ""
            raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error
        except (UnicodeError, OSError) as error:
            raise InputError(f"{path} cannot be read as UTF-8 text: {error}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def of(cls, given: Mapping[str, Any], folder: str | Path = ".") -> "Scenario":
        """From the keys of a scenario file, as a dict."""
        folder = Path(folder)
        _checked(_TopLevel, given, "")
        top = _checked(_TopLevel, with_paths(given, lambda path: str(folder / Path(path).expanduser())), "")
        trading = _checked(TradingSettings, top.trading, "trading")
        walk = _checked(WalkSettings, {"horizon": trading.horizon} | top.walk, "walk")
        if trading.horizon > walk.horizon:
            raise InputError(f"trading.horizon ({trading.horizon}) is beyond walk.horizon ({walk.horizon}).")
        scenario = cls(
            given=dict(given),
            folder=folder,
            name=top.name,
            seed=top.seed,
            data=_checked(DataSettings, top.data, "data"),
            walk=walk,
            trading=trading,
            verdict=_checked(VerdictSettings, top.verdict, "verdict"),
            floors={name: _checked(Floors, table, f"floors.{name}") for name, table in top.floors.items()},
            candidates=_candidates(top.models),
        )
        if unknown := set(scenario.floors) - {"buy_and_hold", *(model.name for model in scenario.models)}:
            raise InputError(f"floors.{unknown.pop()} names no model of this scenario.")
        return scenario

    @property
    def models(self) -> tuple[ModelSettings, ...]:
        """The candidates, then the baselines that they do not replace."""
        taken = {model.name for model in self.candidates}
        return (
            *self.candidates,
            *(KINDS[kind].model_validate({"kind": kind}) for kind in BASELINES if kind not in taken),
        )

    def changed(self, **changes: Any) -> "Scenario":
        """A copy with other keys. Tables, such as walk={"step": 21}, are merged; anything else is replaced."""
        given = dict(self.given)
        for key, value in changes.items():
            merges = isinstance(value, Mapping) and isinstance(given.get(key), Mapping)
            given[key] = {**given[key], **value} if merges else value
        return Scenario.of(given, self.folder) if changes else self

    def with_prices(self, files: list[str]) -> "Scenario":
        """`files` are relative to the current folder."""
        return self.changed(data={"files": [str(Path(file).absolute()) for file in files], "tickers": []})

    def effective_settings(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON holds it."""
        tables = {name: dict(getattr(self, name)) for name in ("data", "walk", "trading", "verdict")}
        models = {model.name: dict(model) for model in self.candidates}
        settings = with_paths({"seed": self.seed, **tables, "models": models}, lambda path: Path(path).name)
        effective: dict[str, Any] = json.loads(json.dumps(storable(settings), default=str))
        return effective

    def text(self) -> str:
        """As TOML, with a stand-in for each Python object, and no folders of this machine."""
        return tomli_w.dumps(storable(with_paths(self.given, _without_folders)))


def _without_folders(path: str) -> str:
    return Path(path).name if Path(path).is_absolute() else path


def storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, str | int | float) or hasattr(value, "isoformat"):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def with_paths(given: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The scenario's keys with `change` applied to every path, including the file of each "file.py:function"."""

    def changed(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {inner: changed(inner, item) for inner, item in value.items()}
        if isinstance(value, list | tuple):
            return [changed(key, item) for item in value]
        if key in ("files", "path") and isinstance(value, str | Path):
            return change(str(value))
        if key in ("factory", "features", "rule") and isinstance(value, str) and ".py:" in value:
            file, _, function = value.rpartition(":")
            return f"{change(file)}:{function}"
        return value

    return {key: changed(key, value) for key, value in given.items()}


def _checked(kind: type[Table], given: Mapping[str, Any], where: str) -> Table:
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        errors = failure.errors()
        error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
        key = str(error["loc"][0]) if error["loc"] else ""
        place = ".".join(filter(None, [where, key]))
        if error["type"] == "extra_forbidden":
            raise InputError(f"unknown key {place}.{_suggestion(key, list(kind.model_fields))}") from failure
        if error["type"] == "missing":
            raise InputError(f"{place} is missing.") from failure
        reasons = dict.fromkeys(
            other["msg"].removeprefix("Value error, ").replace("Input should be", "expected").replace("Tuple", "list")
            for other in errors
            if other["loc"][:1] == error["loc"][:1] and (other is error or other["type"] != "too_short")
        )
        value = f" is {str(given[key])[:60]!r}" if key in given else ""
        raise InputError(f"{place}{value}: {', or '.join(reasons)}.") from failure


def _suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {close[0]}?" if close else f" Known: {', '.join(known)}."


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


def _candidates(tables: list[dict[str, Any]]) -> tuple[ModelSettings, ...]:
    models: dict[str, ModelSettings] = {}
    for number, table in enumerate(tables, 1):
        where, kind = f"models[{number}]", table.get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            problem = "is missing" if kind is None else f"{kind!r} is unknown"
            raise InputError(f"{where}.kind {problem}.{_suggestion(str(kind), list(KINDS))}")
        for point in _grid(table, where):
            model = _checked(KINDS[kind], point, where)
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
