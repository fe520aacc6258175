"""A tile of memory, and the instructions that make one view of it from another."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ascend_reduce_lint.toolchain.listing import Instruction

_DYNAMIC = -(2**63)
_TYPE = re.compile(r"memref<((?:[\d?]+x)*)([a-z]+)(\d*)")


class NotModelled(Exception):
    """Why a launch gets no figure."""


class View(NamedTuple):
    base: str | int  # a parameter's name, or an address in the UB
    offset: int | None  # in elements, like the strides; None where it depends on data
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    bits: int
    is_float: bool
    is_global: bool

    @property
    def elements(self) -> int:
        return math.prod(self.sizes)

    def axes(self) -> list[tuple[int, int]]:
        """(size, stride) of each axis, with contiguous ones joined. There is at least one."""
        axes: list[tuple[int, int]] = []
        for size, stride in zip(self.sizes, self.strides, strict=True):
            if size != 1:
                joins = axes and axes[-1][1] == size * stride
                axes.append((size * axes.pop()[0] if joins else size, stride))
        return axes or [(1, 1)]


def _dense(sizes: tuple[int, ...], unit: int = 1) -> tuple[int, ...]:
    return tuple(unit * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))


@lru_cache(maxsize=1024)
def whole(base: str | int, type_: str) -> View:
    """All of a buffer. A size that its type leaves open is 0."""
    match = _TYPE.search(type_)
    if not match:
        raise NotModelled(f"the model does not know the type {type_}")
    sizes = tuple(map(int, match[1].replace("?", "0").split("x")[:-1]))
    return View(base, 0, sizes, _dense(sizes), int(match[3] or 64), "f" in match[2], "space<gm>" in type_)


def _filled(instruction: Instruction, attribute: str, dynamic: Iterator[Any]) -> tuple[Any, ...]:
    return tuple(next(dynamic) if number == _DYNAMIC else number for number in instruction.numbers(attribute))


def _window(instruction: Instruction, operands: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    dynamic = iter(operands)
    return [_filled(instruction, f"static_{part}", dynamic) for part in ("offsets", "sizes", "strides")]


def _reinterpret(instruction: Instruction, source: View, *operands: Any) -> View:
    (offset,), sizes, strides = _window(instruction, operands)
    if None in sizes or None in strides:
        raise NotModelled("the shape or the strides of a tile depend on data")
    return source._replace(offset=offset, sizes=sizes, strides=strides)


def offset_at(view: View, indices: tuple[Any, ...]) -> int | None:
    if view.offset is None or None in indices:
        return None
    return view.offset + sum(int(index) * stride for index, stride in zip(indices, view.strides, strict=True))


def _subview(instruction: Instruction, source: View, *operands: Any) -> View:
    starts, sizes, steps = _window(instruction, operands)
    # Where data decides a mask, the whole tile is taken.
    axes = [
        (full if size is None else max(size, 0), stride * step)
        for size, step, full, stride in zip(sizes, steps, source.sizes, source.strides, strict=True)
    ]
    declared, kept = instruction.numbers("static_sizes"), whole("", instruction.result_type).sizes
    for axis in range(len(axes)):  # the result may leave out axes of length 1
        while len(axes) > len(kept) and declared[axis : axis + 1] == [1] and kept[axis : axis + 1] != (1,):
            del axes[axis], declared[axis]
    return source._replace(
        offset=offset_at(source, starts), sizes=tuple(axis[0] for axis in axes), strides=tuple(axis[1] for axis in axes)
    )


def _groups(instruction: Instruction) -> list[list[int]]:
    match = re.search(r"reassociation = (\[[][\d, ]*\])", instruction.text)
    return json.loads(match[1]) if match else []


def _collapse(instruction: Instruction, source: View) -> View:
    groups = _groups(instruction)
    inner = [max(group, key=lambda axis: (source.sizes[axis] != 1, axis)) for group in groups]
    sizes = tuple(math.prod(source.sizes[axis] for axis in group) for group in groups)
    return source._replace(sizes=sizes, strides=tuple(source.strides[axis] for axis in inner))


def _expand(instruction: Instruction, source: View, *operands: Any) -> View:
    sizes = tuple(size or 0 for size in _filled(instruction, "static_output_shape", iter(operands)))
    parts = zip(_groups(instruction), source.strides, strict=True)
    strides = tuple(each for group, unit in parts for each in _dense(sizes[group[0] : group[-1] + 1], unit))
    return source._replace(sizes=sizes, strides=strides or _dense(sizes))


def _retyped(instruction: Instruction, source: View) -> View:
    result = whole("", instruction.result_type)
    return source._replace(bits=result.bits, is_float=result.is_float)


MAKERS: dict[str, Callable[..., Any]] = {
    "pointer_cast": lambda instruction, address, *_: whole(address, instruction.result_type),
    "memref.alloca": lambda instruction: whole(instruction.results[0], instruction.result_type),
    "memref.view": lambda instruction, source, *_: whole(source.base, instruction.result_type),
    "memref.reinterpret_cast": _reinterpret,
    "memref.subview": _subview,
    "memref.collapse_shape": _collapse,
    "memref.expand_shape": _expand,
    "memref.cast": _retyped,
    "bitcast": _retyped,
    "memref.dim": lambda _, source, axis: source.sizes[axis],
    "memref.extract_strided_metadata": lambda _, source: [source, source.offset, *source.sizes, *source.strides],
}
