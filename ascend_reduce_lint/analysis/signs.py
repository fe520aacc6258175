"""When a number that is not a reduction's identity does the reduction no harm."""

from __future__ import annotations

from ascend_reduce_lint.ir.functions import fill_of
from ascend_reduce_lint.ir.operators import AND, MAX, Operator
from ascend_reduce_lint.ir.symbolic import same
from ascend_reduce_lint.ir.values import Value, origin

_NEVER_NEGATIVE = frozenset({"abs", "exp", "exp2", "sqrt", "sqrt_rn", "rsqrt", "sigmoid", "softmax", "arange", "relu"})
_KEEP_SIGN = frozenset({"cast", "expand", "reshape", "broadcast_to", "permute", "reduce", "cumsum", "pow"})
_MAX_DEPTH = 10


def never_negative(value: Value, depth: int = 0) -> bool:
    value = origin(value)
    op, args = value.op, value.args
    if (fill := fill_of(value)) is not None:
        return fill >= 0
    # Indices, sizes and scalar factors are not the data whose sign is in question.
    if (
        op in _NEVER_NEGATIVE
        or op in ("index", "program_id", "param")
        or value.dtype == "int1"
        or "uint" in str(value.dtype)
    ):
        return True
    if depth > _MAX_DEPTH:
        return False
    if op == "*" and same(*args):
        return True
    if op in _KEEP_SIGN:
        return never_negative(args[0], depth + 1)
    sides = args[1:] if op == "where" else args[:2]
    if op in ("maximum", "&"):
        return any(never_negative(side, depth + 1) for side in sides)
    if op in ("*", "/") and any(side.shape == () for side in sides):
        return all(side.shape == () or never_negative(side, depth + 1) for side in sides)
    combines = op in ("+", "*", "/", "//", "%", "minimum", "where", "phi", "choice")
    return combines and all(never_negative(side, depth + 1) for side in sides)


def spoils(number: float, operator: Operator, data: Value) -> bool:
    """Whether lanes that hold `number` can change a reduction of `data`."""
    if number != number:
        return not operator.better
    if operator is MAX:
        # Anything from -1 down is taken for a sentinel that the author chose with the data in mind.
        return number > -1 and not (number <= 0 and never_negative(data))
    if operator.better:
        negated = origin(data).op == "neg" and never_negative(origin(data).args[0])
        return number <= 1 and not (number >= 0 and negated)
    return number == 0 if operator is AND else number != operator.identity
