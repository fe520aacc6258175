"""The values of host code, and the operations on them.

A value is a `Bound`, a string, None, a list, tuple or dict of values, or a function. A `triton.Config` is its dict.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from functools import reduce as fold
from itertools import islice, product
from typing import Any

from ascend_reduce_lint.host import tensors
from ascend_reduce_lint.host.bounds import UNKNOWN, Bound, apply, as_bound, either, exactly

Names = dict[str, Any]
_MAX_ITEMS = 2048
_NUMERIC = {"min": "minimum", "max": "maximum", "next_power_of_2": "next_power_of_2", "cdiv": "cdiv"}


class Later:
    """An assignment's value, worked out only if something reads it. Most of a launcher has no bearing on sizes."""

    __slots__ = ("compute", "value")

    def __init__(self, compute: Callable[[], Any]) -> None:
        self.compute: Callable[[], Any] | None = compute
        self.value: Any = UNKNOWN


def now(value: Any) -> Any:
    if type(value) is not Later:
        return value
    if compute := value.compute:
        value.compute = None
        found = compute()
        anonymous = type(found) is Bound and found.identity is None and not found.exact
        value.value = found._replace(identity=value) if anonymous else found
    return value.value


def unknown() -> Later:
    """A value that equals nothing but itself."""
    return Later(lambda: UNKNOWN)


def joined(outcomes: list[Names | None]) -> Names | None:
    reached = [names for names in outcomes if names is not None]
    if len(reached) < 2:
        return reached[0] if reached else None
    first, second = reached
    differing = ((name, value, second[name]) for name, value in first.items() if second.get(name, value) is not value)
    return first | second | {name: Later(partial(_either_later, left, right)) for name, left, right in differing}


def _either_later(left: Any, right: Any) -> Any:
    return either(now(left), now(right))


def combine(op: str, left: Any, right: Any) -> Any:
    if op == "+" and isinstance(left, list) and isinstance(right, list) and len(left) + len(right) <= _MAX_ITEMS:
        return left + right
    if op in ("==", "!=") and (tensors.DEVICE in (left, right) or type(left) is type(right) is str):
        # Whatever is compared with "npu" names the device, and sizes only matter there.
        return exactly((left == right or type(left) is not type(right)) == (op == "=="))
    if isinstance(left, tensors.Integers):
        return left if op in ("+", "-", "*", "//", "%") and type(as_bound(right).high) is int else UNKNOWN
    return UNKNOWN if op == "@" else apply(op, as_bound(left), as_bound(right))


def items_of(value: Any) -> list[Any]:
    return list(value) if type(value) in (list, tuple) else [UNKNOWN]


def item_of(owner: Any, index: Any) -> Any:
    if isinstance(owner, dict):
        return (
            now(owner.get(index, UNKNOWN))
            if isinstance(index, str)
            else fold(either, map(now, owner.values() or [UNKNOWN]))
        )
    items, position = items_of(owner) or [UNKNOWN], as_bound(index)
    if type(owner) is tuple and position.exact and -len(items) <= position.low < len(items):
        return items[int(position.low)]
    return fold(either, items)


def _unpacked(value: Any, place: int, count: int) -> Any:
    items = items_of(now(value))
    return items[place] if len(items) == count else UNKNOWN


def unpack(target: ast.expr, value: Any, names: Names) -> None:
    match target:
        case ast.Name(id=name):
            names[name] = value
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            for place, part in enumerate(parts):
                unpack(part, Later(partial(_unpacked, value, place, len(parts))), names)
        case ast.Subscript(ast.Name(id=name), ast.Constant(value=str(key))) if isinstance(now(names.get(name)), dict):
            names[name] = now(names[name]) | {key: now(value)}
        case ast.Starred(value=inner) | ast.Subscript(value=inner):
            unpack(inner, unknown(), names)


def library_call(name: str, args: list[Any], keywords: Names) -> Any:
    """A function of Python's or Triton's own."""
    if name == "Config":
        return _config(args, keywords)
    if name == "dict" and not args:
        return keywords
    if name in ("int", "constexpr", "list", "tuple", "sorted") and len(args) == 1:
        bound = as_bound(args[0])
        return (
            exactly(int(bound.low))._replace(open=bound.open)
            if name == "int" and bound.exact and bound.bounded
            else args[0]
        )
    if name == "float" and args in (["inf"], ["-inf"]):
        return exactly(float(args[0]))
    if name in _NUMERIC and args and not keywords:
        bounds = map(as_bound, items_of(args[0]) if len(args) == 1 and name in ("min", "max") else args)
        return apply(_NUMERIC[name], *(list(bounds) or [UNKNOWN]))
    if name == "range" and 1 <= len(args) <= 3 and all(as_bound(a).exact and type(a.low) is int for a in args):
        numbers = range(*(arg.low for arg in args)) if [arg.low for arg in args[2:]] != [0] else range(0)
        return [exactly(number) for number in numbers] if not numbers[_MAX_ITEMS:] else UNKNOWN
    if name == "product" and not keywords:
        combinations = list(islice(product(*map(items_of, args)), _MAX_ITEMS + 1))
        return combinations if len(combinations) <= _MAX_ITEMS else UNKNOWN
    return UNKNOWN


def _config(args: list[Any], keywords: Names) -> Any:
    """Its sizes, and its launch options such as `num_stages`."""
    sizes = args[0] if args else keywords.get("kwargs", UNKNOWN)
    options = {name: value for name, value in keywords.items() if name not in ("kwargs", "pre_hook")}
    return options | sizes if isinstance(sizes, dict) else UNKNOWN
