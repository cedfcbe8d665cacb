"""The defaults that depend on how many symbols there are. Each gives way to any key that the user has set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from outsample.engine.settings.base import OUTSIDE_SERIES, RANKING_TARGETS
from outsample.strategies.settings.base import ModelSettings
from outsample.strategies.settings.networks import PANEL_PRESET

LARGE_PANEL = 50
LEAST_SYMBOLS_RANKED = 10
_POOLED_STEP = 252


@dataclass(frozen=True)
class MarketSize:
    symbols: int = 1
    scored_symbols: int = 0  # the most that any supplied score covers

    def model_defaults(self, given: dict[str, Any], has_series: bool) -> dict[str, Any]:
        if not self._pools(given):
            return {}
        if has_series:
            return PANEL_PRESET | {"features": (*PANEL_PRESET.get("features", ("return",)), OUTSIDE_SERIES)}
        return PANEL_PRESET

    def walk_defaults(self, models: Iterable[ModelSettings]) -> dict[str, Any]:
        return {"step": _POOLED_STEP} if any(self._pools(dict(model)) for model in models) else {}

    def trading_defaults(self, models: Iterable[ModelSettings], trading: Mapping[str, Any]) -> dict[str, Any]:
        """What only orders symbols is traded as a ranking."""
        given = [dict(model) for model in models]
        learns_to_rank = any(model.get("target") in RANKING_TARGETS for model in given)
        compared = self.symbols if any(model["kind"] == "reversal" for model in given) else self.scored_symbols
        ranks = (learns_to_rank and self.symbols > 1) or compared >= LEAST_SYMBOLS_RANKED
        return {"rule": "rank"} if ranks or trading.get("top") or trading.get("buffer") else {}

    def _pools(self, model: dict[str, Any]) -> bool:
        return self.symbols >= LARGE_PANEL and model["kind"] == "lstm" and model.get("pooled") is not False
