"""How a transfer's lanes lie in memory, and which masks the compiler turns into slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum

from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.symbolic import fill_of, number
from ascend_reduce_lint.ir.values import Expand, Value, origin

NO_DATA = ops.TYPE_READERS
_MAX_DEPTH = 60
_SAME_STRIDE = frozenset({ops.CAST, ops.CARRIED, ops.RESULT, ops.HINT, ops.ADVANCE, ops.BROADCAST})
_BOUNDS = frozenset({ops.LT, ops.LE, ops.GT, ops.GE, ops.EQ})


class Stride(IntEnum):
    """How a value moves along an axis. A sum moves as the later of its terms' kinds."""

    STILL = 0
    UNIT = 1
    SPACED = 2  # by a number
    CONSTEXPR = 3  # by a constexpr, which may be 1
    RUN_TIME = 4  # by an argument, which a launch makes a constant if it is 1
    GATHERED = 5


class Addressing:
    def __init__(self, arms: Callable[[Value], Sequence[Value]]) -> None:
        self._arms = arms  # of a merge, those that may be taken
        self._strides: dict[tuple[Value, int], Stride] = {}
        self._slices: dict[Value, bool] = {}

    def strides(self, value: Value) -> list[Stride]:
        return [self._stride(value, axis, 0) for axis in range(-len(value.shape or ()), 0)]

    def is_slice(self, mask: Value, depth: int = 0) -> bool:
        """Whether it only bounds positions, so that it picks a box out of a tile and takes no room itself."""
        mask = origin(mask)
        if mask.shape == () or depth > _MAX_DEPTH:
            return mask.shape == ()
        if mask not in self._slices:
            if mask.op in (ops.BIT_AND, ops.AND, ops.EXPAND, ops.BROADCAST, ops.PHI, ops.CHOICE):
                parts = mask.args[:1] if mask.op is ops.BROADCAST else mask.args
                found = all(self.is_slice(part, depth + 1) for part in parts if part.op is not ops.UNDEFINED)
            elif mask.op in _BOUNDS:
                found = [stride for stride in self.strides(mask.args[0]) if stride] == [Stride.UNIT]
                found &= mask.args[1].shape == ()
            else:
                found = fill_of(mask) is not None
            self._slices[mask] = found
        return self._slices[mask]

    def beyond_slices(self, mask: Value | None) -> list[Value]:
        """The terms of a transfer's mask that have to be computed."""
        found, pending, seen = [], [mask] if mask else [], set()
        while pending:
            if (term := origin(pending.pop())) not in seen and not self.is_slice(term):
                seen.add(term)
                if term.op in (ops.BIT_AND, ops.AND):
                    pending += term.args
                else:
                    found.append(term)
        return found

    def _stride(self, value: Value, axis: int, depth: int) -> Stride:
        value = origin(value)
        shape = value.shape or ()
        if len(shape) < -axis or shapes.is_one(shape[axis]):
            return Stride.STILL
        if (value, axis) not in self._strides:
            self._strides[value, axis] = (
                Stride.GATHERED if depth > _MAX_DEPTH else self._derived(value, axis, depth + 1)
            )
        return self._strides[value, axis]

    def _derived(self, value: Value, axis: int, depth: int) -> Stride:
        op, args = value.op, value.args
        if type(value) is Expand:
            place = len(value.shape or ()) + axis
            return self._stride(args[0], axis + sum(new > place for new in value.new_axes), depth)
        if op is ops.ARANGE:
            return Stride.UNIT
        if op is ops.BLOCK_POINTER:
            strides = shapes.elements(args[2]) or ()
            return _scaled_by(strides[axis]) if len(strides) >= -axis else Stride.RUN_TIME
        if op in (ops.ZEROS, ops.FULL):
            return Stride.STILL
        if op in _SAME_STRIDE:
            return self._stride(args[0], axis, depth)
        if op in (ops.ADD, ops.SUB, ops.PHI, ops.CHOICE):
            terms = args if op in (ops.ADD, ops.SUB) else self._arms(value)
            return max((self._stride(term, axis, depth) for term in terms), default=Stride.STILL)
        moves = [self._stride(arg, axis, depth) for arg in args]
        if not any(moves) and op.lanewise:
            return Stride.STILL
        if op is ops.MUL and not all(moves):
            return max(*moves, _scaled_by(args[moves.index(Stride.STILL)]))
        return Stride.GATHERED


def may_be_contiguous(strides: Sequence[Stride]) -> bool:
    """Whether the launch decides if a tile's rows are contiguous."""
    moving = [stride for stride in strides if stride]
    return bool(moving) and moving[-1] in (Stride.CONSTEXPR, Stride.RUN_TIME) and Stride.UNIT not in moving


def _scaled_by(factor: Value) -> Stride:
    if (known := number(factor)) is not None:
        return Stride.UNIT if known == 1 else Stride.SPACED
    return Stride.CONSTEXPR if factor.static or origin(factor).static else Stride.RUN_TIME
