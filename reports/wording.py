"""Numbers and verdicts as people read them, alike in pages and in the terminal."""

from collections.abc import Callable
from typing import Any

UNDEFINED = "\N{EN DASH}"
# In the order in which they matter to a reader.
VERDICTS = {
    "suspect": "Suspect",
    "edge": "Edge",
    "skill_only": "Skill only",
    "inconclusive": "Inconclusive",
    "no_edge": "No edge",
}
FILLS = {
    "next_open": "at the next open",
    "next_close": "at the next close",
    "same_close": "at the same close",
    "mixed": "at the next open, or the next close where opens are not real",
}
UNCHECKED = "These forecasts come from a file, and were not checked for lookahead."


def _missing(value: float | None) -> bool:
    return value is None or value != value


def number(value: float | None, digits: int = 2) -> str:
    if value is None or _missing(value):
        return UNDEFINED
    return f"{value:.2g}" if abs(value) >= 1e12 else f"{value:z,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    if value is None or _missing(value):
        return UNDEFINED
    return number(100 * value, 0 if abs(value) >= 10 else digits) + "%"


def fine_percent(value: float | None) -> str:
    return percent(value, 2)


def whole(value: float | None) -> str:
    return number(value, 0)


def price(value: float | None) -> str:
    return f"{value:#.4g}" if value and abs(value) < 10 else number(value)


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value, 3)


# Heading, the part of a model's results, its key there, and its format.
Column = tuple[str, str, str, Callable[[Any], str]]
COLUMNS: dict[str, Column] = {
    column[2]: column
    for column in (
        ("Total return", "trading", "total_return", percent),
        ("PnL", "trading", "pnl", whole),
        ("CAGR", "trading", "cagr", percent),
        ("Volatility", "trading", "volatility", percent),
        ("Sharpe", "trading", "sharpe", number),
        ("Sortino", "trading", "sortino", number),
        ("Calmar", "trading", "calmar", number),
        ("Max drawdown", "trading", "max_drawdown", fine_percent),
        ("Trough", "trading", "max_drawdown_date", lambda day: day or UNDEFINED),
        ("Beta", "trading", "beta", number),
        ("Exposure", "trading", "exposure", lambda share: percent(share, 0)),
        ("Turnover a year", "trading", "turnover", lambda times: number(times, 1)),
        ("Round trips", "trading", "round_trips", whole),
        ("Costs paid", "trading", "costs_paid", whole),
        ("R²", "forecast", "r2_oos", fine_percent),
        ("Hit rate", "forecast", "hit_rate", percent),
        ("RMSE", "forecast", "rmse", price),
        ("MAE", "forecast", "mae", price),
        ("Interval coverage", "forecast", "interval_coverage", percent),
    )
}


def figure(model: dict[str, Any], key: str) -> str:
    _, part, _, written = COLUMNS[key]
    return written(model[part].get(key))


def ranked_candidates(summary: dict[str, Any]) -> list[str]:
    """By verdict, then as listed. Never by profit, which would put the luckiest first."""
    judged = {name: model["verdict"] for name, model in summary["models"].items() if model["verdict"]}
    return sorted(judged, key=lambda name: list(VERDICTS).index(judged[name]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def trials_sentence(summary: dict[str, Any]) -> str:
    search = summary["search"]
    earlier = f", {search['earlier_trials']:,} of them from earlier runs" if search["earlier_trials"] else ""
    return f"Allows for {counted(search['trials'], 'trial')}{earlier}."
