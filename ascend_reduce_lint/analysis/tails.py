"""What a lane past the end of a loop's range is proved to hold."""

from __future__ import annotations

import math
from enum import Enum, auto

from ascend_reduce_lint.analysis.positions import Positions
from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.symbolic import Form, add, as_number, fill_of, number
from ascend_reduce_lint.ir.values import SELECTIONS, Literal, Reduce, Transfer, Value, origin


class Some(Enum):
    SHARED = auto()  # the same as in the lanes before the end
    FINITE = auto()  # finite, if what it shares with those lanes is
    ANY = auto()


Held = float | Some
_POLYNOMIAL = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.NEG, ops.ABS, ops.MAXIMUM, ops.MINIMUM})


class Tail:
    def __init__(self, positions: Positions, excess: Form) -> None:
        """`excess` is by how much a lane's position lies past the last element, less one: never negative here."""
        self.positions, self.excess = positions, excess
        self._held: dict[Value, Held] = {}

    def is_masked(self, transfer: Transfer) -> bool:
        if transfer.mask:
            return self.of(transfer.mask) == 0
        window, axis = origin(transfer.args[0]), self.positions.axis_of(transfer.args[0])
        while window.op in (ops.CARRIED, ops.ADVANCE):
            window = origin(window.args[0])
        check = transfer.options.get("boundary_check")
        sizes = shapes.elements(window.args[1]) if window.op is ops.BLOCK_POINTER else None
        if not (axis and sizes and check and len(sizes) + axis in map(number, shapes.elements(check) or [check])):
            return False
        return self._at_least(add(self.positions.of(transfer.args[0]), self.positions.of(sizes[axis]), -1), 0)

    def _at_least(self, form: Form, least: int) -> bool:
        surplus = as_number(add(form, self.excess, -1))
        return surplus is not None and surplus >= least

    def of(self, value: Value) -> Held:
        value = origin(value)
        if value not in self._held:
            fill = fill_of(value)
            held = fill if fill is not None else self._derive(value) if value in self.positions.varying else Some.SHARED
            self._held[value] = Some.FINITE if held is Some.ANY and value.dtype.is_int else held
        return self._held[value]

    def _derive(self, value: Value) -> Held:
        op, args = value.op, value.args
        if type(value) is Transfer:
            padding = origin(value.options.get("padding_option", Literal("")))
            if not self.is_masked(value) or (type(padding) is not Literal or padding.constant == "nan"):
                return Some.ANY
            return _converted(self.of(value.data), value) if value.data else 0
        if op in ops.MIRRORED and not any(arg.dtype.is_float for arg in args):
            for high, low, relation in ((args[0], args[1], op), (args[1], args[0], ops.MIRRORED[op])):
                difference = add(self.positions.of(high), self.positions.of(low), -1)
                if self._at_least(difference, relation in (ops.LE, ops.GT)):
                    return relation in (ops.GT, ops.GE)
        if op in SELECTIONS:
            test, arms = self.of(args[0]), [self.of(arm) for arm in args[1:] if arm.op is not ops.UNDEFINED]
            if not isinstance(test, Some):
                return self.of(args[1 if test else 2])
            return arms[0] if arms[0] == arms[-1] and arms[0] is not Some.SHARED else _unknown(arms)
        if op in (ops.EXPAND, ops.BROADCAST, ops.PERMUTE, ops.CAST):
            return _converted(self.of(args[0]), value) if op is ops.CAST else self.of(args[0])
        if type(value) is Reduce:
            return 0 if self.of(args[0]) == 0 and value.operator else Some.ANY
        if op is ops.INVERT and value.dtype.known is dtypes.INT1 and not isinstance(held := self.of(args[0]), Some):
            return not held
        return _applied(value, [self.of(arg) for arg in args]) if op.lanewise else Some.ANY


def _is_finite(held: Held) -> bool:
    return held is not Some.ANY if isinstance(held, Some) else abs(held) < 1e4


def _unknown(inputs: list[Held]) -> Held:
    return Some.FINITE if all(map(_is_finite, inputs)) else Some.ANY


def _converted(held: Held, value: Value) -> Held:
    """As far as it survives any dtype that the value may have. Infinite padding says that the data are floats."""
    if isinstance(held, Some):
        return held if held is Some.ANY else Some.FINITE
    keeps = held in (0, 1) or (value.dtype.is_float and not value.dtype.options - {dtypes.FLOAT32, dtypes.FLOAT64})
    return held if keeps or (math.isinf(held) and (value.op is ops.LOAD or value.dtype.is_float)) else _unknown([held])


def _applied(value: Value, inputs: list[Held]) -> Held:
    op, numbers = value.op, [held for held in inputs if not isinstance(held, Some)]
    if len(numbers) == len(inputs):
        # Only results that no dtype rounds, wraps or underflows to.
        ordinary = [n for n in numbers if n not in (0, 1, math.inf, -math.inf)]
        exact = op not in (ops.FLOOR_DIV, ops.MOD) and len(ordinary) < 2 and all(1e-4 < abs(n) < 1e4 for n in ordinary)
        result = compute(op.fold, *numbers) if exact and (op is not ops.ADD or not ordinary) else None
        if result in (0, 1, math.inf, -math.inf):
            return float(result)
        return _unknown(inputs) if op in _POLYNOMIAL or (op is ops.DIV and exact and numbers[1]) else Some.ANY
    if op in (ops.BIT_AND, ops.AND) and 0 in numbers:
        return 0
    if (op is ops.MUL and 0 in numbers and all(map(_is_finite, inputs))) or (op, *inputs) == (ops.DIV, 0, Some.SHARED):
        return 0
    if op in (ops.ADD, ops.SUB) and inputs[1] is Some.SHARED and numbers and math.isinf(numbers[0]):
        return numbers[0]
    return _unknown(inputs) if op in _POLYNOMIAL or (op is ops.DIV and inputs[1] is Some.SHARED) else Some.ANY
