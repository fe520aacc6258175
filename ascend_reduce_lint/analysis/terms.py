"""The reductions that an update adds to its accumulator, and what is done to each on its way there."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ascend_reduce_lint.analysis.accumulators import Step
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.operators import SUM, Operator
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.values import Loop, Value, origin, readers

_MAX_CHAIN = 400


class Term(NamedTuple):
    operand: Value  # the tile that lanes would collect
    path: tuple[Value, ...]  # from its first reduction outwards: reductions, casts, new axes and scales
    inverse: bool = False
    temporaries: tuple[Value, ...] = ()  # the assignments and merges that it passes through

    @property
    def reductions(self) -> list[Value]:
        return [value for value in self.path if value.op == "reduce"]

    @property
    def scales(self) -> list[Value]:
        return [value for value in self.path if value.op in ("*", "/")]


class Rest(NamedTuple):
    """A part of an update that stays in the loop."""

    value: Value
    inverse: bool


class TermFinder:
    def __init__(
        self, loop: Loop, operator: Operator, movable: Callable[[Value], bool], invariant: Callable[[Value], bool]
    ) -> None:
        self.loop = loop
        self.operator = operator
        self.movable = movable
        self.invariant = invariant

    def split(self, step: Step) -> list[Term | Rest]:
        if step.fold:
            return [Term(step.value, (step.fold,))] if self.movable(step.fold) else [Rest(step.value, False)]
        if step.extra_reader:
            terms = self._terms(step.value, 0, allowed_readers=2)
            if terms and step.cast:
                terms = [term._replace(path=(*term.path, step.cast)) for term in terms]
            return [*terms] if terms else [Rest(step.value, False)]
        return self._parts(step.value, step.inverse)

    def _combines(self, value: Value) -> bool:
        return value.op in (*self.operator.combines, self.operator.inverse) and not value.detail

    def _parts(self, value: Value, inverse: bool) -> list[Term | Rest]:
        if self._combines(value):
            parts = self._parts(value.args[0], inverse) + self._parts(value.args[1], inverse ^ (value.op == "-"))
            if any(isinstance(part, Term) for part in parts):
                return parts
        elif terms := self._terms(value, 0):
            return [term._replace(inverse=term.inverse ^ inverse) for term in terms]
        return [Rest(value, inverse)]

    def _terms(self, value: Value, depth: int, allowed_readers: int = 1) -> list[Term]:
        """The terms that make up all of `value`. None at all if any part of it is something else."""
        if not self.loop.holds(value) or value.inlined or len(readers(value)) != allowed_readers or depth > _MAX_CHAIN:
            return []
        op, args, depth = value.op, value.args, depth + 1
        if op == "reduce":
            return self._reduced(value, depth)
        if op == "bind":
            return [t._replace(temporaries=(*t.temporaries, value)) for t in self._terms(args[0], depth)]
        if op == "phi" or self._combines(value):
            left, right = self._terms(args[0], depth), self._terms(args[1], depth)
            if not (left and right):
                return []
            terms = left + [term._replace(inverse=term.inverse ^ (op == "-")) for term in right]
            return [t._replace(temporaries=(*t.temporaries, value)) for t in terms] if op == "phi" else terms
        if op == "neg" and self.operator is SUM:
            return [term._replace(inverse=not term.inverse) for term in self._terms(args[0], depth)]
        inner = self._wrapped(value, depth)
        if op == "expand" and not all(
            shapes.equal(term.path[-1].shape, args[0].shape) for term in inner[1:] + inner[:-1]
        ):
            return []
        return [term._replace(path=(*term.path, value)) for term in inner]

    def _wrapped(self, value: Value, depth: int) -> list[Term]:
        op, args = value.op, value.args
        if op == "expand" or (op == "cast" and not _rounds(value)):
            return self._terms(args[0], depth)
        if op in ("*", "/") and (self.operator is SUM or self.operator.better):
            for inner, scale in (args, args[::-1]) if op == "*" else (args,):
                # Only a positive scale keeps the order of values.
                commutes = self.operator is SUM or 0 < (number(scale) or 0) < math.inf
                if commutes and (terms := self._terms(inner, depth)) and self.invariant(scale):
                    return terms
        return []

    def _reduced(self, value: Value, depth: int) -> list[Term]:
        operand = value.args[0]
        if value.detail.operator is not self.operator or value.detail.indexed or not self.movable(value):
            return []
        inner = self._terms(operand, depth)
        if len(inner) == 1 and inner[0].path[0].block is value.block:
            return [inner[0]._replace(path=(*inner[0].path, value))]
        return [] if self._follows_inner_loop(operand) else [Term(operand, (value,))]

    def _follows_inner_loop(self, operand: Value) -> bool:
        """Reducing an inner loop's lanes once it ends is the form that we recommend."""
        while (operand := origin(operand)).op == "cast" or (operand.op == "phi" and operand.args[2].static):
            operand = operand.args[operand.args[0].op == "undefined"]
        return operand.op == "result" and self.loop.holds(operand)


def _rounds(cast: Value) -> bool:
    """A float cut to an integer, or anything cut to a bool, once a block is not the same as once in all."""
    source, target = cast.args[0].dtype, cast.dtype
    return (dtypes.is_float(source) and dtypes.is_int(target)) or (target == "int1" and source != "int1")
