"""Which settings the user changed between two results. A default that a release added or changed is not one."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel

from outsample.engine.results.comparison import changed_values
from outsample.scenario.keys import storable
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.kinds import KINDS

# By release and kind of model, where today's preset is another.
_FORMER_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "0.1.0": {
        "lstm": {
            "units": [8],
            "lookback": 16,
            "target": "scaled_return",
            "seeds": 3,
            "loss_on": "every_bar",
            "epochs": 200,
            "batch_size": 32,
            "learning_rate": 0.03,
            "patience": 20,
            "weight_decay": 0.5,
        },
    },
}


class SettingChanges(NamedTuple):
    """A sentence each, or none."""

    by_the_user: list[str]
    by_a_release: list[str]


class _Table(NamedTuple):
    prefix: str
    name: str  # the table's, or the model's kind
    before: dict[str, Any]
    after: dict[str, Any]
    defaults: dict[str, Any]
    preset: dict[str, Any]  # what a kind of model puts in place of them


def changed_settings(before: dict[str, Any], after: dict[str, Any], scenario: Scenario | None = None) -> SettingChanges:
    """From two summaries of any releases. The `scenario` behind `after`, if at hand, tells which keys the user set."""
    old, new = before["settings"], after["settings"]
    users = [f"model {name} removed" for name in old["models"] if name not in new["models"]]
    users += [f"model {name} added" for name in new["models"] if name not in old["models"]]
    users += changed_values({"seed": old["seed"]}, {"seed": new["seed"]}).values()
    release, ours = before["versions"]["outsample"], list[str]()
    for table in _tables(old, new):
        present = table.defaults | table.preset
        former = table.defaults | _FORMER_PRESETS.get(release, {}).get(table.name, table.preset)
        was, now = former | table.before, present | table.after
        for key in was | now:
            is_set = now.get(key) != present.get(key) if scenario is None else key in _keys_set(scenario, table)
            is_ours = release != after["versions"]["outsample"] and was.get(key) == former.get(key) and not is_set
            changes = changed_values(
                *({f"{table.prefix}.{key}": side[key]} if key in side else {} for side in (was, now))
            )
            (ours if is_ours else users).extend(changes.values())
    return SettingChanges(_sentence("Settings changed", users), _sentence("Defaults changed", ours))


def _sentence(heading: str, changes: list[str]) -> list[str]:
    return [f"{heading}: {'; '.join(changes)}."] if changes else []


def _tables(old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Table]:
    for name, kind in get_type_hints(Scenario).items():
        if name in old | new and isinstance(kind, type) and issubclass(kind, BaseModel):
            yield _Table(name, name, old.get(name, {}), new.get(name, {}), _defaults(kind), {})
    for name in [name for name in old["models"] if name in new["models"]]:
        kind = new["models"][name]["kind"]
        defaults, preset = (_defaults(KINDS[kind]), storable(KINDS[kind].preset(kind))) if kind in KINDS else ({}, {})
        yield _Table(f"models.{name}", kind, old["models"][name], new["models"][name], defaults, preset)


def _defaults(table: type[BaseModel]) -> dict[str, Any]:
    fields = {key: field for key, field in table.model_fields.items() if not field.is_required()}
    defaults: dict[str, Any] = storable(
        {key: one.get_default(call_default_factory=True) for key, one in fields.items()}
    )
    return defaults


def _keys_set(scenario: Scenario, table: _Table) -> Collection[str]:
    if table.prefix == table.name:
        return list(scenario.given.get(table.name, ()))
    models = [model for model in scenario.given.get("models", ()) if model["kind"] == table.name]
    return [key for model in models for key in (*model, *model.get("grid", ()))]
