"""A feature written as a formula, such as "rank(return_5)" or "log(d12 / close)". It cannot reach a later bar."""

import ast
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.dataset import cross_section
from outsample.engine.dataset.indicators import known_names, named_values
from outsample.engine.dataset.peers import peers
from outsample.engine.panel.panel import Panel

_LONGEST = 500
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_OF_A_VALUE: dict[str, Callable[..., Any]] = {"log": np.log, "sqrt": np.sqrt, "abs": np.abs, "sign": np.sign}
_OF_A_DATE = {
    "rank": cross_section.rank,
    "zscore": cross_section.zscore,
    "relative": cross_section.relative,
    "peers": peers,
}
_OF_THE_PAST: dict[str, Callable[[pd.Series, int], pd.Series]] = {
    "lag": lambda values, bars: values.shift(bars),
    "mean": lambda values, bars: values.rolling(bars).mean(),
    "std": lambda values, bars: values.rolling(bars).std(),
}
# Names may be Python's keywords, as `return` is, or stand in backticks.
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*)")


def formula_values(formula: str, panel: Panel, price: str) -> Array:
    """[R] the formula at every bar. A name alone is the simplest formula."""
    if (values := named_values(formula, panel, price)) is not None:
        return values
    names: list[str] = []

    def numbered(match: re.Match[str]) -> str:
        names.append(match[1] or match[2])
        return f"_{len(names) - 1}"

    def fault(problem: str) -> InputError:
        return InputError(f"Feature {formula[:100]!r} {problem}.")

    def value(node: ast.expr) -> Array:
        match node:
            case ast.Constant(int() | float() as number):
                return np.full(len(panel), float(number))
            case ast.Name(key):
                if (found := named_values(name := names[int(key[1:])], panel, price)) is None:
                    subject = "is no column" if name == formula else f"names {name!r}, which is no column"
                    raise fault(f"{subject} of numbers. Use: {', '.join(known_names(panel)[:40])}")
                return found
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return np.asarray(_OPERATORS[type(operator)](value(left), value(right)))
            case ast.Call(ast.Name(key), arguments, []):
                return call(names[int(key[1:])], arguments)
        raise fault("may hold only names, numbers, + - * / ** and functions")

    def call(name: str, arguments: list[ast.expr]) -> Array:
        match arguments:
            case [argument] if name in _OF_A_VALUE:
                return np.asarray(_OF_A_VALUE[name](value(argument)))
            case [argument] if name in _OF_A_DATE:
                if len(panel.symbols) < 2:
                    raise fault("compares symbols, so it needs at least two")
                return panel.long(_OF_A_DATE[name](panel.wide(finite(value(argument))), panel.member))
            case [argument, ast.Constant(int() as bars)] if name in _OF_THE_PAST and 0 < bars < 10**6:
                return panel.by_symbol(lambda own: _OF_THE_PAST[name](pd.Series(own), bars), value(argument))
        known = [*(f"{one}(x)" for one in (*_OF_A_VALUE, *_OF_A_DATE)), *(f"{one}(x, bars)" for one in _OF_THE_PAST)]
        raise fault(f"cannot call {name} like that. Use {', '.join(known)}, with bars above 0")

    if len(formula) > _LONGEST:
        raise fault(f"is past the limit of {_LONGEST} characters")
    try:
        tree = ast.parse(_NAME.sub(numbered, formula.strip()), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise fault(f"is no column of numbers and no formula. Use: {', '.join(known_names(panel)[:40])}") from error
    with np.errstate(all="ignore"):
        return value(tree.body)


def names_in(formula: str) -> set[str]:
    return {formula, *(quoted or bare for quoted, bare in _NAME.findall(formula))}


def compares_symbols(formula: str, panel: Panel) -> bool:
    """Whether its level says something of one symbol against another."""
    by_symbol = (name for name, values in panel.series.items() if values.ndim == 2)
    return not names_in(formula).isdisjoint({*_OF_A_DATE, *by_symbol})


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)
