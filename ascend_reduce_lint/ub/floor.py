"""The least unified buffer that a kernel can need, whatever its dtypes and flags turn out to be."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.values import Trace, Value, origin
from ascend_reduce_lint.ub.buffers import Buffer, Buffers
from ascend_reduce_lint.ub.placement import NO_DATA
from ascend_reduce_lint.ub.targets import Target


class Floor(Buffers):
    def __init__(self, trace: Trace, target: Target) -> None:
        # Matrix products use other buffers, and the compiler splits their kernels across cores.
        has_dot = any(value.op == "dot" for value in trace.values)
        super().__init__(trace, () if has_dot else _certain_buffers(trace, target))


def _certain_buffers(trace: Trace, target: Target) -> Iterator[Buffer]:
    """What a reduction reads must be in the buffer, as must the lanes that a loop around it carries."""
    used = _reaching_memory(trace)
    loaded = _computed_from_loads(trace)
    for value in trace.values:
        if value.op not in ("load", "reduce", "carried") or value not in used or value not in loaded:
            continue
        tile = origin(value.args[0]) if value.op == "reduce" else value
        shape, loop = shapes.exact(tile.shape), value.block.loop
        if not shape or any(block.condition for block in value.block.up_to(None)):
            continue
        width = (dtypes.bits(tile.dtype) or 8) / 8
        if value.op == "carried" and loop and not loop.unrolled and dtypes.bits(tile.dtype):
            if not any(value.detail in outer.carried for outer in loop.nest() if outer is not loop):
                yield Buffer(loop.start, loop.end - 1, shape, width)
        elif value.op == "load":
            yield Buffer(value.time, value.time, shape, width)
        elif value.op == "reduce" and not _loop_carries(tile) and not target.fuses:
            widens = value.detail.operator and value.detail.operator.better and not value.detail.indexed
            plain = value.node and getattr(value.node.func, "attr", "") in ("max", "min")
            yield Buffer(value.time, value.time, shape, max(width, 4 if widens and plain else 1))


def _loop_carries(tile: Value) -> bool:
    """Its buffer may be one that is counted already."""
    return tile.op == "carried" or any(user.op == "carried" for bind in tile.users for user in bind.users)


def _reaching_memory(trace: Trace) -> set[Value]:
    """The values that the compiler cannot drop as unused."""
    stores = (value for value in trace.values if value.op in ("store", "atomic"))
    pending = [
        store for store in stores if not any(b.condition and b.condition.static for b in store.block.up_to(None))
    ]
    used = set(pending)
    while pending:
        value = pending.pop()
        if value.op in NO_DATA or (value.op in ("phi", "choice") and value.args[2].static):
            continue
        for arg in [value.detail] if value.op == "call" and value.detail else value.args:
            if arg not in used:
                used.add(arg)
                pending.append(arg)
    return used


def _computed_from_loads(trace: Trace) -> set[Value]:
    pending = [value for value in trace.values if value.op == "load" and value.shape]
    found = set(pending)
    while pending:
        for user in pending.pop().users:
            if user not in found and user.op not in NO_DATA:
                found.add(user)
                pending.append(user)
    return found
