"""Numbers and verdicts as people read them, alike in pages and in the terminal."""

import re
from os.path import commonprefix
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
_SHORT_NAME = 32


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


def score(value: float | None) -> str:
    return UNDEFINED if _missing(value) else f"{value:,.4g}"


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value, 3)


def money(value: float | None) -> str:
    """A size of capital, such as "2.5 million"."""
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if value is not None and abs(value) >= size:
            return f"{value / size:,.3g} {word}"
    return whole(value)


def shares(count: float) -> str:
    return score(count) if 0 < abs(count) < 1 else number(count).removesuffix(".00")


def moment(label: str | None) -> str:
    """A date, or a date and a time, from results.json."""
    return label.replace("T", " ").removesuffix(":00") if label else UNDEFINED


def short_name(name: str) -> str:
    """For where there is little room. A point of a grid keeps its values, which tell it from the others."""
    if len(name) > _SHORT_NAME:
        name = re.sub(r"(?<=[\[ ])[\w.]+=", "", name)
    return name if len(name) <= _SHORT_NAME else f"{name[:10]}\N{HORIZONTAL ELLIPSIS}{name[11 - _SHORT_NAME :]}"


def short_names(names: list[str]) -> list[str]:
    """As short as they can be while no two are alike."""
    shared = max(len(commonprefix(names)) - 4, 0)  # noqa: RUF071 (these are not paths)
    for short in (
        [short_name(name) for name in names],
        [short_name(f"\N{HORIZONTAL ELLIPSIS}{name[shared:]}") for name in names],
    ):
        if len(set(short)) == len(names):
            return short
    return names


def unchecked(model: dict[str, Any]) -> str:
    """Why a model's forecasts were not checked for lookahead, or nothing if they were."""
    if model["lookahead_checked"]:
        return ""
    return str(model.get("unchecked_because") or "These forecasts were not checked for lookahead.")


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
