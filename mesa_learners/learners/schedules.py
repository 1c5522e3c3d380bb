"""Settings that follow a formula, such as "1/visits" or "exp(-4e-6*t)"."""

import ast
import functools
import math
from collections.abc import Callable
from typing import Any

_FUNCTIONS = {"exp": math.exp, "log": math.log, "sqrt": math.sqrt, "min": min, "max": max}
_VARIABLES = ("t", "visits")
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub, ast.UAdd)
_MAX_LENGTH = 200


@functools.cache
def formula(text: str) -> Callable[[Any, float, float], float]:
    """Return a schedule as a function of a learner, `t` and `visits`.

    `t` is the number of the learner's step, from 1. `visits` counts the times that the state
    has been met (for exploration) or the action taken in it (for anything else), this one too.
    """
    try:
        tree = ast.parse(f"lambda learner, t, visits: ({text.replace('^', '**')})", mode="eval")
        is_formula = len(text) <= _MAX_LENGTH and _is_arithmetic(tree.body.body)  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, AttributeError, OverflowError, RecursionError, MemoryError):
        is_formula = False
    if not is_formula:
        raise ValueError(
            f"should be a number, or a formula in t and visits with + - * / ** and "
            f'{", ".join(_FUNCTIONS)}, such as "1/visits"; got {text!r}'
        )
    # Only numbers, the two variables and the functions above can be in the tree.
    return eval(compile(tree, "<schedule>", "eval"), dict(_FUNCTIONS))  # type: ignore[no-any-return]


def _is_arithmetic(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=int() | float() as number):
            node.value = float(number)  # Powers of whole numbers could fill the memory.
            return True
        case ast.Name(id=name):
            return name in _VARIABLES
        case ast.BinOp(left, operator, right):
            return isinstance(operator, _OPERATORS) and all(map(_is_arithmetic, (left, right)))
        case ast.UnaryOp(operator, operand):
            return isinstance(operator, _OPERATORS) and _is_arithmetic(operand)
        case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
            fits = len(arguments) >= 2 if name in ("min", "max") else len(arguments) == 1
            return fits and all(map(_is_arithmetic, arguments))
    return False


def value_at(text: str, t: float = 1, visits: float = 1) -> float:
    """Return a schedule's value, or NaN where it has none."""
    function = formula(text)
    try:
        return float(function(None, float(t), float(visits)))
    except (ArithmeticError, ValueError, TypeError):
        return math.nan


def counts_visits(text: str) -> bool:
    """Say whether a schedule needs a table of visits."""
    return "visits" in text
