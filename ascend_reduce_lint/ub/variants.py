"""The part of a kernel that is compiled under one setting of its flags, and which of its values are instructions."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Block, Loop
from ascend_reduce_lint.ir.symbolic import Form, fill_of, form_of
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Alias, Transfer, Value, is_absent, origin
from ascend_reduce_lint.ub.cases import Flags, Tests
from ascend_reduce_lint.ub.placement import Addressing, may_be_contiguous

MERGES = (ops.PHI, ops.CHOICE)
_VIEWS = frozenset({ops.BIND, ops.EXPAND, ops.RESHAPE, ops.VIEW, ops.RAVEL, ops.HINT, ops.ITEM, ops.USE})
_READERS = frozenset({*ops.REDUCTIONS, ops.DOT, ops.GET_ELEMENT})
_MAX_SOURCES = 8


class Passive(NamedTuple):
    """A scalar, or offsets or a mask that the scalar unit works out. It takes no room."""

    loop: Loop | None  # the innermost in which it changes
    constant: Hashable = None  # which one, if it is known when compiling
    sources: Sequence[Value] = ()  # the tiles that offsets are taken from


class Variant:
    def __init__(self, trace: Trace, tests: Tests, flags: Flags) -> None:
        self._tests, self._flags = tests, dict(flags)
        self._running: dict[Block | None, bool] = {None: True}
        self.addressing = Addressing(self.arms)
        self._repeats = self._repeated_ranges(trace)
        used, held = self._demand(trace)
        self.data = [value for value in trace.values if value in held]  # all but offsets, and masks that only slice
        self.instructions: list[Value] = []
        self.views: dict[Value, Value] = {}  # other names for a value
        self.passive: dict[Value, Passive] = {}
        self.fills: dict[Value, float] = {}
        for value in trace.values:
            if value in used:
                self._sort(value, value in held)
        self.tiles = set(self.instructions)
        addresses = (value.args[0] for value in self.instructions if type(value) is Transfer)
        self.has_open_strides = any(may_be_contiguous(self.addressing.strides(address)) for address in addresses)

    def arms(self, merge: Value) -> list[Value]:
        truth = self._tests.truth(merge.args[0], self._flags)
        return [arm for arm in (merge.args[1:] if truth is None else [merge.args[2 - truth]]) if not is_absent(arm)]

    def _runs(self, block: Block | None) -> bool:
        if block and block not in self._running:
            truth = block.condition and self._tests.truth(block.condition, self._flags)
            self._running[block] = truth in (None, block.taken) and self._runs(block.parent)
        return self._running[block]

    def _repeated_ranges(self, trace: Trace) -> dict[Value, Value]:
        """Triton keeps only the first of equal `tl.arange`s. If a later one is data, its tile lives from there on."""
        firsts: dict[Form, Value] = {}
        repeats = {}
        for value in trace.values:
            if value.op is ops.ARANGE and self._runs(value.block):
                first = firsts.setdefault(form_of(value), value)
                arms = (block for block in first.block.up_to(None) if block.condition and not block.condition.static)
                if not all(arm in value.block.up_to(None) for arm in arms):
                    firsts[form_of(value)] = value
                elif first is not value:
                    repeats[value] = first
        return repeats

    def _demand(self, trace: Trace) -> tuple[set[Value], set[Value]]:
        """The values that have an effect, and those of them that are data."""
        roots = (value for value in trace.values if value.op.acts or value.op is ops.TEST or value.op is ops.USE)
        pending = [(value, value.op is not ops.TEST) for value in roots if self._runs(value.block)]
        used, held = set[Value](), set[Value]()
        while pending:
            value, holds = pending.pop()
            holds = holds or type(value) is Transfer or value.op in _READERS
            if value.time >= 0 and value not in (held if holds else used) and value.op not in (ops.DTYPE, ops.SHAPE):
                used.add(value)
                if holds:
                    held.add(value)
                pending += self._inputs(value, holds)
        return used, held

    def _inputs(self, value: Value, holds: bool) -> Iterator[tuple[Value, bool]]:
        if type(value) is Transfer:
            yield from ((arg, arg is value.data) for arg in value.args)
            yield from ((term, True) for term in self.addressing.beyond_slices(value.mask))
        elif value in self._repeats:
            yield self._repeats[value], holds
        elif value.op is ops.WHERE:
            yield value.args[0], holds and not self.addressing.is_slice(value.args[0])
            yield from ((arm, holds) for arm in value.args[1:])
        elif value.op in MERGES:
            yield from ((arm, holds) for arm in self.arms(value))
        elif value.op is not ops.ZEROS_LIKE:
            yield from ((arg, holds) for arg in ([value.target] if type(value) is Alias else value.args))

    def _sort(self, value: Value, is_data: bool) -> None:
        op, is_tile = value.op, is_data and value.shape != ()
        args = self.arms(value) if op in MERGES else [value.target] if type(value) is Alias else value.args
        if first := self._repeats.get(value):
            self.views[value] = first
            return
        if op in _VIEWS or (op in (ops.ALIAS, *MERGES) and len(args) == 1) or (op is ops.RESULT and is_tile):
            self.views[value] = self.views.get(args[0], args[0])
            return
        if (is_tile and not value.static) or op in _READERS or returns_early(value) or _moves_tiles(value):
            self.instructions.append(value)
            if op in (ops.FULL, ops.ZEROS, ops.ZEROS_LIKE, ops.ADD, ops.SUB) and (fill := fill_of(value)) is not None:
                self.fills[value] = fill
        elif value.static:
            self.passive[value] = Passive(None, constant_of(value) if is_data else value)
        elif op is ops.PROGRAM_ID or not args or not (op.pure or op in (ops.UNKNOWN, *MERGES)):
            self.passive[value] = Passive(value.block.loop)
        else:
            parts = [self._as_part(self.views.get(arg, arg)) for arg in (*args, *value.args[:1])]
            loops = (part.loop for part in parts if part.loop and part.loop.holds(value))
            sources = list(dict.fromkeys(tile for part in parts for tile in part.sources))[:_MAX_SOURCES]
            constant = value.shape == () and all(part.constant is not None for part in parts)
            loop = max(loops, key=lambda loop: loop.start, default=None)
            self.passive[value] = Passive(loop, constant_of(value) if constant else None, sources)

    def _as_part(self, value: Value) -> Passive:
        if value.time < 0 or value.op in (ops.DTYPE, ops.SHAPE):
            return Passive(None, value)
        return self.passive.get(value) or Passive(value.block.loop, None, [value] if value.shape != () else [])


def constant_of(value: Value) -> Hashable:
    fill = fill_of(value)
    return origin(value) if fill is None else fill


def returns_early(value: Value) -> bool:
    node = value.node
    is_branch = value.op is ops.TEST and not value.args[0].static
    return is_branch and type(node) is ast.If and type(node.body[-1]) is ast.Return


def _moves_tiles(value: Value) -> bool:
    return type(value) is Transfer and value.args[0].shape != ()
