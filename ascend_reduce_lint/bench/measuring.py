"""The three questions that `bench` asks of a rewrite: is it equal, what does it compile to, and is it faster."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.suite import Reference, Version
from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.toolchain.arguments import bound_arguments, signature_of
from ascend_reduce_lint.toolchain.comparing import error_of
from ascend_reduce_lint.toolchain.compiler import Request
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


def checks(kernel: Reference, device: str) -> Iterator[Check]:
    for name, x in inputs.cases(kernel):
        dtype, expected = str(x.dtype).removeprefix("torch."), _expected(kernel, x)
        try:
            before, after = (_run(v, x, expected, device, inputs.CHECK_BLOCK) for v in (kernel.before, kernel.after))
        except Exception as error:
            yield Check(name, dtype, float("nan"), float("nan"), brief(error))
            continue
        if name == "NaN" and kernel.nan_depends_on_block:
            expected = before
        yield Check(name, dtype, error_of(before, expected), error_of(after, expected))


class _Recorder:
    """Stands in for a kernel, to learn what its launcher passes."""

    def __getitem__(self, grid: object) -> _Recorder:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self.launch = args, kwargs


def requests(kernel: Reference, x: Any, block: int, chip: str) -> list[Request]:
    """The compiles, before and after, of the launch that this input makes."""
    version, recorder = kernel.before, _Recorder()
    jitted, version.names[version.kernel] = version.names[version.kernel], recorder
    try:
        version.launch(x, inputs.poisoned_output(_expected(kernel, x), "cpu"), block)
    finally:
        version.names[version.kernel] = jitted
    signature = signature_of(jitted.fn, bound_arguments(jitted.fn, *recorder.launch))
    return [Request(each.bundle, signature, chip) for each in (kernel.before, kernel.after)]


def _options(block: int, device: str) -> dict[str, int]:
    """On a GPU, both versions get at most 8 elements a thread. docs/figures.md says why."""
    return {"num_warps": max(4, block // 256)} if device == "cuda" else {}


def cells(kernel: Reference, device: str) -> Iterator[Cell]:
    for programs, length in inputs.GRID:
        x = inputs.timing_input(kernel, programs, length, device)
        out = inputs.poisoned_output(kernel.baseline(x), device)
        launches = [
            partial(v.launch, x, out, block, **_options(block, device))
            for block in inputs.BLOCKS
            for v in (kernel.before, kernel.after)
        ]
        *times, baseline = time_interleaved([*launches, partial(kernel.baseline, x)], device)
        for block, before, after in zip(inputs.BLOCKS, times[::2], times[1::2], strict=True):
            yield Cell(programs, length, block, before, after, baseline)
