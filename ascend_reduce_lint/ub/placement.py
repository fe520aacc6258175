"""Which of a kernel's values take room in the unified buffer, and which of them are padded."""

from __future__ import annotations

from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import (
    Alias,
    Expand,
    Reduce,
    Transfer,
    Value,
    origin,
)

NO_DATA = frozenset({ops.DTYPE, ops.SHAPE, ops.ZEROS_LIKE})
_VIEWS = frozenset({ops.BIND, ops.EXPAND, ops.RESHAPE, ops.RESULT, ops.HINT})
_MAX_DEPTH = 40


def is_view(value: Value) -> bool:
    """Another name for a buffer that exists."""
    return value.op in _VIEWS or type(value) is Alias


def stored_values(trace: Trace) -> set[Value]:
    """Offsets and masks that only address memory are folded into the transfer. Matrix operands lie elsewhere."""
    data: set[Value] = set()
    pending = []
    for value in trace.values:
        if type(value) is Transfer and value.op is ops.STORE and (written := value.data):
            pending.append(written)
        elif value.shape != () or type(value) is Reduce:
            if value.op in (ops.LOAD, ops.DOT) or any(arg in data for arg in value.args):
                data.add(value)
            if value in data or type(value) is Reduce:
                pending += [value, *value.args[:1]] if type(value) is Reduce else [value]
    stored = set()
    while pending:
        value = pending.pop()
        if value not in stored and value.shape != () and value.op not in NO_DATA:
            stored.add(value)
            pending += () if type(value) is Transfer else value.args
    return stored - _matrix_operands(trace)


def _matrix_operands(trace: Trace) -> set[Value]:
    """Tiles that go from memory straight into `tl.dot`."""
    only_multiplied: set[Value] = set()
    for value in reversed(trace.values):
        if value.op in (ops.LOAD, ops.PERMUTE) or is_view(value):
            users = [user for user in value.users if user.op not in NO_DATA]
            if users and all(
                user in only_multiplied or (user.op is ops.DOT and value in user.args[:2]) for user in users
            ):
                only_multiplied.add(value)
    return {value for value in only_multiplied if _is_loaded(value)}


def _is_loaded(value: Value) -> bool:
    while (value := origin(value)).op is ops.PERMUTE:
        value = value.args[0]
    return value.op is ops.LOAD


def padded_values(trace: Trace, stored: set[Value]) -> tuple[set[Value], set[Value]]:
    """A tile with no contiguous axis gets a 32-byte slot for each element.

    Gives the transfers that are packed at once, and the values that stay padded: those beside a transfer whose
    stride is only known at run time.
    """
    packed, pending = set[Value](), []
    steps: dict[tuple[Value, int], str] = {}
    for value in trace.values:
        if type(value) is Transfer and (rank := len(value.args[0].shape or ())):
            kinds = {_step(value.args[0], axis, steps, 0) for axis in range(-rank, 0)}
            last = _step(value.args[0], -1, steps, 0)
            if "unit" not in kinds and last == "strided":
                pending.append(value if value.op is ops.LOAD else value.data or value)
            elif "unit" not in kinds and kinds & {"spaced", "strided"}:
                packed.add(value)
    padded = set()
    while pending:
        value = pending.pop()
        if value in stored and value not in padded:
            padded.add(value)
            beside = value.users if value.op is ops.LOAD else (*value.users, *value.args)
            pending += [
                other for other in beside if other.op is not ops.LOAD and shapes.equal(other.shape, value.shape)
            ]
    return packed, padded


def _step(address: Value, axis: int, known: dict[tuple[Value, int], str], depth: int) -> str:
    """How an address moves along an axis, counted from the right.

    "still", "unit", "spaced" (by a constant), "strided" (by a run-time value) or "gathered".
    """
    value = origin(address)
    shape = value.shape or ()
    if len(shape) < -axis or shapes.is_one(shape[axis]):
        return "still"
    if (value, axis) not in known:
        op, args = value.op, value.args
        if type(value) is Expand:
            kind = _step(args[0], axis + sum(new > len(shape) + axis for new in value.new_axes), known, depth + 1)
        elif op in (ops.ARANGE, ops.BLOCK_POINTER):
            kind = "unit"
        elif depth > _MAX_DEPTH or op not in (
            ops.ADD,
            ops.SUB,
            ops.MUL,
            ops.CAST,
            ops.PHI,
            ops.CARRIED,
            ops.RESULT,
            ops.HINT,
        ):
            kind = "gathered"
        else:
            kinds = {
                _step(arg, axis, known, depth + 1)
                for arg in (args[-2:] if op in (ops.ADD, ops.SUB, ops.MUL, ops.PHI) else args[:1])
            }
            if op is ops.MUL and "unit" in kinds and 1 not in map(number, args):
                kinds.add("spaced" if any(arg.static or origin(arg).static for arg in args) else "strided")
            kind = next((each for each in ("gathered", "strided", "spaced", "unit") if each in kinds), "still")
        known[value, axis] = kind
    return known[value, axis]
