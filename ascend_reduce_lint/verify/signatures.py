"""A kernel's argument types, inferred from how it uses its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ascend_reduce_lint.ir import dtypes
from ascend_reduce_lint.ir.functions import COMPARISONS
from ascend_reduce_lint.ir.values import TRANSFERS, Trace, Value, origin

_INTEGER_OPS = frozenset({"//", "<<", ">>", "&", "|", "^", "~", "cdiv", "index", "random", "make_block_ptr", "advance"})
_KEEPS_KIND = frozenset(
    {"+", "-", "*", "%", "neg", "bind", "expand", "minimum", "maximum", "reduce", "cumsum", "result", "carried"}
    | {"tuple", "reshape", "multiple_of", "max_contiguous", "broadcast_to", "//", "cdiv"}
)


class NotInferred(Exception):
    """The message names the parameter, and how to state it."""


def _bases(address: Value) -> list[Value]:
    """The parameters that an address starts from. Of two that are added, the left is taken for the pointer."""
    pending, found, seen = [address], [], set()
    while pending:
        value = origin(pending.pop())
        if value in seen or value.static:
            continue
        seen.add(value)
        if value.op == "param":
            found.append(value)
        elif value.op == "+":
            left = origin(value.args[0])
            pending.append(value.args[left.op in ("*", "arange", "index") or left.static or dtypes.is_int(left.dtype)])
        elif value.op in ("phi", "choice", "carried"):
            pending += value.args[:2]
        elif value.op in ("-", "result", "expand", "make_block_ptr", "advance", "multiple_of", "broadcast_to"):
            pending.append(value.args[0])
    return found


def _integers(trace: Trace) -> set[Value]:
    """The values that must be integers or pointers: those that addresses, ranges and bit operations are made of."""
    pending: list[Value] = []
    for value in trace.values:
        if value.op in TRANSFERS:
            pending.append(value.args[0])
        elif value.op in _INTEGER_OPS:
            pending += value.args
        elif value.op == "carried" and dtypes.is_int(value.dtype):
            pending.append(value)
        elif value.op in COMPARISONS and any(_is_position(arg) for arg in value.args):
            pending += value.args
        elif value.op == "cast" and dtypes.is_int(value.dtype) and origin(value.args[0]).op in ("load", "param"):
            pending.append(value.args[0])
    found: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in found and not dtypes.is_float(value.dtype):
            found.add(value)
            if value.op == "call" and value.detail:
                pending.append(value.detail)
            elif value.op in ("phi", "choice", "where"):
                pending += value.args[1:] if value.op == "where" else value.args[:2]
            elif value.op in _KEEPS_KIND:
                pending += value.args
    return found


def _is_position(value: Value, depth: int = 0) -> bool:
    value = origin(value)
    if value.op in ("+", "*", "expand", "cast") and depth < 6:
        return any(_is_position(arg, depth + 1) for arg in value.args)
    return value.op in ("arange", "index", "program_id")


def infer_types(trace: Trace, dtype: str, stated: Mapping[str, object]) -> dict[str, str]:
    """`dtype` is that of the tiles of data that the kernel loads."""
    integers = _integers(trace)
    pointers: dict[Value, str] = {}
    ranks = ("fp32", dtype, "i32")  # a later one overrules an earlier
    for access in (value for value in trace.values if value.op in TRANSFERS):
        kind = (
            "i32" if access in integers else dtype if access.op != "atomic" and access.args[0].shape != () else "fp32"
        )
        for base in _bases(access.args[0]):
            pointers[base] = max(kind, pointers.get(base, kind), key=ranks.index)
    types = {}
    for name, param in trace.params.items():
        if param.static or name in stated:
            continue
        if param.shape != ():
            raise NotInferred(
                f"`{name}` may be a tile, and no kernel of this file calls the function: verify real launches"
            )
        if any(user.op in ("item", "attribute") and user.args[0] is param for user in param.users):
            raise NotInferred(f"cannot infer the type of `{name}`; state it with `--signature {name}=TYPE`")
        if param in pointers or _reads_element_type(param.users):
            types[name] = f"*{pointers.get(param, dtype)}"
        else:
            types[name] = "i32" if param in integers or not param.users else "fp32"
    return types


def _reads_element_type(users: Iterable[Value]) -> bool:
    return any(user.op == "dtype" and any(inner.op == "dtype" for inner in user.users) for user in users)
