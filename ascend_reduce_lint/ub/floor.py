"""The least unified buffer that a kernel can need, whatever its dtypes and flags turn out to be."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Alias, Carried, Reduce, Value, origin
from ascend_reduce_lint.ub.buffers import Buffer, Buffers
from ascend_reduce_lint.ub.placement import NO_DATA
from ascend_reduce_lint.ub.targets import Target

_MAX_FOLLOWED = 32
_COMPUTING = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.EXP, ops.EXP2, ops.ABS})
_SCALING = _COMPUTING | {ops.BIND, ops.EXPAND, ops.SQRT, ops.RSQRT, ops.LOG}


class Floor(Buffers):
    def __init__(self, trace: Trace, target: Target) -> None:
        # Matrix products use other buffers, and the compiler splits their kernels across cores.
        has_dot = any(value.op is ops.DOT for value in trace.values)
        super().__init__(trace, () if has_dot else _certain_buffers(trace, target))


def _certain_buffers(trace: Trace, target: Target) -> Iterator[Buffer]:
    """What a reduction reads must be in the buffer, as must the lanes that a loop around it carries."""
    used = _reaching_memory(trace)
    loaded = _computed_from_loads(trace)
    for value in trace.values:
        if value.op not in (ops.LOAD, *ops.REDUCTIONS, ops.CARRIED) or value not in used or value not in loaded:
            continue
        tile = origin(value.args[0]) if type(value) is Reduce else value
        shape, loop = shapes.exact(tile.shape), value.block.loop
        if not shape or any(block.condition for block in value.block.up_to(None)):
            continue
        width = _least_bytes(tile)
        if type(value) is Carried and loop and not loop.unrolled and tile.dtype.bits:
            if not any(value.name in outer.carried for outer in loop.nest() if outer is not loop):
                yield Buffer(loop.start, loop.end - 1, shape, width)
        elif value.op is ops.LOAD:
            yield Buffer(value.time, value.time, shape, width)
        elif type(value) is Reduce and not _loop_carries(tile) and not target.fuses:
            widens = value.operator and value.operator.better and not value.indexed
            plain = value.op in (ops.MAX, ops.MIN)
            yield Buffer(value.time, value.time, shape, max(width, 4 if widens and plain else 1))
            if kept := _kept_beside(tile, value, used, loaded):
                yield Buffer(value.time, value.time, shape, _least_bytes(kept))


def _least_bytes(tile: Value) -> float:
    bits = min(each.bits for each in tile.dtype.options)
    # An unrolled loop may change a variable's dtype, but adding to it never narrows an fp32.
    if tile.op is ops.RESULT and type(lanes := tile.args[0]) is Carried and lanes.args[0].dtype.known is dtypes.FLOAT32:
        end = origin(lanes.args[1])
        grows = end.op in (ops.ADD, ops.MUL, ops.MAXIMUM, ops.MINIMUM, ops.WHERE) and lanes in map(origin, end.args)
        bits = 32 if grows else bits
    return max(bits, 8) / 8


def _kept_beside(operand: Value, reduction: Reduce, used: set[Value], loaded: set[Value]) -> Value | None:
    """A tile that the operand was computed from, and that is combined with the result, as in a norm or a softmax."""
    after: list[Value] = [reduction]
    for value in after:  # it grows
        if len(after) < _MAX_FOLLOWED and not shapes.equal(value.shape, operand.shape):
            after += (user for user in value.users if user.block is value.block and user.op in _SCALING)
    sources = [operand]
    for value in sources:  # it grows
        if len(sources) < _MAX_FOLLOWED and value.op in _COMPUTING:
            sources += (origin(arg) for arg in value.args if shapes.equal(arg.shape, operand.shape))
    partners = {origin(arg) for value in after if value in used for arg in value.args}
    fit = (each for each in sources[1:] if each in partners and each in loaded and not _loop_carries(each))
    return next((each for each in fit if each.block is reduction.block), None)


def _loop_carries(tile: Value) -> bool:
    """Its buffer may be one that is counted already."""
    return tile.op is ops.CARRIED or any(user.op is ops.CARRIED for bind in tile.users for user in bind.users)


def _reaching_memory(trace: Trace) -> set[Value]:
    """The values that the compiler cannot drop as unused."""
    stores = (value for value in trace.values if value.op in (ops.STORE, ops.ATOMIC, ops.ATOMIC_ADD, ops.ATOMIC_CAS))
    pending = [
        store for store in stores if not any(b.condition and b.condition.static for b in store.block.up_to(None))
    ]
    used = set(pending)
    while pending:
        value = pending.pop()
        if value.op in NO_DATA or (value.op in (ops.PHI, ops.CHOICE) and value.args[0].static):
            continue
        for arg in [value.target] if type(value) is Alias else value.args:
            if arg not in used:
                used.add(arg)
                pending.append(arg)
    return used


def _computed_from_loads(trace: Trace) -> set[Value]:
    pending = [value for value in trace.values if value.op is ops.LOAD and value.shape]
    found = set(pending)
    while pending:
        for user in pending.pop().users:
            if user not in found and user.op not in NO_DATA:
                found.add(user)
                pending.append(user)
    return found
