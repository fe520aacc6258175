"""The operators whose reductions can leave a loop, each described once."""

from __future__ import annotations

import math
from typing import NamedTuple

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.ops import Op


class Operator(NamedTuple):
    name: str
    identity: float  # for floats and signed integers; -1 is all bits set
    combine: Op
    better: Op | None = None  # for max and min: the comparison that a new value must win
    bitwise: bool = False


SUM = Operator("sum", 0, ops.ADD)
MAX = Operator("max", -math.inf, ops.MAXIMUM, ops.GT)
MIN = Operator("min", math.inf, ops.MINIMUM, ops.LT)
PRODUCT = Operator("product", 1, ops.MUL)
XOR = Operator("xor", 0, ops.XOR, bitwise=True)
OR = Operator("or", 0, ops.BIT_OR, bitwise=True)
AND = Operator("and", -1, ops.BIT_AND, bitwise=True)

OPPOSITE = {MAX: MIN, MIN: MAX}
BY_COMBINE = {operator.combine: operator for operator in (SUM, MAX, MIN, PRODUCT, XOR, OR, AND)}
BY_FUNCTION = {ops.SUM: SUM, ops.MAX: MAX, ops.MIN: MIN, ops.ARGMAX: MAX, ops.ARGMIN: MIN}
BY_FUNCTION |= {ops.XOR_SUM: XOR, ops.REDUCE_OR: OR}
