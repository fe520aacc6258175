"""Online softmaxes whose first block can have no live lane, so that they compute -inf minus -inf."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ascend_reduce_lint.analysis.edges import LANE, Axis, Places, atoms, conjuncts, direction, substituted
from ascend_reduce_lint.analysis.facts import Facts, facts_of
from ascend_reduce_lint.analysis.masked import PASSING, Held, Lane, Path, Scenario, operands
from ascend_reduce_lint.analysis.uses import changes_in, is_visible
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.functions import binary
from ascend_reduce_lint.ir.operators import MAX
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, constant, fill_of, form_of, number, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import ZERO, Carried, Param, Reduce, Transfer, Value, origin

_MAX_MASKS = 8
_MAX_DEPTH = 6


class EmptyBlock(NamedTuple):
    subtraction: Value
    mask: Value  # the condition that can be off in a whole block
    loaded: bool  # else it is a window
    total: Carried
    maximum: Carried
    facts: Facts


class _FirstBlockOff(Scenario):
    def __init__(self, loop: Loop, mask: Value, holds: bool, assumed: Facts) -> None:
        super().__init__(assumed)
        self.loop, self.mask, self.holds = loop, form_of(mask), holds

    def derive(self, value: Value, axis: Axis) -> Held:
        if form_of(value) == self.mask:
            return Lane(not self.holds, True, Path(value, None))
        lane = self._derive(value)
        if value.dtype.known is dtypes.INT1 or value.static:
            return lane if lane and lane.exact else None
        return lane or self.sample(value)

    def _derive(self, value: Value) -> Held:
        op, args = value.op, value.args
        if op in PASSING or op is ops.PERMUTE or (type(value) is Carried and value.loop is self.loop):
            return self.of(args[0], None)
        if type(value) is Transfer:
            mask = value.mask and self.of(value.mask, None)
            return self.padding_of(value, None) if mask and mask.exact and not mask.number else None
        if type(value) is Reduce or op is ops.DOT:
            lane = self.of(args[0], None)
            keeps = lane and (lane.number == 0 or not math.isfinite(lane.number))
            return lane if keeps and not getattr(value, "indexed", False) else None
        if op is ops.WHERE or op in (ops.PHI, ops.CHOICE):
            return self.select(value, None) if op is ops.WHERE else self.branch(value, None)
        inputs = operands(value) if self.loop.holds(value) else None
        return self.computed(value, [self.of(each, None) for each in inputs]) if inputs else None

    def select(self, value: Value, axis: Axis) -> Held:
        condition = self.of(value.args[0], None)
        if condition and not condition.exact:
            self._known[value.args[0], None] = None
        return super().select(value, axis)


def empty_blocks(trace: Trace) -> Iterator[EmptyBlock]:
    places = Places()
    for loop in trace.loops:
        maxima = [each for each in loop.carried.values() if fill_of(each.args[0]) == -math.inf]
        if maxima and (found := next(_in_loop(loop, maxima[0], trace, places), None)):
            yield found


def _in_loop(loop: Loop, maximum: Carried, trace: Trace, places: Places) -> Iterator[EmptyBlock]:
    inside = trace.values[loop.start : loop.end]
    axes = {axis for value in inside if type(value) is Reduce and value.operator is MAX for axis in _axes(value)}
    masks: dict[tuple[Value, bool], tuple[bool, Value]] = {}
    for value in inside:
        mask, on = (value.mask, [True]) if type(value) is Transfer else (None, [True, False])
        mask = value.args[0] if value.op is ops.WHERE else mask
        for part, axis, holds in (p for a in axes for each in on if mask for p in conjuncts(mask, a, each)):
            loaded = axis is not None and _is_loaded(part, loop)
            if loaded or (
                axis is not None and any(_is_window(each, loop) for each in _bounds(part, axis, holds, places))
            ):
                masks.setdefault((part, holds), (loaded, value))
    for (mask, holds), (loaded, user) in list(masks.items())[:_MAX_MASKS]:
        scenario = _FirstBlockOff(loop, mask, holds, facts_of(user.block) | facts_of(mask.block))
        if any(changes_in(loop, each.condition) for each in scenario.assumed):
            continue  # the loop may skip such a block
        for total in loop.carried.values():
            lane = scenario.of(total.args[1], None)
            if lane and lane.emptied and is_visible(total):
                yield EmptyBlock(lane.emptied, mask, loaded, total, maximum, scenario.assumed)


def _bounds(test: Value, axis: int, holds: bool, places: Places) -> Iterator[Form | None]:
    """Its own, or the two of `tl.abs(distance) <= width`."""
    yield places.bound(test, axis, holds)
    if test.op not in ops.MIRRORED:
        return
    for op, (near, width) in ((test.op, test.args), (ops.MIRRORED[test.op], test.args[::-1])):
        if (op in (ops.LT, ops.LE)) == holds and (near := origin(near)).op is ops.ABS:
            for distance in (near.args[0], binary(ops.SUB, ZERO, near.args[0])):
                yield places.bound(binary(op, distance, width), axis, holds)


def _axes(reduction: Reduce) -> list[int]:
    return [axis - len(reduction.args[0].shape or ()) for axis in shapes.reduced_axes(reduction) or ()]


def _is_loaded(mask: Value, loop: Loop, depth: int = 0) -> bool:
    """Whether a tile that the loop loads decides it."""
    mask = origin(mask)
    if not mask.shape or not loop.holds(mask) or depth > _MAX_DEPTH:
        return False
    if mask.op in ops.COMPARISONS:
        # An order against a variable is a causal mask or a tail, by loaded positions. The others test for NaN or inf.
        fills = [fill for side in mask.args if (fill := fill_of(side)) is not None]
        if (mask.op in ops.MIRRORED and not fills) or same(*mask.args) or any(abs(fill) > 1 for fill in fills):
            return False
    passes = mask.op in ops.COMPARISONS or mask.op in (ops.CAST, ops.EXPAND, ops.BIT_AND, ops.SHIFT_RIGHT)
    return mask.op is ops.LOAD or (passes and any(_is_loaded(arg, loop, depth + 1) for arg in mask.args))


def _is_window(bound: Form | None, loop: Loop) -> bool:
    """Whether it cuts off the first lanes, up to a place that the loop's start knows nothing of."""
    if not bound or direction(bound) >= 0 or loop not in atoms(bound) or not loop.bounds:
        return False
    first = substituted(bound, {LANE: constant(0), loop: constant(0)})
    terms = [(monomial, coefficient) for monomial, coefficient in first if monomial]
    widths = (part for monomial, coefficient in terms if coefficient < 0 for part, _ in monomial)
    moves = any(coefficient > 0 for _, coefficient in terms)
    return moves and number(loop.bounds[0]) is not None and all(type(part) is Param for part in widths)
