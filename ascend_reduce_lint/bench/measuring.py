"""Running a reference kernel and its rewrite on a device: are they equal, and which is faster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import triton

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.suite import Reference, Version
from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.toolchain.comparing import error_of
from ascend_reduce_lint.toolchain.devices import Timing, time_interleaved

TOLERANCE = 1e-4  # every kernel computes and writes fp32, whatever it reads


class Check(NamedTuple):
    case: str
    dtype: str
    error_before: float
    error_after: float
    failure: str | None = None

    @property
    def passed(self) -> bool:
        return self.error_before <= TOLERANCE and self.error_after <= TOLERANCE


class Launch(NamedTuple):
    programs: int
    length: int
    block: int


class Cell(NamedTuple):
    programs: int
    length: int
    block: int
    before: Timing
    after: Timing
    torch: Timing

    @property
    def speedup(self) -> float:
        return self.before.median / self.after.median


def _expected(kernel: Reference, x: Any) -> Any:
    return kernel.reference(x.double() if x.is_floating_point() else x.long())


def _run(version: Version, x: Any, expected: Any, device: str, block: int) -> Any:
    out = inputs.poisoned_output(expected, device)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the interpreter's numpy warns of every inf - inf
        version.launch(x.to(device), out, block)
    return out


def checks(kernel: Reference, device: str, quick: bool) -> Iterator[Check]:
    """A quick one leaves out the cases that would each cost two more compiles."""
    block = kernel.blocks[-1 if quick else 0]
    for name, x in inputs.cases(kernel, block):
        if quick and (x.dtype != torch.float32 or 1 in x.shape):
            continue
        if name == "NaN" and device == "cpu" and triton.__version__.startswith("3.2."):
            continue  # that interpreter's `tl.max` returns a NaN, so it cannot run the original right
        dtype, expected = str(x.dtype).removeprefix("torch."), _expected(kernel, x)
        try:
            before, after = (_run(v, x, expected, device, block) for v in (kernel.before, kernel.after))
        except Exception as error:
            yield Check(name, dtype, float("nan"), float("nan"), brief(error))
            continue
        if name == "NaN" and kernel.nan_depends_on_block:
            expected = before
        yield Check(name, dtype, error_of(before, expected), error_of(after, expected))


def _options(block: int, device: str) -> dict[str, int]:
    """On a GPU, both versions get at most 8 elements a thread, up to 16 warps. docs/figures.md says why."""
    return {"num_warps": min(max(4, block // 256), 16)} if device == "cuda" else {}


def cells(kernel: Reference, device: str, launches: Sequence[Launch]) -> Iterator[Cell]:
    """All in one go, because starting an NPU's profiler takes seconds."""
    calls: dict[object, Callable[[], object]] = {}
    for shape in dict.fromkeys(launch[:2] for launch in launches):
        x = inputs.timing_input(kernel, *shape, device)
        out = inputs.poisoned_output(kernel.baseline(x), device)
        for launch in (launch for launch in launches if launch[:2] == shape):
            for version in (kernel.before, kernel.after):
                calls[launch, version] = partial(version.launch, x, out, launch.block, **_options(launch.block, device))
        calls[shape] = partial(kernel.baseline, x)
    times = dict(zip(calls, time_interleaved(list(calls.values()), device), strict=True))
    for launch in launches:
        yield Cell(*launch, times[launch, kernel.before], times[launch, kernel.after], times[launch[:2]])
