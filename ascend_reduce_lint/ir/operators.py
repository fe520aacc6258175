"""The operators whose reductions can leave a loop, each described once."""

from __future__ import annotations

import math
from typing import NamedTuple


class Operator(NamedTuple):
    name: str
    code: str
    identity: float  # for floats and signed integers; -1 is all bits set
    combines: tuple[str, ...]  # the graph operations that apply it; the first is the one that we write
    inverse: str | None = None
    better: str | None = None  # for max and min: the comparison that a new value must win
    bitwise: bool = False


SUM = Operator("sum", "ARL001", 0, ("+",), inverse="-")
MAX = Operator("max", "ARL002", -math.inf, ("maximum",), better=">")
MIN = Operator("min", "ARL002", math.inf, ("minimum",), better="<")
PRODUCT = Operator("product", "ARL003", 1, ("*",))
XOR = Operator("xor", "ARL003", 0, ("^",), bitwise=True)
OR = Operator("or", "ARL003", 0, ("|", "or"), bitwise=True)
AND = Operator("and", "ARL003", -1, ("&", "and"), bitwise=True)

BY_COMBINE = {op: operator for operator in (SUM, MAX, MIN, PRODUCT, XOR, OR, AND) for op in operator.combines}
BY_FUNCTION = {"sum": SUM, "max": MAX, "min": MIN, "argmax": MAX, "argmin": MIN, "xor_sum": XOR, "reduce_or": OR}
REDUCTIONS = frozenset({*BY_FUNCTION, "reduce"})
