"""A traced kernel."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Set
from functools import cached_property

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Block, Loop, Place
from ascend_reduce_lint.ir.values import Named, Param, Reduce, Value
from ascend_reduce_lint.source.module import Function

_MERGES = frozenset({ops.PHI, ops.CARRIED, ops.RESULT})


class Trace:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.values: list[Value] = []
        self.loops: list[Loop] = []  # outer loops before inner ones
        self.params: dict[str, Param] = {}
        self.launched = False  # nothing calls it, so its parameters are scalars and pointers
        self.flags_on: Set[str] = frozenset()  # constexprs of the kernel's own that are taken to be true
        self.at: dict[ast.AST, Value] = {}  # the value of each name and call in the kernel's own text
        self.spans: dict[ast.stmt, tuple[Block, int, int]] = {}  # the times of each statement's values
        self.helper_calls: list[tuple[Function, dict[str, Value]]] = []

    @cached_property
    def reductions(self) -> list[Reduce]:
        """Those in the kernel's own text."""
        return [value for value in self.values if type(value) is Reduce and not value.inlined]

    def link_users(self) -> None:
        """Fill `Value.users`. A merge that nothing reads is no use of its inputs."""
        pending = [value for value in self.values if value.op not in _MERGES]
        while pending:
            value = pending.pop()
            for arg in value.args:
                if arg.time >= 0:
                    if not arg.users and arg.op in _MERGES:
                        pending.append(arg)
                    arg.users.append(value)

    def before(self, statement: ast.stmt) -> Place:
        block, start, _ = self.spans[statement]
        return Place(statement, block, start)

    def after(self, statement: ast.stmt) -> Place:
        block, _, end = self.spans[statement]
        return Place(statement, block, end, after=True)

    @cached_property
    def _meanings(self) -> dict[tuple[str, Block], list[Named]]:
        found: dict[tuple[str, Block], list[Named]] = {}
        for value in self.values:
            if isinstance(value, Named) and not value.inlined:
                found.setdefault((value.name, value.block), []).append(value)
        return found

    def meaning(self, name: str, place: Place) -> Named | None:
        """The value that a name of the kernel has at a place."""
        for block in place.block.up_to(None):
            values = self._meanings.get((name, block), ())
            if count := bisect_left(values, place.time, key=lambda value: value.time):
                return values[count - 1]
        return None
