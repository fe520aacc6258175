"""The values to try for the constexprs that choose between pieces of code."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import Any

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import SELECTIONS, Literal, Param, Value, origin
from ascend_reduce_lint.verify.problems import Cause, NotCheckable
from ascend_reduce_lint.verify.signatures import integer_values, uses

_MAX_COMBINATIONS = 16
_FRACTION = 0.5


def _tests_truth(value: Value, user: Value) -> bool:
    return user.op in (ops.TEST, ops.NOT, ops.AND, ops.OR) or (user.op in SELECTIONS and user.args[0] is value)


def choices_for(param: Param, trace: Trace) -> list[Any]:
    """None of them for a length or a stride."""
    found = list(uses(param))
    compared: list[Any] = []
    for value, user in found:
        if user.op in (ops.CAST, ops.FULL, ops.ZEROS) and user.args[-1] is value:
            return [{"dtype": "fp32"}]
        if user.op in (ops.ATTRIBUTE, ops.ITEM, ops.UNKNOWN) and _is_opened(value, user):
            raise NotCheckable(Cause.UNKNOWN_ARGUMENT, f"cannot infer a value for `{param.name}`")
        if user.op in ops.COMPARISONS:
            other = origin(user.args[user.args[0] is value])
            compared.append(other.constant if type(other) is Literal else number(other))
    rest = [user for value, user in found if not _tests_truth(value, user)]
    if found and not rest:
        return [True, False]
    options = list(dict.fromkeys(option for option in compared if option is not None))
    if options and all(isinstance(option, str) for option in options):
        return [*options, ""]
    options = [option for option in options if not isinstance(option, str)]
    computing = [user for user in rest if user.op not in ops.COMPARISONS]
    if options and not computing and None not in compared:
        ordered = any(user.op not in (ops.EQ, ops.NE) for user in rest)
        return [*options, max(options) + 1, *[min(options) - 1] * (ordered and min(options) > 1)]
    scales = computing and all(user.dtype.is_float and user.op is not ops.DIV for user in computing)  # an epsilon
    switches = options and param not in integer_values(trace)  # a weight that 0 turns off
    return [_FRACTION, *options] if scales or switches else []


def _is_opened(value: Value, user: Value) -> bool:
    """Whether the kernel takes a member or an item of it, or calls it."""
    callee = getattr(user.node, "func", None)
    called = getattr(getattr(callee, "value", callee), "id", None) == getattr(value, "name", "")
    return user.args[0] is value and (called or callee is None)


def combinations(choices: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every one. Where there are too many: all first values, all last, and each one change from either."""
    if prod(map(len, choices.values())) <= _MAX_COMBINATIONS:
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    found: list[dict[str, Any]] = []
    for end in (0, -1):
        base = {name: options[end] for name, options in choices.items()}
        found += [base | {name: option} for name, options in choices.items() for option in options]
    return [flags for place, flags in enumerate(found) if flags not in found[:place]]
