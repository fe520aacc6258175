"""What a vector instruction of the listing costs: the steps of the library routine that it stands for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ascend_reduce_lint.toolchain.listing import Instruction
from ascend_reduce_lint.toolchain.model import chip
from ascend_reduce_lint.toolchain.model.views import NotModelled, View

# Cycles a repeat.
_RATES = {
    **dict.fromkeys(("vabs", "vbrc", "vcast", "vnot", "vrec", "vrelu", "vshl", "vshr", "copy"), 1),
    **dict.fromkeys(("vadd", "vsub", "vmul", "vmax", "vmin", "vand", "vor", "vcmp", "vsel", "vexp", "vln"), 2),
    **dict.fromkeys(("vinterleave", "vdeinterleave", "vtranspose", "vrsqrt"), 2),
    **dict.fromkeys(("vdiv", "vsqrt"), 4),
    "vgather": 12,
}
_FASTER_WITH_A_SCALAR = ("vadd", "vsub", "vmul", "vmax", "vmin", "vcmp")
_NO_FASTER_IN_HALF_PRECISION = ("vexp", "vln")
_ADD_ACROSS, _COMPARE_ACROSS = 3, 7  # reducing one repeat to one element
# libdevice's fp32 functions that do not branch on data: cycles a repeat, and barriers.
_FUNCTIONS = {
    "abs": (1, 0),
    "atan": (37, 20),
    "ceil": (7, 3),
    "cos": (31, 23),
    "cosh": (11, 5),
    "div_rn": (4, 0),
    "erf": (41, 21),
    "exp": (2, 0),
    "exp2": (3, 1),
    "expm1": (3, 1),
    "fast_cos": (31, 23),
    "fast_divide": (4, 0),
    "fast_exp": (2, 0),
    "fast_log": (2, 0),
    "fast_sin": (39, 27),
    "fast_tanh": (20, 9),
    "floor": (7, 3),
    "fma": (4, 2),
    "isinf": (6, 6),
    "isnan": (3, 3),
    "log": (2, 0),
    "log10": (3, 1),
    "log1p": (3, 1),
    "log2": (3, 1),
    "reciprocal": (5, 1),
    "relu": (1, 0),
    "rint": (7, 3),
    "round": (8, 4),
    "rsqrt": (9, 2),
    "sin": (42, 27),
    "sinh": (8, 4),
    "sqrt": (4, 0),
    "tanh": (11, 7),
    "trunc": (7, 3),
}


class Step(NamedTuple):
    vector_cycles: float = 0
    scalar_accesses: int = 0  # to the UB. The scalar unit waits for the vector unit first, and so issues nothing.


def _repeats(view: View, bits: int = 0) -> int:
    *outer, (size, stride) = view.axes()
    row = math.ceil(size * max(stride, 1) * (bits or view.bits) / 8 / chip.REPEAT_BYTES)
    return row * math.prod(size for size, _ in outer)


def _work(repeats: int, rate: int = 2) -> Step:
    return Step(max(repeats * rate, chip.SHORTEST_INSTRUCTION))


def _then(repeats: int, rate: int = 2) -> Step:
    """Work behind a barrier."""
    return Step(chip.UB_LATENCY + _work(repeats, rate).vector_cycles)


def _halvings(length: int, until: int) -> Iterator[int]:
    """How many elements each round of a pairwise reduction combines."""
    if length > until:
        power = 2 ** (length.bit_length() - 1)
        yield from [length - power] if length > power else []
        while power > until:
            power //= 2
            yield power


def _reduce_rows(kind: str, rows: int, length: int, source: View) -> Iterator[Step]:
    lanes, block = chip.REPEAT_BYTES * 8 // source.bits, chip.BLOCK_BYTES * 8 // source.bits
    repeats = math.ceil(length / lanes)
    if "with_index" in kind:
        yield from [_work(repeats, _COMPARE_ACROSS), Step(scalar_accesses=2)] * rows
    elif not source.is_float or kind not in ("sum", "max", "min"):
        # No instruction reduces these across lanes, and only the scalar unit can fold a block.
        yield from [_then(rows)] * repeats
        yield from (_then(rows) for _ in _halvings(min(length, lanes), block))
        for half in _halvings(block, 1):
            yield from (Step(scalar_accesses=2 * rows * half), _then(math.ceil(rows * block / lanes)))
        yield Step(scalar_accesses=2 * rows)
    elif kind != "sum" and len(source.sizes) == 1:
        yield from [_then(1)] * (repeats if repeats > 1 else 0)
        yield from (_then(1, _COMPARE_ACROSS), Step(scalar_accesses=1))
    elif kind == "sum" and length <= block:
        yield _work(math.ceil(rows * length / lanes), 1)
    else:
        yield from (_then(rows * math.ceil(half / lanes)) for half in _halvings(length, lanes))
        yield _then(rows, _ADD_ACROSS if kind == "sum" else _COMPARE_ACROSS)


def _reduce(instruction: Instruction, source: View) -> Iterator[Step]:
    kind, axes = instruction.word("arith"), instruction.numbers("reduce_dims")
    outer, inner = math.prod(source.sizes[: axes[0]]), math.prod(source.sizes[axes[-1] + 1 :])
    length = math.prod(source.sizes[axes[0] : axes[-1] + 1])
    if axes[-1] == len(source.sizes) - 1:
        yield from _reduce_rows(kind, outer, length, source)
        return
    repeats = math.ceil(inner * source.bits / 8 / chip.REPEAT_BYTES)
    if "with_index" in kind:  # for each row: compare, keep the better, broadcast its number, select
        yield Step(scalar_accesses=1)
        yield Step(outer * (length - 1) * sum(_then(repeats, rate).vector_cycles for rate in (4, 1, 2)))
    else:
        yield from (_then(outer * half * repeats) for half in _halvings(length, 1))


def _elementwise(instruction: Instruction, operands: tuple[View | None, ...]) -> Iterator[Step]:
    name, segments = instruction.name, instruction.numbers("operandSegmentSizes")
    count = 1 if name in ("vbrc", "copy") or not segments else segments[0]
    inputs, result = operands[:count], operands[count]
    assert result
    tiles = [view for view in inputs if view]
    bits, rate = max(view.bits for view in (*tiles, result)), _RATES[name]
    if name in _FASTER_WITH_A_SCALAR and len(tiles) < count:
        rate = 1
    elif name in _NO_FASTER_IN_HALF_PRECISION:
        bits = 32
    repeats = _repeats(result, bits)
    for view in tiles:
        if view.elements == 1 < result.elements:
            yield Step(scalar_accesses=1)
        elif view.sizes != result.sizes and name != "vtranspose" and len(result.sizes) > 1:
            # An operand that is broadcast makes it go row by row.
            rows = math.prod(result.sizes[:-1])
            repeats = max(repeats, rows * math.ceil(result.sizes[-1] * bits / 8 / chip.REPEAT_BYTES))
            if view.sizes[-1] == 1:
                yield _then(math.ceil(rows * chip.BLOCK_BYTES / chip.REPEAT_BYTES), 1)
    if name == "vsel":  # the scalar unit writes the mask's address
        yield Step(scalar_accesses=1)
    yield _work(repeats, rate)


def _steps(instruction: Instruction, operands: tuple[View | None, ...]) -> Iterator[Step]:
    name, first = instruction.name, next((view for view in operands if view), None)
    unknown = NotModelled(f"the model does not know the instruction `{instruction.word('name') or name}`")
    if not first:
        raise unknown
    if name in _RATES:
        yield from _elementwise(instruction, operands)
    elif name == "vreduce":
        yield from _reduce(instruction, first)
    elif name == "varange":
        block = chip.BLOCK_BYTES * 8 // first.bits
        yield Step(scalar_accesses=block)
        yield from (_then(math.ceil(half / 8 / block), 1) for half in _halvings(first.elements, block))
    elif name == "vflip" or (name in ("vcumsum", "vcumprod") and len(first.axes()) == len(first.sizes) == 1):
        yield Step(scalar_accesses=2 * first.elements)
    elif name in ("vcumsum", "vcumprod") and (axis := instruction.numbers("cum_dims")[0]) < len(first.sizes) - 1:
        yield from [_then(math.ceil(_repeats(first) / first.sizes[axis]))] * first.sizes[axis]
    elif name == "custom" and (function := instruction.word("name").removesuffix("_fp32")) in _FUNCTIONS:
        rate, barriers = _FUNCTIONS[function]
        yield Step(_repeats(first) * rate + barriers * chip.UB_LATENCY)
    else:
        raise unknown


@lru_cache(maxsize=8192)
def routine(instruction: Instruction, operands: tuple[View | None, ...]) -> list[Step]:
    """An operand of None is a scalar."""
    steps: list[Step] = []
    for step in _steps(instruction, operands):
        if steps and not steps[-1].scalar_accesses and not step.scalar_accesses:
            step = Step(steps.pop().vector_cycles + step.vector_cycles)
        steps.append(step)
    return steps
