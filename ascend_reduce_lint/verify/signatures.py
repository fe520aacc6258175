"""A kernel's argument types, inferred from how it uses its parameters."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import SELECTIONS, Alias, Bind, Param, Transfer, Value, origin
from ascend_reduce_lint.verify.problems import Cause, NotCheckable

_INTEGER_OPS = frozenset(
    {ops.FLOOR_DIV, ops.SHIFT_LEFT, ops.SHIFT_RIGHT, ops.BIT_AND, ops.BIT_OR, ops.XOR, ops.INVERT, ops.CDIV}
    | {ops.INDEX, ops.RANDOM, ops.BLOCK_POINTER, ops.ADVANCE}
)
_KEEPS_KIND = frozenset(
    {ops.ADD, ops.SUB, ops.MUL, ops.MOD, ops.NEG, ops.MINIMUM, ops.MAXIMUM, ops.FLOOR_DIV, ops.CDIV, ops.SCAN}
    | {ops.BIND, ops.RESULT, ops.CARRIED, ops.TUPLE, ops.HINT, *ops.REARRANGEMENTS, *ops.REDUCTIONS}
)
_KEEPS_BASE = (ops.SUB, ops.RESULT, ops.EXPAND, ops.BLOCK_POINTER, ops.ADVANCE, ops.HINT, ops.BROADCAST)
_MAX_POSITION_DEPTH = 6


def uses(value: Value) -> Iterator[tuple[Value, Value]]:
    """What reads it under any name, each with the argument that it reads."""
    pending = [value]
    while pending:
        value = pending.pop()
        for user in value.users:
            renames = type(user) is Bind or (type(user) is Alias and user.target is value)
            if renames or (user.op is ops.CAST and user.args[0] is value and user.dtype.is_int):
                pending.append(user)
            elif type(user) is not Alias:
                yield value, user


def is_position(value: Value, depth: int = 0) -> bool:
    """Whether it is made from the number of a lane, a trip or a program."""
    value = origin(value)
    if value.op in (ops.ADD, ops.MUL, ops.EXPAND, ops.CAST) and depth < _MAX_POSITION_DEPTH:
        return any(is_position(arg, depth + 1) for arg in value.args)
    return value.op in (ops.ARANGE, ops.INDEX, ops.PROGRAM_ID)


def _bases(address: Value) -> Iterator[Value]:
    """The parameters that an address starts from. Of two that are added, the left is taken for the pointer."""
    pending, seen = [address], set()
    while pending:
        value = origin(pending.pop())
        if value in seen or value.static:
            continue
        seen.add(value)
        if type(value) is Param:
            yield value
        elif value.op is ops.ADD:
            pending.append(value.args[0 if value.args[0].dtype.bases else 1])
        elif value.op in SELECTIONS or value.op is ops.CARRIED:
            pending += value.args[-2:]
        elif value.op in _KEEPS_BASE:
            pending.append(value.args[0])


def integer_values(trace: Trace) -> set[Value]:
    """The values that must be integers or pointers: those that addresses, ranges and bit operations are made of."""
    pending: list[Value] = []
    for value in trace.values:
        if type(value) is Transfer:
            pending.append(value.args[0])
        elif value.op in _INTEGER_OPS or (value.op in ops.COMPARISONS and any(map(is_position, value.args))):
            pending += value.args
        elif value.op is ops.CARRIED and value.dtype.is_int:
            pending.append(value)
        elif value.op is ops.CAST and value.dtype.is_int and origin(value.args[0]).op in (ops.LOAD, ops.PARAM):
            pending.append(value.args[0])
    found: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in found and not value.dtype.is_float:
            found.add(value)
            if type(value) is Alias:
                pending.append(value.target)
            elif value.op in SELECTIONS:
                pending += value.args[1:]
            elif value.op in _KEEPS_KIND:
                pending += value.args
    return found


def infer_types(trace: Trace, dtype: str, stated: Container[str]) -> dict[str, str]:
    """`dtype` is that of the tiles of data that the kernel loads."""
    integers = integer_values(trace)
    pointers: dict[Value, str] = {}
    ranks = ("fp32", dtype, "i32")  # a later one overrules an earlier
    for access in (value for value in trace.values if type(value) is Transfer):
        is_data = access.op in (ops.LOAD, ops.STORE) and access.args[0].shape != ()
        kind = "i32" if access in integers else dtype if is_data else "fp32"
        for base in _bases(access.args[0]):
            pointers[base] = max(kind, pointers.get(base, kind), key=ranks.index)
    types = {}
    for name, param in trace.params.items():
        if param.static or name in stated:
            continue
        if param.shape != ():
            raise NotCheckable(
                Cause.NO_CALLER, f"`{name}` may be a tile, and no kernel of this file calls the function"
            )
        if any(user.op in (ops.ITEM, ops.ATTRIBUTE) and user.args[0] is param for user in param.users):
            raise NotCheckable(Cause.UNKNOWN_ARGUMENT, f"cannot infer the type of `{name}`")
        if param in pointers or _has_elements(param):
            types[name] = f"*{pointers.get(param, dtype)}"
        else:
            types[name] = "i32" if param in integers or not param.users else "fp32"
    return types


def _has_elements(param: Param) -> bool:
    """Whether the kernel reads `param.dtype.element_ty`."""
    return any(user.op is ops.DTYPE and any(inner.op is ops.DTYPE for inner in user.users) for user in param.users)
