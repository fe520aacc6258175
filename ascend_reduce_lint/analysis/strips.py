"""Proving that a loop walks a range in strips and treats every lane alike, so that any width gives the same result."""

from __future__ import annotations

from collections.abc import Container, Set
from enum import Enum, auto

from ascend_reduce_lint.analysis.atomics import is_unread_atomic_sum
from ascend_reduce_lint.analysis.positions import POSITION, TRIP, WIDTH, NotAStrip, Positions, is_positional
from ascend_reduce_lint.analysis.ranges import is_number
from ascend_reduce_lint.analysis.slices import Treatment
from ascend_reduce_lint.analysis.tails import Tail
from ascend_reduce_lint.analysis.trips import ceiling_division
from ascend_reduce_lint.analysis.updates import Update, update_of
from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.operators import AND, MAX, OR, PRODUCT, SUM, Operator
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, add, fill_of, multiply, number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Carried, Extremum, Nan, Reduce, Transfer, Value, origin

_PLUMBING = frozenset({ops.BIND, ops.PHI, ops.CARRIED, ops.RESULT})
_TESTS = (ops.TEST, ops.STATIC_ASSERT)


class Coverage(Enum):
    """Which elements narrower strips have to cover."""

    RANGE = auto()  # those of the loop's range: any past its end are masked, and add nothing
    BLOCKS = auto()  # those of the original's whole blocks


def coverage_of(trace: Trace, loops: list[Loop], width: Value, own: Container[str]) -> list[Coverage] | None:
    """For each of the loops that step by `width`. None unless the whole kernel is the same at any width.

    `own` has the names of the kernel as its author wrote it. Any other lanes are a fix's, and exact at any width.
    """
    try:
        strips = [_Strip(trace, loop, width) for loop in loops]
        _check_outside(strips, width, own)
        return [Coverage.RANGE if strip.tail_is_inert() else Coverage.BLOCKS for strip in strips]
    except NotAStrip:
        return None


class _Strip:
    def __init__(self, trace: Trace, loop: Loop, width: Value) -> None:
        self.loop, self.positions = loop, Positions(loop, width)
        self.body = trace.values[loop.start : loop.end]
        self.lanes: dict[Value, Update] = {}
        self.latches: set[Value] = set()
        self.floors: dict[Value, float | None] = {}  # for lanes of an extremum: a number that the total starts from
        if not loop.plain or loop.unrolled:
            raise NotAStrip
        self.length = self._length()
        for carried in (carried for carried in loop.carried.values() if carried.users):
            self._classify(carried)
        accounted = self.latches.union(*(update.slice.values for update in self.lanes.values()))
        for value in self.body:
            if (inner := value.block.loop) and inner is not loop:
                self._check_nested(value, inner)
            if value not in accounted:
                self._check(value)
        self._check_memory()

    def _length(self) -> Form | None:
        """How many elements the range has, where it says so."""
        of, varying = self.positions.of, self.positions.varying
        if self.loop.bounds is None:
            test = origin(next(value for value in self.body if value.op is ops.TEST).args[0])
            done, stop = test.args[:: 1 if test.op is ops.LT else -1] if test.op in (ops.LT, ops.GT) else (test, test)
            length = add(add(of(stop), of(done), -1), multiply(TRIP, WIDTH))
            if done is stop or not is_positional(length) or stop in varying:
                raise NotAStrip
            return length
        start, stop, step = self.loop.bounds
        if start not in varying and stop not in varying and (of(step) == WIDTH or number(step) == 1):
            return add(of(stop), of(start), -1) if of(step) == WIDTH else None
        if number(step) == 1 and all(number(bound) == 0 or self._counts_steps(bound) for bound in (start, stop)):
            return None
        count = ceiling_division(stop)
        if not count or number(start) != 0 or number(step) != 1 or of(count[1]) != WIDTH:
            raise NotAStrip
        return self.positions.positional(count[0])

    def _counts_steps(self, bound: Value) -> bool:
        """`blocks * (BLOCK // STEP)`, as a fix writes it."""
        parts = bound.args[1] if bound.op is ops.MUL else bound
        parts = parts.args[0] if parts.op is ops.CAST else parts
        divides = parts is not bound and parts.op is ops.FLOOR_DIV and parts.args[1] is self.positions.width
        return divides and self.positions.varying.isdisjoint((bound.args[0], parts.args[0]))

    def _classify(self, carried: Carried) -> None:
        """Lanes, a flag that records that the loop ran, or a variable that moves on with the strips."""
        outlives = any(user.op is ops.RESULT for user in carried.users)
        if not outlives:
            self.positions.of(carried)
        elif self.positions.axis_of(carried):
            update = update_of(carried)
            if not update or update.slice.factors or Treatment.FORGETS in update.slice.treatments:
                raise NotAStrip
            if any(value.op is ops.CAST or type(value) is Reduce for value in update.slice.state):
                raise NotAStrip
            self.lanes[carried] = update
            for term in update.terms:
                for value in (term.value, *(each.condition for each in term.path.facts)):
                    self.positions.positional(value)
        else:
            self.latches |= self._latch(carried)
            if any(user not in self.latches and user.op is not ops.RESULT for v in self.latches for user in v.users):
                raise NotAStrip

    def _latch(self, carried: Carried) -> set[Value]:
        """The versions of a variable that each trip either keeps, or sets to what all trips share."""
        found, pending = set[Value]([carried]), [carried.args[1]]
        while pending:
            if (value := pending.pop()) in self.positions.varying and value not in found:
                if value.op not in _PLUMBING or value in self.loop.carried.values():
                    raise NotAStrip
                found.add(value)
                pending += value.args[-2:]
        return found

    def _check_nested(self, value: Value, inner: Loop) -> None:
        """An inner loop must run alike for every element. It may not write: its trips could overlap across strips."""
        if not inner.plain or inner.index in self.positions.varying or _writes(value):
            raise NotAStrip

    def _check(self, value: Value) -> None:
        positions = self.positions
        if type(value) is Transfer and (_writes(value) or value in positions.varying):
            if not (value.op is ops.LOAD or _writes(value)) or not positions.axis_of(value.args[0]):
                raise NotAStrip
            for arg in value.args:
                positions.positional(arg)
        elif value.op.acts or (value.op in _TESTS and value.node is not self.loop.node and value in positions.varying):
            raise NotAStrip
        elif value.op is ops.HINT and value in positions.varying:
            positions.of(value)

    def _check_memory(self) -> None:
        """Each element is stored once, and nothing in the loop reaches it under another position."""
        transfers = [value for value in self.body if type(value) is Transfer]
        for store in (value for value in transfers if _writes(value)):
            address, bases = self.positions.of(store.args[0]), set(store.args[0].dtype.bases)
            if not bases or not self.positions.is_linear(address):
                raise NotAStrip
            for other in transfers:
                theirs = set(other.args[0].dtype.bases)
                shares = not theirs or not all(map(is_number, bases & theirs))
                windows = any("boundary_check" in each.options or _is_window(each.args[0]) for each in (store, other))
                alike = other.args[0] is store.args[0] if windows else self.positions.of(other.args[0]) == address
                # Rows may overlap, and a later trip then loads what another row stored.
                rows = sum(not shapes.is_one(dim) for dim in store.args[0].shape or ()) > 1
                # Under a stride of 0, atomics add up in one place, and a load sees how many have.
                counted = (store.op is ops.ATOMIC_ADD) != (other.op is ops.ATOMIC_ADD)
                if shares and other is not store and (rows or counted or not alike):
                    raise NotAStrip

    def tail_is_inert(self) -> bool:
        """Whether the elements past the range are neither read nor written, and add nothing."""
        if self.length is None:
            return False
        tail = Tail(self.positions, add(POSITION, self.length, -1))
        touching = (value for value in self.body if type(value) is Transfer and value in self.positions.varying)
        inert = all(map(tail.is_masked, touching)) and all(
            any(tail.of(each.condition) == (not each.holds) for each in term.path.facts if each.is_mask)
            or _adds_nothing(tail.of(term.value), update.operator, self.floors.get(carried))
            for carried, update in self.lanes.items()
            for term in update.terms
        )
        if not inert and self.loop.bounds is None:
            raise NotAStrip
        return inert


def _writes(value: Value) -> bool:
    return value.op is ops.STORE or is_unread_atomic_sum(value)


def _is_window(pointer: Value) -> bool:
    while (pointer := origin(pointer)).op in (ops.CARRIED, ops.RESULT, ops.PHI):
        pointer = pointer.args[pointer.op is ops.PHI]
    return pointer.op in (ops.BLOCK_POINTER, ops.ADVANCE)


def _adds_nothing(padding: object, operator: Operator, floor: float | None) -> bool:
    if not isinstance(padding, int | float):
        return False
    covered = floor is not None and (padding <= floor if operator is MAX else padding >= floor)
    return padding == operator.identity or covered


def _check_outside(strips: list[_Strip], width: Value, own: Container[str]) -> None:
    """Outside the loops the width may only size what they use, and their lanes may only be reduced."""
    loops = [strip.loop for strip in strips]
    lanes: set[Value] = set()
    for strip in strips:
        for carried, update in strip.lanes.items():
            # Fewer lanes each collect more, so narrow ones would wrap or round sooner.
            narrow = any(option.bits < 32 for option in carried.dtype.options)
            if narrow and update.operator in (SUM, PRODUCT) and update.slice.carried.name in own:
                raise NotAStrip
            family = _family(carried, update, strips)
            strip.floors[carried] = _finished(family, update.operator, strip.positions, loops)
            lanes |= family
        kept = strip.latches | strip.lanes.keys()
        made = (user for value in strip.body if value not in kept for user in value.users if not strip.loop.holds(user))
        if any(user.args[0] in strip.positions.varying for user in made):
            raise NotAStrip
    seen, pending = set(), [width]
    while pending:
        value = pending.pop()
        if value not in seen and value not in lanes and value.op is not ops.DTYPE:
            seen.add(value)
            if any(loop.holds(value) for loop in loops):
                continue
            if not (value.op.pure or value.op in (ops.BIND, ops.ALIAS, ops.TUPLE, ops.SHAPE, ops.PHI, ops.CHOICE)):
                raise NotAStrip
            pending += value.users


def _family(carried: Value, update: Update, strips: list[_Strip]) -> set[Value]:
    """The lanes wherever they are only handed on: before their loops, between them, and after."""
    family, pending = set[Value](), [carried]
    while pending:
        if (value := pending.pop()) in family or value.op is ops.UNDEFINED:
            continue
        family.add(value)
        strip = next((strip for strip in strips if strip.loop.holds(value)), None)
        if strip and (value not in strip.lanes or strip.lanes[value].operator is not update.operator):
            raise NotAStrip
        if value.op in _PLUMBING:
            pending += value.args[:1] if strip else value.args[-2:]
            pending += (user for user in value.users if user.op in _PLUMBING and (not strip or user.op is ops.RESULT))
        elif not _starts_lanes(value, update.operator):
            raise NotAStrip
    return family


def _starts_lanes(value: Value, operator: Operator) -> bool:
    if operator.better or operator in (AND, OR):  # taking a number in once for each lane does no harm
        return (origin(value.args[0]) if value.op is ops.INVERT else value).op in (ops.FULL, ops.ZEROS)
    return fill_of(value) == operator.identity


def _finished(family: Set[Value], operator: Operator, positions: Positions, loops: list[Loop]) -> float | None:
    """Check that lanes are only reduced. Gives a number that the result is at once combined with, if there is one."""
    floors = []
    for value in (value for value in family if value.op in _PLUMBING and not any(loop.holds(value) for loop in loops)):
        for user in (user for user in value.users if user not in family and user.op is not ops.DTYPE):
            while True:
                if (
                    type(user) is not Reduce
                    or user.operator is not operator
                    or user.indexed
                    or user.shape is None
                    or user.sums_in
                ):
                    raise NotAStrip
                if not positions.axis_of(user):
                    break
                if len(user.users) != 1:
                    raise NotAStrip
                user = user.users[0]
            floors.append(_floor(user, operator))
    return floors[0] if len(floors) == 1 else None


def _floor(result: Value, operator: Operator) -> float | None:
    match result.users:
        case [Extremum(op=operator.combine, nan=Nan.SKIPS) as merge]:
            return fill_of(merge.args[merge.args[0] is result])
    return None
