"""The part of a kernel that is compiled under one setting of its flags."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Block
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Alias, Reduce, Transfer, Value, is_absent
from ascend_reduce_lint.ub.cases import Flags, Tests
from ascend_reduce_lint.ub.placement import Addressing, may_be_contiguous


class Variant:
    def __init__(self, trace: Trace, tests: Tests, flags: Flags) -> None:
        self._tests, self._flags = tests, dict(flags)
        self._running: dict[Block | None, bool] = {None: True}
        self.addressing = Addressing(self.arms)
        self.held: set[Value] = set()  # in the buffer, as offsets and the masks that only slice are not
        used: set[Value] = set()
        roots = (value for value in trace.values if value.op.acts or value.op in (ops.TEST, ops.USE))
        pending = [(value, True) for value in roots if self._runs(value.block)]
        while pending:
            value, holds = pending.pop()
            holds = holds or type(value) in (Transfer, Reduce) or value.op is ops.DOT
            if (
                value not in (self.held if holds else used)
                and value.time >= 0
                and value.op not in (ops.DTYPE, ops.SHAPE)
            ):
                used.add(value)
                self.held.update([value] * holds)
                pending += self._inputs(value, holds)
        self.values = [value for value in trace.values if value in used]  # those that have an effect
        self.has_open_strides = any(
            may_be_contiguous(self.addressing.strides(value.args[0]))
            for value in self.values
            if type(value) is Transfer
        )

    def arms(self, merge: Value) -> list[Value]:
        truth = self._tests.truth(merge.args[0], self._flags)
        return [arm for arm in (merge.args[1:] if truth is None else [merge.args[2 - truth]]) if not is_absent(arm)]

    def _runs(self, block: Block | None) -> bool:
        if block and block not in self._running:
            truth = block.condition and self._tests.truth(block.condition, self._flags)
            self._running[block] = truth in (None, block.taken) and self._runs(block.parent)
        return self._running[block]

    def _inputs(self, value: Value, holds: bool) -> Iterator[tuple[Value, bool]]:
        if type(value) is Transfer:
            yield from ((arg, False) for arg in value.args)
            yield from ((term, True) for term in self.addressing.beyond_slices(value.mask))
            yield from [(value.data, True)] if value.data else ()
        elif value.op is ops.WHERE:
            yield value.args[0], holds and not self.addressing.is_slice(value.args[0])
            yield from ((arm, holds) for arm in value.args[1:])
        elif value.op in (ops.PHI, ops.CHOICE):
            yield from ((arm, holds) for arm in self.arms(value))
        elif value.op is not ops.ZEROS_LIKE:
            yield from ((arg, holds) for arg in ([value.target] if type(value) is Alias else value.args))
