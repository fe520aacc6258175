"""The inputs of the suite. Each is made as rows to be reduced, and then laid out as its kernel wants."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from ascend_reduce_lint.bench.suite import Reference

GRID = ((40, 2**20), (132, 2**18), (4096, 2**14))  # (programs, elements that each reduces)
ONE_CORE, WITHIN_L2 = (1, 2**20), (40, 2**18)
_STEP = 4096  # what a fix caps a row at; a tile of several rows gets twice that
_WIDTH = 16  # the columns that a program of the 2-D layouts takes


class Layout(NamedTuple):
    rows_per_program: int
    arrange: Callable[[Any], Any]  # from [results, elements reduced into each]
    length_unit: int = 1


LAYOUTS = {
    "rows": Layout(1, lambda x: x),
    "row tiles": Layout(2, lambda x: x),
    "columns": Layout(_WIDTH, lambda x: x.T),
    "middle": Layout(_WIDTH, lambda x: x.unflatten(0, (-1, _WIDTH)).mT),
    "groups": Layout(1, lambda x: x.unflatten(1, (2, -1)), length_unit=2),
    "batch": Layout(1, lambda x: x.unflatten(1, (2, -1)).transpose(0, 1), length_unit=2),
}


class Case(NamedTuple):
    name: str
    x: Any


def _typical(kernel: Reference, rows: int, length: int, device: str = "cpu") -> Any:
    generator = torch.Generator().manual_seed(length) if device == "cpu" else None
    noise = torch.randn(rows, length, generator=generator, device=device)
    return 1 + noise / 64 if kernel.multiplies else noise + 0.5


def one_trip(kernel: Reference, block: int) -> tuple[int, int]:
    return 1, block * LAYOUTS[kernel.layout].length_unit


def timing_input(kernel: Reference, programs: int, length: int, device: str) -> Any:
    layout = LAYOUTS[kernel.layout]
    rows = _typical(kernel, programs * layout.rows_per_program, length // layout.rows_per_program, device)
    return layout.arrange(rows).contiguous()


def _float_rows(kernel: Reference, rows: int, length: int, unit: int) -> Iterator[tuple[str, Any]]:
    x = _typical(kernel, rows, length)
    yield "ragged tail", x
    yield "one element", _typical(kernel, rows, unit)
    yield "all negative", -x.abs()
    special = x.clone()
    special[0, 3], special[1, -1] = torch.inf, -torch.inf
    yield "infinities", special
    special = x.clone()
    special[0, 5], special[1, -1] = torch.nan, torch.nan
    yield "NaN", special
    if not kernel.multiplies:
        # Within a lane these pass what fp16 holds, while each block's sum stays small.
        signs = torch.tensor([1.0, -1.0]).repeat(length)[:length]
        yield "large lanes", x.abs() * 1024 + signs * 30000


def cases(kernel: Reference, block: int) -> Iterator[Case]:
    layout = LAYOUTS[kernel.layout]
    rows = 3 if layout.rows_per_program < _WIDTH else 2 * _WIDTH
    length = (2 * block + 88) // layout.rows_per_program * layout.length_unit
    edges = (_STEP // 2, _STEP, 2 * _STEP, block, block + _STEP) if block > _STEP else ()
    for near in sorted({edge // layout.rows_per_program + offset for edge in edges for offset in (-1, 0, 1)}):
        yield Case(f"length {near}", layout.arrange(_typical(kernel, rows, near * layout.length_unit)).contiguous())
    for name, x in _float_rows(kernel, rows, length, layout.length_unit):
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            yield Case(name, layout.arrange(x).to(dtype).contiguous())
    for dtype in (torch.int32, torch.int8) if kernel.integers else ():
        generator = torch.Generator().manual_seed(0)
        x = torch.randint(-128, 128, (rows, length), generator=generator)
        if kernel.multiplies:
            x = x.sign() + (x == 0)
            x[:, ::97] = 3
        for name, values in (("ragged tail", x), ("one element", x[:, :1]), ("all negative", -x.abs().clamp(min=1))):
            yield Case(name, layout.arrange(values).to(dtype).contiguous())


def poisoned_output(expected: Any, device: str, poison: int = -12345) -> Any:
    """Not NaN, which some cases expect: an element that the kernel never writes must not pass."""
    dtype = torch.float32 if expected.is_floating_point() else torch.int32
    return torch.full(expected.shape, poison, dtype=dtype, device=device)
