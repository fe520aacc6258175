"""Running argmax and argmin: a best value and its index, updated together and otherwise unread."""

from __future__ import annotations

from typing import NamedTuple

from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.values import SELECTIONS, Carried, Extremum, Nan, Reduce, Value, origin, readers


class Search(NamedTuple):
    operator: Operator
    reductions: list[Reduce]  # the one that gives the index comes first
    best: Carried
    position: Carried
    offsets: list[Value]  # what is added to the index within the block
    parts: set[Value]  # everything in the loop that belongs to the search
    strict: bool  # only a strictly better block wins
    replaces_nan: bool  # the best value is kept with a tl.maximum, by which a number may replace a NaN
    value_casts: list[Value]
    index_casts: list[Value]


class _Mismatch(Exception):
    pass


def search_of(reduction: Reduce) -> Search | None:
    loop = reduction.block.loop
    for index in loop.carried.values() if loop and loop.body in (reduction.block, reduction.block.parent) else ():
        try:
            return _Matcher(index, reduction).match()
        except _Mismatch:
            continue
    return None


class _Matcher:
    def __init__(self, index: Carried, reduction: Reduce) -> None:
        self.index, self.loop, self.reduction = index, index.loop, reduction
        self.parts: set[Value] = {reduction}
        self.reductions = [reduction]
        self.offsets: list[Value] = []
        self.value_casts: list[Value] = []
        self.index_casts: list[Value] = []

    def _take(self, value: Value) -> Value:
        """Look through assignments, and count them as part of the search."""
        while value.op is ops.BIND and self.loop.holds(value):
            self.parts.add(value)
            value = value.args[0]
        self.parts.add(value)
        return value

    def _selection(self, carried: Value) -> tuple[Value, Value]:
        """The condition and the new value in `carried = new if condition else carried`."""
        end = self._take(carried.args[1])
        if end.op not in SELECTIONS or self._take(end.args[2]) is not carried:
            raise _Mismatch
        self.parts.update(user for user in end.args[0].users if user.op is ops.TEST and user.node is end.node)
        return self._take(end.args[0]), end.args[1]

    def match(self) -> Search:
        operator = self.reduction.operator
        comparison, position = self._selection(self.index)
        self._position(position)
        # The index may be looked for only in a block that wins.
        if (arm := self.reduction.block) is not self.loop.body and not (
            arm.taken and arm.condition and origin(arm.condition) is comparison
        ):
            raise _Mismatch
        if comparison.op not in ops.MIRRORED or not operator or not operator.better:
            raise _Mismatch
        best_first = type(origin(comparison.args[0])) is Carried
        best, value = comparison.args if best_first else comparison.args[::-1]
        best, relation = self._take(best), ops.MIRRORED[comparison.op] if best_first else comparison.op
        greater = relation in (ops.GT, ops.GE)
        if type(best) is not Carried or best.loop is not self.loop or greater != (operator.better is ops.GT):
            raise _Mismatch
        self._value(value)
        end = self._take(best.args[1])
        by_maximum = type(end) is Extremum and end.op is operator.combine
        if by_maximum:
            old, new = end.args if origin(end.args[0]) is best else end.args[::-1]
            matches = self._take(old) is best
        else:
            condition, new = self._selection(best)
            matches = same(condition, comparison)
        self._value(new)
        self.parts.add(self.index)
        ends = [carried.args[1] for carried in (best, self.index)]
        strays = (user for part in self.parts for user in readers(part) if user not in self.parts)
        if not matches or any(
            user.op is not ops.RESULT or user.args[0] not in (best, self.index, *ends) for user in strays
        ):
            raise _Mismatch
        replaces_nan = by_maximum and type(end) is Extremum and end.nan is not Nan.PROPAGATES
        found = self.offsets, self.parts, relation is operator.better, replaces_nan, self.value_casts, self.index_casts
        return Search(operator, self.reductions, best, self.index, *found)

    def _is_item(self, value: Value, position: int) -> bool:
        return (
            value.op is ops.ITEM and number(value.args[1]) == position and self._take(value.args[0]) is self.reduction
        )

    def _position(self, value: Value) -> None:
        value = self._take(value)
        if value.op is ops.CAST:
            self.index_casts.append(value)
            self._position(value.args[0])
        elif value.op is ops.ADD:
            local, offset = value.args if self._leads_to_reduction(value.args[0]) else value.args[::-1]
            self.offsets.append(offset)
            self._position(local)
        elif value is not self.reduction and not self._is_item(value, 1):
            raise _Mismatch

    def _leads_to_reduction(self, value: Value, depth: int = 0) -> bool:
        value = origin(value)
        if value.op in (ops.CAST, ops.ITEM, ops.ADD) and depth < 8:
            return any(self._leads_to_reduction(arg, depth + 1) for arg in value.args)
        return value is self.reduction

    def _value(self, value: Value) -> None:
        value, first = self._take(value), self.reduction
        if value.op is ops.CAST:
            self.value_casts.append(value)
            self._value(value.args[0])
        elif type(value) is Reduce and value is not first:  # tl.max beside tl.argmax
            alike = (value.operator, value.keep_dims, value.block) == (first.operator, first.keep_dims, self.loop.body)
            axes = shapes.reduced_axes(value)
            same_axis = (
                axes == shapes.reduced_axes(first)
                if axes
                else value.axis and first.axis and same(value.axis, first.axis)
            )
            if value.indexed or not (alike and same_axis and same(value.args[0], first.args[0])):
                raise _Mismatch
            self.reductions += [] if value in self.reductions else [value]
        elif value.op is ops.GET_ELEMENT:  # the tile, read at its argmax
            indices = self._take(value.args[1])
            if indices.op is not ops.TUPLE or len(indices.args) != 1 or not same(value.args[0], first.args[0]):
                raise _Mismatch
            index = self._take(indices.args[0])
            if index.op is ops.CAST and index.dtype.is_int and (index.dtype.bits or 0) >= 32:
                index = self._take(index.args[0])
            if index is not first and not self._is_item(index, 1):
                raise _Mismatch
        elif not self._is_item(value, 0):
            raise _Mismatch
