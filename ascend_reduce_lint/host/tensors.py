"""The little that we read of a launcher's tensors: their device, their lengths, and whether they hold integers."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import NamedTuple

from ascend_reduce_lint.host.bounds import UNKNOWN, Bound

DEVICE = "npu"
_CONVERSIONS = {"long": "int64", "int": "int32", "short": "int16", "char": "int8", "byte": "uint8", "bool": "bool"}


class Integers(NamedTuple):
    """A tensor of them."""

    dtype: str


def made_by(call: ast.Call, dotted: str) -> Integers | None:
    method = getattr(call.func, "attr", "")
    given = [keyword.value for keyword in call.keywords if keyword.arg == "dtype"]
    if given := given or (call.args if method == "to" else []):
        name = getattr(given[-1], "attr", "")
        name = _CONVERSIONS.get(name, name)
        converts = method == "to" or dotted.startswith("torch.")
        return Integers(name) if converts and name.startswith(("int", "uint", "bool")) else None
    if method in _CONVERSIONS and not dotted and not call.args:
        return Integers(_CONVERSIONS[method])
    counts = dotted == "torch.arange" and all(type(getattr(arg, "value", None)) is int for arg in call.args)
    return Integers("int64") if counts or dotted in ("torch.randint", "torch.randperm") else None


def length_read_by(node: ast.expr, names: Mapping[str, object]) -> Bound | None:
    """`x.shape[1]`, `x.size(1)` or `x.numel()`: unknown, but the same each time that it is read."""
    match node:
        case ast.Subscript(ast.Attribute(ast.Name(id=name), "shape"), axis):
            axes = [axis]
        case ast.Call(ast.Attribute(ast.Name(id=name), "size" | "numel"), axes, []):
            pass
        case _:
            return None
    fixed = not any(isinstance(part, ast.Name | ast.Slice) for axis in axes for part in ast.walk(axis))
    if not fixed or isinstance(tensor := names.get(name, UNKNOWN), tuple | list | dict):
        return None
    return UNKNOWN._replace(identity=(tensor, *map(ast.dump, axes)))
