"""The values of a strip loop as polynomials in the position, the trip and the width.

A lane's number is `position - trip * width`. A value in which trip and width cancel depends on the position alone, and
is the same at any width.
"""

from __future__ import annotations

from functools import cached_property

from ascend_reduce_lint.ir import ops, shapes, symbolic
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, add, atom, constant, form_of, multiply, number
from ascend_reduce_lint.ir.values import SELECTIONS, Carried, Reduce, Value


class _Varying:
    """An atom that is not the same for every element. Two of the same parts are equal."""

    def __init__(self, *parts: object) -> None:
        self.parts = parts
        self._hash = hash(parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Varying) and self._hash == other._hash and self.parts == other.parts


_POSITION, _TRIP, _WIDTH = _Varying("position"), _Varying("trip"), _Varying("width")
POSITION, TRIP, WIDTH = atom(_POSITION), atom(_TRIP), atom(_WIDTH)
_LANE = add(POSITION, multiply(TRIP, WIDTH), -1)
_MAX_TERMS = 64
_SPREADING = frozenset({ops.EXPAND, ops.BROADCAST, ops.PERMUTE})


class NotAStrip(Exception):
    """The width means something."""


def _atoms(form: Form) -> set[object]:
    return {part for monomial, _ in form for part, _ in monomial}


def is_positional(form: Form) -> bool:
    return _atoms(form).isdisjoint((_TRIP, _WIDTH))


class Positions:
    def __init__(self, loop: Loop, width: Value) -> None:
        self.loop, self.width = loop, width
        self._forms: dict[Value, Form] = {}
        self._bumping: Carried | None = None

    @cached_property
    def varying(self) -> set[Value]:
        """What depends on the width or on the trip. All else is the same for every element."""
        found, pending = set[Value](), [self.width, *self.loop.carried.values(), *filter(None, [self.loop.index])]
        while pending:
            value = pending.pop()
            # What comes out of a finished loop no longer depends on how it walked. `strips.py` sees to that.
            finished = value.op is ops.RESULT and not self.loop.holds(value)
            if value not in found and not finished and value.op is not ops.DTYPE:
                found.add(value)
                pending += value.users
        return found

    def axis_of(self, value: Value) -> int | None:
        """The axis that the strip lies along, counted from the right."""
        axes = [axis for axis, dim in enumerate(reversed(value.shape or ()), 1) if symbolic.same(dim, self.width)]
        if len(axes) > 1:
            raise NotAStrip
        return -axes[0] if axes else None

    def of(self, value: Value) -> Form:
        if value is self.width:
            return WIDTH
        if value not in self.varying:
            return form_of(value) if value.shape == () else atom(form_of(value))
        if value not in self._forms:
            form = self._derive(value)
            if len(form) > _MAX_TERMS:
                raise NotAStrip
            self._forms[value] = form
        return self._forms[value]

    def positional(self, value: Value) -> Form:
        if not is_positional(form := self.of(value)):
            raise NotAStrip
        return form

    def is_linear(self, form: Form) -> bool:
        """Whether it is the position, scaled and shifted by what every element shares."""
        factor, rest = symbolic.split_linear(form, _POSITION)
        return bool(factor) and not any(isinstance(part, _Varying) for part in _atoms(factor | rest))

    def _derive(self, value: Value) -> Form:
        op, args = value.op, value.args
        if op is ops.BIND or op is ops.ALIAS:
            return self.of(args[-1])
        if value is self.loop.index and self.loop.bounds:
            start, _, step = self.loop.bounds
            return TRIP if number(step) == 1 else add(self._fixed(start), multiply(TRIP, self.of(step)))
        if type(value) is Carried:
            return self._bumped(value)
        if op is ops.TUPLE or op is ops.SHAPE:
            return WIDTH
        self._check_shape(value)
        if op is ops.ARANGE and self.axis_of(value):
            return add(self.of(args[0]), _LANE)
        if op in (ops.BLOCK_POINTER, ops.ADVANCE):
            return self._window(value)
        if not value.dtype.is_float and (form := self._polynomial(value)) is not None:
            return form
        if op in ops.MIRRORED or op in (ops.EQ, ops.NE):
            difference = add(self.of(args[0]), self.of(args[1]), -1)
            if is_positional(difference) and not any(arg.dtype.is_float for arg in args):
                return atom(_Varying(op, difference))
        if op in (ops.PHI, ops.CHOICE):
            self._fixed(args[0])
        elif not (op.lanewise or op in _SPREADING or op in (ops.LOAD, ops.FULL, ops.ZEROS, ops.ZEROS_LIKE)):
            self._check_reduces_across(value)
        sized = op in (ops.FULL, ops.ZEROS, ops.BROADCAST)
        data = args[: op in (ops.FULL, ops.BROADCAST)] if sized or op is ops.ZEROS_LIKE else args
        return atom(_Varying(form_of(value), *map(self.positional, data)))

    def _fixed(self, value: Value) -> Form:
        if value in self.varying:
            raise NotAStrip
        return self.of(value)

    def _check_shape(self, value: Value) -> None:
        """The strip must stay one axis of its own, in a shape that we know."""
        wide = [arg for arg in value.args if self.axis_of(arg)]
        others = (dim for dim in value.shape or () if not symbolic.same(dim, self.width))
        if value.shape is None or any(map(self._varies, others)):
            raise NotAStrip
        if wide and not self.axis_of(value):
            raise NotAStrip
        if (value.op.lanewise or value.op in SELECTIONS) and any(self.axis_of(a) != self.axis_of(value) for a in wide):
            raise NotAStrip

    def _varies(self, dim: Value) -> bool:
        return dim in self.varying or (dim.time < 0 and any(map(self._varies, dim.args)))

    def _check_reduces_across(self, value: Value) -> None:
        if type(value) is not Reduce or value.indexed or shapes.reduced_axes(value) is None:
            raise NotAStrip

    def _polynomial(self, value: Value) -> Form | None:
        op, args = value.op, value.args
        if op is ops.ADD or op is ops.SUB:
            return add(self.of(args[0]), self.of(args[1]), 1 if op is ops.ADD else -1)
        if op is ops.MUL:
            return multiply(self.of(args[0]), self.of(args[1]))
        if op is ops.NEG:
            return add(constant(0), self.of(args[0]), -1)
        if op is ops.HINT:
            # The promise has to hold for narrower strips too.
            aligned = self.of(args[0]) in (POSITION, multiply(TRIP, WIDTH)) and args[1:] and self.of(args[1]) == WIDTH
            if not aligned:
                raise NotAStrip
            return self.of(args[0])
        widens = op is ops.CAST and value.dtype.is_int and (value.dtype.bits or 0) >= 32 and args[0].dtype.is_int
        # New axes would move any other tile in the polynomial.
        spreads = op is ops.EXPAND and all(
            shapes.is_one(d) or symbolic.same(d, self.width) for d in args[0].shape or ()
        )
        return self.of(args[0]) if widens or spreads else None

    def _window(self, pointer: Value) -> Form:
        """A block pointer stands for its coordinate along the strip."""
        offsets = shapes.elements(pointer.args[3 if pointer.op is ops.BLOCK_POINTER else -1])
        if not (axis := self.axis_of(pointer)) or offsets is None or len(offsets) != len(pointer.shape or ()):
            raise NotAStrip
        across = [offset for place, offset in enumerate(offsets, -len(offsets)) if place != axis]
        if pointer.op is ops.ADVANCE:
            if any(number(offset) != 0 for offset in across):
                raise NotAStrip
            return add(self.of(pointer.args[0]), self.of(offsets[axis]))
        for value in (*pointer.args[:3], *across):
            self._fixed(value)
        return add(self.of(offsets[axis]), _LANE)

    def _bumped(self, carried: Carried) -> Form:
        """A variable that each trip moves on by the same amount."""
        if carried is self._bumping:
            return atom(carried)
        if carried.loop is not self.loop or self._bumping:
            raise NotAStrip
        trial = Positions(self.loop, self.width)
        trial.varying, trial._bumping = self.varying, carried
        bump = add(trial.of(carried.args[1]), atom(carried), -1)
        per_lane, rest = symbolic.split_linear(bump, _WIDTH)
        if rest or any(isinstance(part, _Varying) or part is carried for part in _atoms(per_lane)):
            raise NotAStrip
        bounds = self.loop.bounds
        trips = add(TRIP, self._fixed(bounds[0]), -1) if bounds and number(bounds[2]) == 1 else TRIP
        return add(self.of(carried.args[0]), multiply(trips, bump))
