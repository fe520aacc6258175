"""The scalar arithmetic that decides trip counts, masks and addresses. None is a value that only a run gives."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ascend_reduce_lint.toolchain.listing import Instruction


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _ceiling(left: int, right: int) -> int:
    return -(-left // right)


_INTEGER: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "floordivsi": operator.floordiv,
    "shli": lambda left, right: left << right % 64,
    **dict.fromkeys(("shrsi", "shrui"), lambda left, right: left >> right % 64),
    **dict.fromkeys(("divsi", "divui"), _quotient),
    **dict.fromkeys(("remsi", "remui"), lambda left, right: left - right * _quotient(left, right)),
    **dict.fromkeys(("ceildivsi", "ceildivui"), _ceiling),
    **dict.fromkeys(("maxsi", "maxui"), max),
    **dict.fromkeys(("minsi", "minui"), min),
    **dict.fromkeys(("index_cast", "index_castui", "extsi", "extui", "trunci", "fptosi", "sitofp"), int),
}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)  # signed, then unsigned
_FIRST_UNSIGNED = 6
_NAN_TESTS = {"1": 1, "6": 0, "7": 1, "8": 1, "13": 0, "14": 0}  # by predicate, of a number against itself
_AFFINE = re.compile(r"affine_map<([(\[\]), \w]*?) -> \(([-+*(), \w]+)\)>")


def _constant(text: str) -> float | None:
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d+\.\d*e[-+]\d+", text) else {"true": 1, "false": 0}.get(text)


class _Divisor(int):
    """Spells `ceildiv` as Python's `@`, which binds as tightly."""

    def __rmatmul__(self, left: int) -> int:
        return _ceiling(left, self)


def _affine(instruction: Instruction) -> Callable[..., int] | None:
    match = _AFFINE.search(instruction.text)
    if not match:
        return None
    names = ", ".join(re.findall(r"\w+", match[1]))
    body = re.sub(r"ceildiv (\w+)", r"@ by(\1)", match[2]).replace("floordiv", "//").replace("mod", "%")
    pick = "max" if instruction.name == "affine.max" else "min"
    # The pattern admits only the compiler's numbered names, numbers and operators.
    function: Callable[..., int] = eval(f"lambda {names}: {pick}([{body}])", {"by": _Divisor})
    return function


def _compare(predicate: int) -> Callable[[int, int], int]:
    if predicate < _FIRST_UNSIGNED:
        return _PREDICATES[predicate]
    return lambda left, right: _PREDICATES[predicate](left % 2**64, right % 2**64)


def _known_only(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        try:
            return None if None in values else function(*values)
        except ZeroDivisionError:
            return None

    return apply


def _select(condition: int | None, chosen: Any, other: Any) -> Any:
    if condition is None:
        return chosen if chosen == other or isinstance(chosen, tuple) else None  # either buffer costs the same
    return chosen if condition else other


@lru_cache(maxsize=8192)
def function_of(instruction: Instruction) -> Callable[..., Any] | None:
    """From operands to result, or None if it is no scalar arithmetic."""
    dialect, _, name = instruction.name.partition(".")
    if dialect == "affine":
        function = _affine(instruction)
        return function and _known_only(function)
    if dialect not in ("arith", "math"):
        return None
    if name == "constant":
        value = _constant(instruction.word("value"))
        return lambda: value
    if name == "select":
        return _select
    if name == "cmpi":
        return _known_only(_compare(int(instruction.word("predicate"))))
    if name == "cmpf" and len(set(instruction.operands)) == 1:
        return lambda *_: _NAN_TESTS.get(instruction.word("predicate"))
    if name in _INTEGER and instruction.result_type == "i1":
        return _known_only(lambda *values: _INTEGER[name](*values) & 1)
    if name in _INTEGER:
        return _known_only(_INTEGER[name])
    return lambda *_: [None] * len(instruction.results)
