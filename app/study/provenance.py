"""What a result says about the scenario and the code that made it."""

from pathlib import Path

from outsample.engine.base.files import digest
from outsample.engine.results.findings import Provenance
from outsample.engine.walk.walk import Walked
from outsample.scenario.keys import with_paths
from outsample.scenario.scenario import Scenario
from outsample.strategies.catalogue import model_code_digest
from outsample.strategies.settings.base import SelectorSettings
from outsample.strategies.settings.supplied import FileSettings

_SUPPLIED = "These forecasts were made elsewhere, and were not checked for lookahead."
_MOST_SYMBOLS_NAMED = 4


def provenance_of(scenario: Scenario, symbols: list[str], walked: Walked) -> Provenance:
    settings = scenario.effective_settings()
    for name, target in walked.targets.items():
        settings["models"][name]["target"] = target
    by_symbols = ", ".join(symbols) if len(symbols) <= _MOST_SYMBOLS_NAMED else f"{len(symbols):,} symbols"
    return Provenance(
        name=scenario.name or by_symbols,
        scenario_text=scenario.text(),
        settings=settings,
        code={"outsample": model_code_digest()} | _users_code(scenario),
        kinds={model.name: model.kind for model in scenario.models},
        unchecked=unchecked_models(scenario, walked.unchecked),
    )


def unchecked_models(scenario: Scenario, from_the_walk: dict[str, str]) -> dict[str, str]:
    """Why each cannot be vouched for. A selector is as doubtful as any model that it may follow."""
    reasons = from_the_walk | {model.name: _SUPPLIED for model in scenario.models if isinstance(model, FileSettings)}
    for model in scenario.models:
        if isinstance(model, SelectorSettings) and (doubtful := [name for name in model.among if name in reasons]):
            reasons[model.name] = f"It may follow {doubtful[0]}, which was not checked for lookahead."
    return reasons


def _users_code(scenario: Scenario) -> dict[str, str]:
    """A digest of each Python file that the scenario names."""
    digests = {}

    def note(name: str) -> str:
        if (path := scenario.folder / Path(name).expanduser()).suffix == ".py":
            digests[path.name] = digest(path.read_bytes().splitlines())
        return name

    with_paths(scenario.given, note)
    return digests
