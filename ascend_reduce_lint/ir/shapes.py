"""Symbolic shapes. A dimension is a compile-time `Value`; None is a shape that we do not know."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.symbolic import as_number, form_of, number, same
from ascend_reduce_lint.ir.values import ONE, Reduce, Shape, Value, origin


class AtMost(tuple[Value, ...]):
    """This shape or one that broadcasts to it, such as a bias that is a tile in one branch and 0.0 in the other."""


def exact(shape: Shape | None) -> Shape | None:
    return shape if type(shape) is tuple else None


def is_one(dim: Value) -> bool:
    return dim is ONE or as_number(form_of(dim)) == 1


def equal(left: Shape | None, right: Shape | None) -> bool:
    if type(left) is not tuple or type(right) is not tuple:
        return False
    return left is right or (len(left) == len(right) and all(map(same, left, right)))


def _broadcast_dims(left: Shape, right: Shape) -> Shape | None:
    if len(left) < len(right):
        left, right = right, left
    dims = list(left)
    for axis, dim in enumerate(right, len(left) - len(right)):
        if dim is ONE or same(dims[axis], dim) or is_one(dim):
            continue
        # Of two different expressions either may be 1, unless one of them is a number.
        if is_one(dims[axis]) or as_number(form_of(dim)) is not None:
            dims[axis] = dim
        elif as_number(form_of(dims[axis])) is None:
            return None
    return tuple(dims)


def broadcast(values: Iterable[Value]) -> Shape | None:
    certain: Shape | None = ()
    uncertain: list[Shape] = []
    for value in values:
        shape = value.shape
        if shape is None or certain is None:
            return None
        if type(shape) is not tuple:
            uncertain.append(shape)
        elif shape and shape is not certain:
            certain = _broadcast_dims(certain, shape) if certain else shape
    widest = certain
    for shape in uncertain:
        widest = None if widest is None else _broadcast_dims(widest, shape)
    if widest is certain or widest is None:
        return widest
    return certain if equal(widest, certain) else AtMost(widest)


def merge(left: Shape | None, right: Shape | None) -> Shape | None:
    """The shape of a value that is one of two."""
    if left is None or right is None:
        return None
    if equal(left, right):
        return left
    widest = _broadcast_dims(left, right)
    return None if widest is None else AtMost(widest)


def choose(condition: Value, left: Shape | None, right: Shape | None) -> Shape | None:
    """The shape of a value that a compile-time condition picks from two."""
    if type(left) is not tuple or type(right) is not tuple or len(left) != len(right):
        return None
    pairs = zip(left, right, strict=True)
    return tuple(a if same(a, b) else Value(ops.CHOICE, (condition, a, b), (), static=True) for a, b in pairs)


def elements(value: Value | None) -> Sequence[Value] | None:
    """The items of a compile-time tuple."""
    if value is None:
        return None
    value = origin(value)
    if value.op is ops.SHAPE:
        return exact(value.args[0].shape)
    return value.args if value.op is ops.TUPLE else None


def from_dims(dims: Sequence[Value] | None) -> Shape | None:
    """A length need not be proved a constexpr: the kernel would not compile otherwise."""
    return None if dims is None else tuple(dims)


def axis_of(axis: Value | None, rank: int) -> int | None:
    found = None if axis is None else number(axis)
    return found % rank if isinstance(found, int) and -rank <= found < rank else None


def expand(shape: Shape | None, new_axes: Sequence[int]) -> Shape | None:
    if shape is None:
        return None
    dims = list(shape)
    for axis in new_axes:
        dims.insert(axis, ONE)
    return type(shape)(dims)


def reduce(shape: Shape | None, axis: Value | None, keep_dims: bool | None) -> Shape | None:
    if keep_dims is None:
        return None
    if axis is None and not keep_dims:
        return ()
    if (shape := exact(shape)) is None:
        return None
    if axis is None:
        return (ONE,) * len(shape)
    index = axis_of(axis, len(shape))
    return None if index is None else (*shape[:index], *((ONE,) if keep_dims else ()), *shape[index + 1 :])


def permute(shape: Shape | None, order: Sequence[Value]) -> Shape | None:
    if (shape := exact(shape)) is None:
        return None
    if not order:
        return shape[::-1] if len(shape) == 2 else None
    axes = [axis_of(axis, len(shape)) for axis in order]
    return None if None in axes else tuple(shape[axis or 0] for axis in axes)


def reduced_axes(reduction: Reduce) -> list[int] | None:
    """The axes of its operand that a reduction folds, counted from the left."""
    if (shape := exact(reduction.args[0].shape)) is None:
        return None
    if reduction.axis is None or len(shape) == 1:
        return list(range(len(shape)))
    axis = axis_of(reduction.axis, len(shape))
    return None if axis is None else [axis]
