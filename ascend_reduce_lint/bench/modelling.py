"""What Ascend's compiler makes of a reference kernel and its rewrite, and the times that the model gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.measuring import Launch
from ascend_reduce_lint.bench.suite import Reference
from ascend_reduce_lint.toolchain.arguments import bound_arguments, signature_of
from ascend_reduce_lint.toolchain.compiler import Compiler, Request
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.toolchain.model.launch import Estimate, modelled


class Modelled(NamedTuple):
    launch: Launch
    compiled: list[Compiled]  # before and after
    before: Estimate
    after: Estimate
    usual: Estimate | None = None  # of the rewrite that is usually advised, where ours differs


def speedup(old: Estimate | None, new: Estimate, on_core: bool = False) -> float | None:
    times = [each and (each.core_microseconds if on_core else each.microseconds) for each in (old, new)]
    return times[0] / times[1] if times[0] and times[1] else None


class _Recorder:
    """Stands in for a kernel, to learn what its launcher passes."""

    def __init__(self, kernel: Reference, launch: Launch) -> None:
        names, name = kernel.before.names, kernel.before.kernel
        self._jitted, names[name] = names[name], self
        try:
            x = inputs.timing_input(kernel, launch.programs, launch.length, "meta")
            kernel.before.launch(x, torch.empty(0, device="meta"), launch.block)
        finally:
            names[name] = self._jitted

    def __getitem__(self, grid: tuple[int, ...]) -> _Recorder:
        self.grid = grid
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self.arguments = bound_arguments(self._jitted.fn, args, kwargs)
        self.signature = signature_of(self._jitted.fn, self.arguments, kwargs)


def model(kernel: Reference, launches: Sequence[Launch], compiler: Compiler, chip: str) -> list[Modelled]:
    recorded = [_Recorder(kernel, launch) for launch in launches]
    bundles = list(filter(None, (kernel.before.bundle, kernel.after.bundle, kernel.before.usual)))
    signatures = {repr(each.signature): each.signature for each in recorded}
    outcomes = compiler.compile([Request(bundle, each, chip) for each in signatures.values() for bundle in bundles])
    compiled = {key: [next(outcomes) for _ in bundles] for key in signatures}
    return [
        Modelled(launch, versions[:2], *(modelled(version, each.arguments, each.grid) for version in versions))
        for launch, each in zip(launches, recorded, strict=True)
        for versions in [compiled[repr(each.signature)]]
    ]
