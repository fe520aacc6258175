"""Where a lane lies in its row, as a polynomial. Equal bounds have equal polynomials, however they were written.

An axis counts from the right, as broadcasting aligns them. `None` stands for an axis that a value does not have.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, add, as_number, atom, constant, fill_of, form_of, multiply, number
from ascend_reduce_lint.ir.values import Carried, Expand, Transfer, Value, origin

Axis = int | None
LANE = "lane"  # the atom for a lane's number along the axis. A `Loop` is the atom for the number of its trip.
_MAX_DEPTH = 24
_MAX_TERMS = 24
_KEEP_POSITION = frozenset({ops.CAST, ops.HINT, ops.EXPAND, ops.BROADCAST})
# `a op b` holds where `sign * (a - b) + shift < 0`.
_BELOW_ZERO = {ops.LT: (1, 0), ops.LE: (1, -1), ops.GT: (-1, 0), ops.GE: (-1, -1)}


class Across(NamedTuple):
    """The atom for a tile that is the same all along the axis."""

    tile: Form


def varies(value: Value, axis: Axis) -> bool:
    """Whether it may have more than one lane along the axis."""
    shape = value.shape
    return axis is not None and (shape is None or (len(shape) >= -axis and not shapes.is_one(shape[axis])))


def inner_axis(value: Value, axis: Axis) -> Axis:
    """The axis of its first argument that a rearrangement puts at `axis`."""
    if axis is None or type(value) is not Expand:
        return axis
    rank = len(value.shape) if value.shape is not None else len(value.new_axes) + 1
    inner = axis + sum(new > rank + axis for new in value.new_axes)
    return None if rank + axis in value.new_axes or inner >= 0 else inner


def negated(bound: Form) -> Form:
    """The polynomial that is below zero where `bound` is not."""
    return add(constant(-1), bound, -1)


def atoms(form: Form) -> set[object]:
    return {part for monomial, _ in form for part, _ in monomial}


def substituted(form: Form, given: dict[object, Form]) -> Form:
    total = constant(0)
    for monomial, coefficient in form:
        term = constant(coefficient)
        for part, power in monomial:
            for _ in range(power):
                term = multiply(term, given.get(part, atom(part)))
        total = add(total, term)
    return total


def direction(bound: Form) -> int:
    """1 for a bound that cuts off the last lanes, -1 for one that cuts off the first, and else 0."""
    slopes = [(monomial, c) for monomial, c in bound if any(part is LANE for part, _ in monomial)]
    return (1 if slopes[0][1] > 0 else -1) if len(slopes) == 1 and slopes[0][0] == {(LANE, 1)} else 0


def conjuncts(mask: Value, axis: Axis, holds: bool = True, depth: int = 0) -> Iterator[tuple[Value, Axis, bool]]:
    """What must be so for a mask to be true (or false): each a value, its own axis, and whether it holds."""
    value = origin(mask)
    op = value.op if depth < _MAX_DEPTH // 3 else None
    if op in ((ops.BIT_AND, ops.AND) if holds else (ops.BIT_OR, ops.OR)):
        for side in value.args:
            yield from conjuncts(side, axis, holds, depth + 1)
    elif op in (ops.INVERT, ops.NOT, ops.EXPAND, ops.BROADCAST):
        flips = op in (ops.INVERT, ops.NOT)
        yield from conjuncts(value.args[0], inner_axis(value, axis), holds != flips, depth + 1)
    else:
        yield value, axis if varies(value, axis) else None, holds


class Places:
    def __init__(self) -> None:
        self._known: dict[tuple[Value, Axis], Form | None] = {}

    def of(self, value: Value, axis: Axis = None, depth: int = 0) -> Form | None:
        """None for what varies along the axis in some other way."""
        value = origin(value)
        key = value, axis if varies(value, axis) else None
        if key not in self._known:
            self._known[key] = None
            found = self._derive(*key, depth + 1) if depth < _MAX_DEPTH else None
            if (found is None or len(found) > _MAX_TERMS) and key[1] is None:
                found = form_of(value) if value.shape == () else atom(Across(form_of(value)))
            self._known[key] = found
        return self._known[key]

    def _derive(self, value: Value, axis: Axis, depth: int) -> Form | None:
        op, args = value.op, value.args
        if isinstance(fill := fill_of(value), int):
            return constant(fill)
        if value.dtype.is_float:
            return None
        if op in _KEEP_POSITION:
            return self.of(args[0], inner_axis(value, axis), depth)
        if op is ops.ARANGE and axis is not None:
            return add(form_of(args[0]), atom(LANE))
        if op is ops.INDEX and (loop := value.block.loop) and loop.bounds:
            return _stepped(self.of(loop.bounds[0], None, depth), self.of(loop.bounds[2], None, depth), loop)
        if type(value) is Carried and (end := origin(args[1])).op is ops.ADD:
            steps = [b for a, b in (end.args, end.args[::-1]) if origin(a) is value and b.shape == ()]
            if steps and not value.loop.holds(origin(steps[0])):
                return _stepped(self.of(args[0], axis, depth), self.of(steps[0], None, depth), value.loop)
        if op in (ops.ADD, ops.SUB, ops.MUL):
            left, right = (self.of(arg, axis, depth) for arg in args)
            if left is not None and right is not None and len(left) * len(right) <= _MAX_TERMS**2:
                return multiply(left, right) if op is ops.MUL else add(left, right, 1 if op is ops.ADD else -1)
        return None

    def bound(self, comparison: Value, axis: Axis, holds: bool = True) -> Form | None:
        """A polynomial that is below zero in the lanes where a comparison of places holds (or does not)."""
        if comparison.op not in _BELOW_ZERO:
            return None
        left, right = (self.of(side, axis) for side in comparison.args)
        if left is None or right is None:
            return None
        sign, shift = _BELOW_ZERO[comparison.op]
        bound = add(constant(shift), add(left, right, -1), sign)
        return bound if holds else negated(bound)

    def bounds_of(self, load: Transfer, axis: int) -> list[tuple[Form, Value]]:
        """The bounds that a load keeps along an axis, each with the comparison or the block pointer that states it."""
        if load.mask:
            found = ((self.bound(*part), part[0]) for part in conjuncts(load.mask, axis))
            return [(bound, value) for bound, value in found if bound and direction(bound)]
        checked = load.options.get("boundary_check")
        rank = len(load.shape or ())
        if checked is None or rank + axis not in map(number, shapes.elements(checked) or [checked]):
            return []
        if not (block := self._block(load.args[0], axis)) or not (sizes := shapes.elements(block[1].args[1])):
            return []
        size = self.of(sizes[axis]) if len(sizes) == rank else None
        return [] if size is None else [(add(add(block[0], atom(LANE)), size, -1), block[1])]

    def _block(self, pointer: Value, axis: int, depth: int = 0) -> tuple[Form, Value] | None:
        """The offset of a block pointer along an axis, and its `make_block_ptr`."""
        pointer = origin(pointer)
        if pointer.op is ops.BLOCK_POINTER:
            offset = self._item(pointer.args[3], axis)
            return None if offset is None else (offset, pointer)
        move = origin(pointer.args[1]) if type(pointer) is Carried else pointer
        if move.op is not ops.ADVANCE or len(move.args) != 2 or depth > _MAX_DEPTH:
            return None
        start, step = self._block(pointer.args[0], axis, depth + 1), self._item(move.args[1], axis)
        if start is None or step is None:
            return None
        if type(pointer) is not Carried:
            return add(start[0], step), start[1]
        offset = _stepped(start[0], step, pointer.loop) if origin(move.args[0]) is pointer else None
        return None if offset is None else (offset, start[1])

    def _item(self, offsets: Value, axis: int) -> Form | None:
        items = shapes.elements(offsets) or [offsets]
        return self.of(items[axis]) if len(items) >= -axis else None


def _stepped(start: Form | None, step: Form | None, loop: Loop) -> Form | None:
    return None if start is None or step is None else add(start, multiply(step, atom(loop)))


def follows(bound: Form, broken: Form) -> bool | None:
    """Whether `bound` holds in the lanes where `broken` does not. None where that depends on the lane."""
    for holds, claim in ((False, bound), (True, negated(bound))):
        margin = as_number(add(claim, broken, -1))
        if margin is not None and margin >= 0:
            return holds
    return None
