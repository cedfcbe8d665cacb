"""Which settings the user changed between two results. A default that a release added or changed is not one."""

from collections.abc import Iterator
from typing import Any, get_type_hints

from pydantic import BaseModel

from outsample.engine.results.comparison import changed_values
from outsample.scenario.keys import storable
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.kinds import KINDS


def changed_settings(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """From two summaries, of any releases and in either order."""
    old, new = before["settings"], after["settings"]
    shared = [name for name in old["models"] if name in new["models"]]
    changes = [f"model {name} removed" for name in old["models"] if name not in shared]
    changes += [f"model {name} added" for name in new["models"] if name not in shared]
    changes += changed_values(*(dict(_with_defaults(side, shared)) for side in (old, new))).values()
    return [f"Settings changed: {'; '.join(changes)}."] if changes else []


def _with_defaults(settings: dict[str, Any], models: list[str]) -> Iterator[tuple[str, Any]]:
    """Each table, with today's default for any setting that it lacks."""
    tables = get_type_hints(Scenario)
    for key, value in settings.items():
        if key != "models":
            yield key, _defaults(tables[key]) | value if isinstance(value, dict) and key in tables else value
    for name in models:
        model = settings["models"][name]
        kind = KINDS[model["kind"]]
        yield f"models.{name}", _defaults(kind) | storable(kind.preset(model["kind"])) | model


def _defaults(table: type[BaseModel]) -> dict[str, Any]:
    fields = {key: field for key, field in table.model_fields.items() if not field.is_required()}
    defaults: dict[str, Any] = storable(
        {key: one.get_default(call_default_factory=True) for key, one in fields.items()}
    )
    return defaults
