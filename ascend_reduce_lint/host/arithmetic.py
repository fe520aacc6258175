"""Python's own arithmetic, which host code and constexprs share."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

_MAX_MAGNITUDE = 2**128
Fold = Callable[..., Any]


def _limited(function: Fold) -> Fold:
    return lambda base, exponent: function(base, exponent) if abs(exponent) <= 128 else None


SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is"},
    **{ast.IsNot: "is not", ast.And: "and", ast.Or: "or", ast.USub: "neg", ast.Not: "not", ast.Invert: "~"},
}
PYTHON: dict[str, Fold] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "**": _limited(operator.pow), "<<": _limited(operator.lshift), ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "neg": operator.neg, "not": operator.not_},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq},
    **{"!=": operator.ne, "is": operator.eq, "is not": operator.ne, "minimum": min, "maximum": max, "abs": abs},
    **{"and": lambda a, b: a and b, "or": lambda a, b: a or b, "cdiv": lambda a, b: -(-a // b)},
    "next_power_of_2": lambda number: 1 << max(number - 1, 0).bit_length(),
}


def compute(fold: Fold | None, *numbers: Any) -> Any:
    """The number that a function gives, or None where it gives none."""
    try:
        result = fold(*numbers) if fold else None
    except (ArithmeticError, TypeError, ValueError, AttributeError):
        return None
    too_large = isinstance(result, int) and abs(result) > _MAX_MAGNITUDE
    return result if isinstance(result, int | float) and not too_large else None
