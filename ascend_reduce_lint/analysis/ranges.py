"""What can be proved of a value's range."""

from __future__ import annotations

import math

from ascend_reduce_lint.analysis.slices import Treatment
from ascend_reduce_lint.analysis.updates import update_of
from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.symbolic import fill_of, same
from ascend_reduce_lint.ir.values import SELECTIONS, Carried, Extremum, Nan, Value, is_absent, origin

_MAX_DEPTH = 8


def is_number(param: Value) -> bool:
    """Whether the kernel does to it what cannot be done to a pointer."""
    return any(
        user.op in (ops.MUL, ops.DIV, ops.FLOOR_DIV, ops.MOD, ops.CDIV, ops.INDEX) for user in param.users
    ) or any(
        user.op in ops.MIRRORED and any(dtypes.POINTER not in arg.dtype.options for arg in user.args)
        for user in param.users
    )


def never_nan(value: Value, depth: int = 0) -> bool:
    value, depth = origin(value), depth + 1
    if (fill := fill_of(value)) is not None or value.dtype.is_int or is_absent(value) or depth > _MAX_DEPTH:
        return value.dtype.is_int or is_absent(value) or (fill is not None and fill == fill)
    if type(value) is Extremum:
        return (any if value.nan is Nan.SKIPS else all)(never_nan(arg, depth) for arg in value.args)
    if type(value) is Carried:
        update = update_of(value)
        skips = update and update.operator.better and update.slice.treatments <= {Treatment.SKIPS, Treatment.STRICT}
        return bool(skips) and never_nan(value.args[0], depth)
    if value.op in SELECTIONS:
        return all(never_nan(arm, depth) for arm in value.args[1:])
    return value.op in (ops.RESULT, ops.CAST, ops.NEG, *ops.REARRANGEMENTS) and never_nan(value.args[0], depth)


def never_infinite(value: Value, depth: int = 0) -> bool:
    """It may still be NaN."""
    value, depth = origin(value), depth + 1
    if (fill := fill_of(value)) is not None:
        return abs(fill) < 1e30
    if value.dtype.is_int or value.op in (ops.SIGMOID, ops.TANH) or depth > _MAX_DEPTH:
        return depth <= _MAX_DEPTH
    if value.op in (ops.EXP, ops.EXP2):
        return _never_positive(value.args[0], depth)
    if value.op in SELECTIONS:
        return all(never_infinite(arm, depth) for arm in value.args[1:])
    keeps = value.op in (ops.NEG, *ops.REARRANGEMENTS) or (value.op is ops.CAST and (value.dtype.bits or 0) >= 32)
    return keeps and never_infinite(value.args[0], depth)


def _never_positive(value: Value, depth: int) -> bool:
    value, depth = origin(value), depth + 1
    op, args = value.op, value.args
    if (fill := fill_of(value)) is not None or depth > _MAX_DEPTH:
        return fill is not None and fill <= 0
    if op is ops.SUB:
        return _at_least(args[1], args[0], depth)
    if op is ops.NEG:
        return origin(args[0]).op.never_negative
    if op is ops.MUL:
        return any((fill_of(a) or 0) > 0 and _never_positive(b, depth) for a, b in (args, args[::-1]))
    return op in (ops.CAST, *ops.REARRANGEMENTS) and _never_positive(args[0], depth)


def _at_least(high: Value, low: Value, depth: int) -> bool:
    """As a running maximum is at least the one before."""
    high, depth = origin(high), depth + 1
    if same(high, low) or depth > _MAX_DEPTH:
        return depth <= _MAX_DEPTH
    if high.op is ops.MAXIMUM:
        return any(_at_least(arg, low, depth) for arg in high.args)
    if high.op is not ops.WHERE:
        return False
    test, then, otherwise = origin(high.args[0]), *high.args[1:]
    larger = {
        ops.GT: (then, otherwise),
        ops.GE: (then, otherwise),
        ops.LT: (otherwise, then),
        ops.LE: (otherwise, then),
    }
    if test.op in larger and all(map(same, test.args, larger[test.op])):
        return _at_least(then, low, depth) or _at_least(otherwise, low, depth)
    # `tl.where(top == -inf, 0, top)`: where it differs from `top`, `low` is -inf.
    empty = test.op is ops.EQ and same(test.args[0], otherwise) and fill_of(test.args[1]) == -math.inf
    return empty and _at_least(otherwise, low, depth)
