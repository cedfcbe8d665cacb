"""What stored results must hold, so that a lost section is told from one that a later release added."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest, read_stored
from outsample.engine.results.findings import RESULTS_FORMAT

# An outline is a type, or a dict of outlines by key, where "*" stands for each of at least one key.
_NUMBER = int | float


def _keys(names: str, outline: Any = object) -> dict[str, Any]:
    return dict.fromkeys(names.split(), outline)


_RESULTS = {
    **_keys("name interval first_origin last_bar fill", str),
    **_keys("symbols notes", list),
    **_keys("format bars bars_per_year", _NUMBER),
    **_keys("prices code machine", {"*": str}),
    "versions": {"outsample": str},
    "search": {**_keys("trials earlier_trials", int), "overfitting_probability": object},
    "models": {
        "*": {
            **_keys("verdict reason kind"),
            "forecast": dict,
            "candidate": bool,
            "trading": {"sharpe": _NUMBER | None, "ruin_date": object},
        }
    },
    "settings": {
        "seed": int,
        **_keys("data walk verdict", {"*": object}),
        "trading": {"horizon": int},
        "models": dict,
    },
}
_EXPECTED = {"results": _RESULTS, "earlier_sharpes": list, "bands": dict, "positions": {"*": str}, "bar_marks": dict}
_SINCE_FORMAT_2 = {"files": {"*": str}, "outline": str, "seed_noise": dict, **_keys("scores scenario_keys", list)}

# Format 1 kept no digest of its own outline, so here is every figure that it held.
_ACCURACY = _keys("rmse mae r2_oos hit_rate r2_against_mean interval_coverage forecasts")
_HEADLINE, _TEST = _keys("total_return sharpe"), _keys("statistic p_value")
_PORTFOLIO_1 = {
    "forecast": _keys("rmse mae r2_oos hit_rate"),
    "by_horizon": dict,
    "by_year": {"*": _HEADLINE},
    "trading": {
        **_keys("total_return pnl cagr volatility sortino calmar beta max_drawdown max_drawdown_date exposure"),
        **_keys("turnover orders round_trips costs_paid interest_earned capped_orders largest_shortfall"),
        "drawdowns": list,
        "costs": _keys("fees slippage borrow"),
    },
}
_MODEL_1 = _PORTFOLIO_1 | {"lookahead_checked": bool, "forecast": _ACCURACY, "by_horizon": {"*": _ACCURACY}}
_CANDIDATE_1 = _MODEL_1 | {
    **_keys("decided_by detectable_information_ratio years_needed"),
    "by_seed": list,
    "by_symbol": {"*": _keys("r2_oos exposure")},
    "evidence": {
        "forecast": {
            **_keys("horizon independent_forecasts r2_oos r2_against_mean information_coefficient p_value"),
            **_keys("repeats_last_price share_before_fill p_value_after_search"),
            **_keys("diebold_mariano clark_west pesaran_timmermann", _TEST),
            "slope": _keys("estimate statistic p_value"),
            "price_correlation": _keys("with_last_price with_outcome"),
        },
        "trading": {
            **_keys("alpha beta is_passive alpha_interval information_ratio information_ratio_interval p_value"),
            **_keys("probabilistic_sharpe deflated_sharpe minimum_track_record_years break_even_cost_bps"),
            **_keys("alpha_break_even_cost_bps timing_rank p_value_after_search"),
            "by_cost": _keys("cost_bps total_return", list),
            "without_best_days": _HEADLINE,
            "by_fill": {"*": _HEADLINE},
        },
        "leak": _keys("after_fill close_to_close"),
    },
}


def read_results(path: Path) -> dict[str, Any]:
    """A results.json of any release up to this one."""
    results = read_stored(path, RESULTS_FORMAT)
    _refuse(path, _faults(results, _RESULTS))
    _refuse(path, _candidates_faults(results))
    return results


def read_expected(path: Path, newest_format: int) -> dict[str, Any]:
    """An expected.json of any release up to this one."""
    if not path.exists():
        raise InputError(f"{path} is missing. Restore it.")
    expected = read_stored(path, newest_format)
    _refuse(path, _faults(expected, _EXPECTED | (_SINCE_FORMAT_2 if expected["format"] > 1 else {})))
    _refuse(path, _candidates_faults(expected["results"]))
    if expected["format"] == 1:
        _refuse(path, _format_1_faults(expected))
    elif expected["outline"] != outline_digest(expected):
        _refuse(path, iter(["a part of it has been removed or added"]))
    if not all(isinstance(one, _NUMBER | None) for one in expected["earlier_sharpes"]):
        _refuse(path, iter(["earlier_sharpes is not a list of numbers"]))
    return expected


def outline_digest(expected: dict[str, Any]) -> str:
    """A name for which keys it has, whatever their values. Settings are left out, since they have their own rules."""

    def keys(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: keys(item) for key, item in value.items()}
        return [*map(keys, value)] if isinstance(value, list) else None

    return digest(keys(expected | {"outline": None, "results": expected["results"] | {"settings": None}}))


def _candidates_faults(results: dict[str, Any]) -> Iterator[str]:
    candidates = [name for name, model in results["models"].items() if model["candidate"]]
    yield from _faults(results["settings"]["models"], {name: {"kind": str} for name in candidates}, "settings.models")
    yield from _faults(
        results["models"], dict.fromkeys([*results["settings"]["models"], "buy_and_hold"], dict), "models"
    )


def _format_1_faults(expected: dict[str, Any]) -> Iterator[str]:
    results = expected["results"]
    forecasters = [*results["settings"]["models"], "last_value", "drift", "momentum", "moving_average", "ridge"]
    models = {name: _CANDIDATE_1 if name in results["settings"]["models"] else _MODEL_1 for name in forecasters}
    networks = [name for name, model in results["settings"]["models"].items() if model["kind"].endswith("lstm")]
    outline = {
        "results": {
            "models": models | {"buy_and_hold": _PORTFOLIO_1},
            "prices": dict.fromkeys(expected["bar_marks"], str),
        },
        "positions": dict.fromkeys(forecasters, str),
        "bar_marks": dict.fromkeys(results["prices"], str),
        "bands": dict.fromkeys([*networks, *expected["bands"]], _NUMBER),
    }
    yield from _faults(expected, outline)
    if len(expected["earlier_sharpes"]) != results["search"]["earlier_trials"]:
        yield "earlier_sharpes has lost entries"


def _faults(value: Any, outline: Any, path: str = "") -> Iterator[str]:
    if not isinstance(value, dict if isinstance(outline, dict) else outline):
        yield f"{path} holds the wrong kind of value"
    elif isinstance(outline, dict):
        if "*" in outline and not value:
            yield f"{path} is empty"
        for key, inner in (dict.fromkeys(value, outline["*"]) if "*" in outline else outline).items():
            place = f"{path}.{key}" if path else key
            yield from _faults(value[key], inner, place) if key in value else [f"it has no {place}"]


def _refuse(path: Path, faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise InputError(f"{path} is damaged: {fault}. Restore it.")
