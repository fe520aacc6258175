"""When a number that is not a reduction's identity does the reduction no harm."""

from __future__ import annotations

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import AND, MAX, Operator
from ascend_reduce_lint.ir.symbolic import fill_of, same
from ascend_reduce_lint.ir.values import Carried, Value, origin

_KEEP_SIGN = frozenset(
    {ops.CAST, ops.EXPAND, ops.RESHAPE, ops.BROADCAST, ops.PERMUTE, *ops.REDUCTIONS, ops.SCAN, ops.POWER}
)
_MAX_DEPTH = 10


def never_negative(value: Value, depth: int = 0, granted: Value | None = None) -> bool:
    value = origin(value)
    op, args = value.op, value.args
    if (fill := fill_of(value)) is not None:
        return fill >= 0
    if value is granted:  # by induction over a loop's trips
        return True
    # Indices, sizes and scalar factors are not the data whose sign is in question.
    if (
        op.never_negative
        or op in (ops.INDEX, ops.PARAM)
        or not any(t.signed or t.floating for t in value.dtype.options)
    ):
        return True
    if depth > _MAX_DEPTH:
        return False
    if op is ops.MUL and same(*args):
        return True
    if op is ops.RESULT and type(carried := args[0]) is Carried:
        return all(never_negative(side, depth + 1, carried) for side in carried.args)
    if op in _KEEP_SIGN:
        return never_negative(args[0], depth + 1, granted)
    sides = args[1:] if op in (ops.WHERE, ops.PHI, ops.CHOICE) else args[:2]
    if op in (ops.MAXIMUM, ops.BIT_AND):
        return any(never_negative(side, depth + 1, granted) for side in sides)
    if op in (ops.MUL, ops.DIV) and any(side.shape == () for side in sides):
        return all(side.shape == () or never_negative(side, depth + 1, granted) for side in sides)
    combines = op in (ops.ADD, ops.MUL, ops.DIV, ops.FLOOR_DIV, ops.MOD, ops.MINIMUM, ops.WHERE, ops.PHI, ops.CHOICE)
    return combines and all(never_negative(side, depth + 1, granted) for side in sides)


def spoils(number: float, operator: Operator, data: Value) -> bool:
    """Whether lanes that hold `number` can change a reduction of `data`."""
    if number != number:
        return not operator.better
    if operator is MAX:
        # Anything from -1 down is taken for a sentinel that the author chose with the data in mind.
        return number > -1 and not (number <= 0 and never_negative(data))
    if operator.better:
        negated = origin(data).op is ops.NEG and never_negative(origin(data).args[0])
        return number <= 1 and not (number >= 0 and negated)
    return number == 0 if operator is AND else number != operator.identity
