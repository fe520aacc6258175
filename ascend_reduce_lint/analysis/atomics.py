"""Sums that a loop adds to one address in every trip."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.analysis.uses import changes_in
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import SUM
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Reduce, Transfer, Value, readers


def is_unread_atomic_sum(value: Value) -> bool:
    return value.op is ops.ATOMIC_ADD and all(user.op is ops.USE for user in value.users)


def sums_added_atomically(trace: Trace) -> Iterator[tuple[Reduce, Transfer, Loop]]:
    for atomic in trace.values:
        if is_unread_atomic_sum(atomic) and type(atomic) is Transfer and atomic.data and (loop := atomic.block.loop):
            fixed = not any(changes_in(loop, each) for each in (atomic.args[0], atomic.mask) if each)
            if fixed and not atomic.inlined and (reduction := _sum_behind(atomic.data, loop)):
                yield reduction, atomic, loop


def _sum_behind(value: Value, loop: Loop) -> Reduce | None:
    """The one that only this value reads, through casts and factors that the loop does not change."""
    while value.block.loop is loop and len(readers(value)) == 1 and not value.inlined:
        if type(value) is Reduce:
            return value if value.operator is SUM and changes_in(loop, value) else None
        inputs = [arg for arg in value.args if changes_in(loop, arg)]
        scales = value.op is ops.MUL or (value.op is ops.DIV and inputs == [value.args[0]])
        if len(inputs) != 1 or not (scales or value.op in (ops.BIND, ops.CAST, ops.NEG, ops.EXPAND)):
            break
        value = inputs[0]
    return None
