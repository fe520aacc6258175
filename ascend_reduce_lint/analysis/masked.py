"""Following the value of a masked-off lane through a kernel's arithmetic."""

from __future__ import annotations

import math
from enum import Enum

from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.ops import Op
from ascend_reduce_lint.ir.symbolic import Form, fill_of, form_of
from ascend_reduce_lint.ir.values import (
    Expand,
    Transfer,
    Value,
    origin,
)


class Lane(Enum):
    UNKNOWN = "it may be anything, the identity included"
    UNIFORM = "the same in every lane along the axis, such as a row's mean"
    LEAK = "padding mixed with a uniform value, such as 0 - mean"


Padding = float | Lane
_MAX_DEPTH = 40
_HUGE = 1e4  # padding this large swamps whatever is added to it
_STRUCTURE = frozenset({ops.INVERT, ops.CAST, ops.EXPAND, ops.WHERE, ops.PHI, ops.CHOICE})


def masks_behind(value: Value) -> dict[Form, Value]:
    """The comparisons that mask the loads which `value` is computed from, each with one such load."""
    found: dict[Form, Value] = {}
    seen: set[Value] = set()
    pending: list[tuple[Value, Value | None, int]] = [(value, None, 0)]
    while pending:
        value, load, depth = pending.pop()
        value = origin(value)
        if value.shape == () or depth > _MAX_DEPTH or (value in seen and not load):
            continue
        if load and value.op in ops.COMPARISONS:
            found.setdefault(form_of(value), load)
        elif load:
            if value.op in (ops.BIT_AND, ops.AND, ops.EXPAND):
                pending += [(arg, load, depth + 4) for arg in value.args]
        elif type(value) is Transfer:
            seen.add(value)
            if mask := value.mask:
                pending.append((mask, value, 0))
        elif value.op.fold or value.op in _STRUCTURE:
            seen.add(value)
            pending += [(arg, None, depth + 1) for arg in value.args]
    return found


class MaskedLane:
    """A lane for which one comparison is false. Axes count from the right, as broadcasting aligns them."""

    def __init__(self, comparison: Form) -> None:
        self.comparison = comparison
        self._known: dict[tuple[Value, int], Padding] = {}

    def of(self, value: Value, axis: int, depth: int = 0) -> Padding:
        value = origin(value)
        shape = shapes.exact(value.shape)
        if shape is None or depth > _MAX_DEPTH:
            return Lane.UNKNOWN
        if len(shape) < -axis or shapes.is_one(shape[axis]) or value.op in (ops.FULL, ops.ZEROS, ops.ZEROS_LIKE):
            fill = fill_of(value)
            return Lane.UNIFORM if fill is None else fill
        if (value, axis) not in self._known:
            self._known[value, axis] = self._derive(value, axis, depth + 1)
        return self._known[value, axis]

    def _derive(self, value: Value, axis: int, depth: int) -> Padding:
        op, args = value.op, value.args
        if op in ops.COMPARISONS and form_of(value) == self.comparison:
            return 0
        if type(value) is Transfer:
            mask, other = value.mask, value.data
            if not mask or self.of(mask, axis, depth) != 0:
                return Lane.UNKNOWN
            # With no `other`, triton-ascend loads zero.
            padding = self.of(other, axis, depth) if other else 0
            return Lane.UNKNOWN if isinstance(padding, Lane) else padding
        if type(value) is Expand:
            rank = len(value.shape or ())
            return self.of(args[0], axis + sum(new > rank + axis for new in value.new_axes), depth)
        if not (op.fold or op in _STRUCTURE):
            return Lane.UNKNOWN
        if op is ops.WHERE:
            condition = self.of(args[0], axis, depth)
            if not isinstance(condition, Lane):
                chosen = self.of(args[1] if condition else args[2], axis, depth)
                return Lane.UNKNOWN if chosen is Lane.UNIFORM else chosen
        lanes = [
            self.of(arg, axis, depth)
            for arg in (args[:1] if op is ops.CAST else args[1:] if op in (ops.WHERE, ops.PHI, ops.CHOICE) else args)
        ]
        if op in (ops.WHERE, ops.PHI, ops.CHOICE):
            return lanes[0] if lanes[0] == lanes[1] else Lane.UNKNOWN
        if op is ops.CAST:
            return lanes[0] if not value.dtype.is_int or lanes[0] in (0, 1) else Lane.UNKNOWN
        if op is ops.INVERT:
            return 1 - lanes[0] if value.dtype.known is dtypes.INT1 and not isinstance(lanes[0], Lane) else Lane.UNKNOWN
        return _apply(op, lanes)


def _apply(op: Op, lanes: list[Padding]) -> Padding:
    numbers = [lane for lane in lanes if not isinstance(lane, Lane)]
    if len(numbers) == len(lanes):
        if op is ops.DIV and numbers[1] == 0:
            return numbers[0] * math.inf
        result = compute(op.fold, *numbers)
        return Lane.UNKNOWN if result is None else float(result)
    if (op in (ops.MUL, ops.BIT_AND, ops.AND) and 0 in numbers) or (op is ops.DIV and lanes[0] == 0):
        return 0
    if Lane.UNKNOWN in lanes or not (
        op in (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.NEG, ops.POW, ops.ABS) or op.typing is ops.Typing.FLOAT
    ):
        return Lane.UNKNOWN
    if any(abs(number) >= _HUGE for number in numbers) and Lane.UNIFORM in lanes:
        if op not in (ops.ADD, ops.SUB):
            return Lane.UNKNOWN
        return -numbers[0] if op is ops.SUB and lanes[0] is Lane.UNIFORM else numbers[0]
    return Lane.UNKNOWN if op is ops.SUB and lanes == [Lane.LEAK] * 2 else Lane.LEAK
