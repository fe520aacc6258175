"""Running argmax and argmin: a best value and its index, updated together and otherwise unread."""

from __future__ import annotations

from typing import NamedTuple

from ascend_reduce_lint.analysis.accumulators import MIRRORED
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.symbolic import same
from ascend_reduce_lint.ir.values import Loop, Value, origin, readers


class Search(NamedTuple):
    loop: Loop
    operator: Operator
    reductions: list[Value]  # the one that gives the index comes first
    best: Value  # the two carried variables
    position: Value
    offsets: list[Value]  # what is added to the index within the block
    parts: set[Value]  # everything in the loop that belongs to the search
    strict: bool  # only a strictly better block wins
    by_maximum: bool  # the best value is kept with tl.maximum, not with the comparison
    value_casts: list[Value]


class _Mismatch(Exception):
    pass


def search_of(reduction: Value) -> Search | None:
    loop = reduction.block.loop
    if loop is None or reduction.block is not loop.body:
        return None
    for index in loop.carried.values():
        try:
            return _Matcher(loop, reduction).match(index)
        except _Mismatch:
            continue
    return None


class _Matcher:
    def __init__(self, loop: Loop, reduction: Value) -> None:
        self.loop = loop
        self.reduction = reduction
        self.parts = {reduction}
        self.reductions = [reduction]
        self.offsets: list[Value] = []
        self.value_casts: list[Value] = []

    def _take(self, value: Value) -> Value:
        """Look through assignments, and count them as part of the search."""
        while value.op == "bind" and self.loop.holds(value):
            self.parts.add(value)
            value = value.args[0]
        self.parts.add(value)
        return value

    def _selection(self, carried: Value) -> tuple[Value, Value]:
        """The condition and the new value in `carried = new if condition else carried`."""
        end = self._take(carried.args[1])
        if end.op not in ("where", "phi"):
            raise _Mismatch
        condition, new, old = end.args if end.op == "where" else (end.args[2], *end.args[:2])
        if old is not carried:
            raise _Mismatch
        if end.op == "phi":
            self.parts.update(user for user in condition.users if user.op == "effect" and user.node is end.node)
        return self._take(condition), new

    def match(self, index: Value) -> Search:
        operator = self.reduction.detail.operator
        comparison, position = self._selection(index)
        self._position(position)
        if comparison.op not in MIRRORED:
            raise _Mismatch
        best_first = comparison.args[0].op == "carried"
        best, value = comparison.args if best_first else comparison.args[::-1]
        relation = MIRRORED[comparison.op] if best_first else comparison.op
        if best not in self.loop.carried.values() or not relation.startswith(operator.better):
            raise _Mismatch
        self._value(value)
        end = self._take(best.args[1])
        by_maximum = end.op == operator.combines[0] and not end.detail and best in end.args
        if by_maximum:
            self._value(end.args[end.args[0] is best])
        else:
            condition, new = self._selection(best)
            if not same(condition, comparison):
                raise _Mismatch
            self._value(new)
        self.parts |= {best, index}
        if any(self.loop.holds(user) and user not in self.parts for part in self.parts for user in readers(part)):
            raise _Mismatch
        strict = relation == operator.better
        found = self.reductions, best, index, self.offsets, self.parts, strict, by_maximum, self.value_casts
        return Search(self.loop, operator, *found)

    def _is_item(self, value: Value, position: int) -> bool:
        return value.op == "item" and value.detail == position and self._take(value.args[0]) is self.reduction

    def _position(self, value: Value) -> None:
        value = self._take(value)
        if value.op == "cast":
            self._position(value.args[0])
        elif value.op == "+":
            local, offset = value.args if self._leads_to_reduction(value.args[0]) else value.args[::-1]
            self.offsets.append(offset)
            self._position(local)
        elif value is not self.reduction and not self._is_item(value, 1):
            raise _Mismatch

    def _leads_to_reduction(self, value: Value, depth: int = 0) -> bool:
        value = origin(value)
        if value.op in ("cast", "item", "+") and depth < 8:
            return any(self._leads_to_reduction(arg, depth + 1) for arg in value.args)
        return value is self.reduction

    def _value(self, value: Value) -> None:
        value = self._take(value)
        first = self.reduction
        if value.op == "cast":
            self.value_casts.append(value)
            self._value(value.args[0])
        elif value.op == "reduce" and value is not first:  # tl.max beside tl.argmax
            twin = value.detail._replace(indexed=True, axis=first.detail.axis) == first.detail
            axes = value.detail.axis, first.detail.axis
            if not (
                twin and value.args[0] is first.args[0] and all(axes) and same(*axes) and value.block is first.block
            ):
                raise _Mismatch
            self.reductions += [] if value in self.reductions else [value]
        elif not self._is_item(value, 0):
            raise _Mismatch
