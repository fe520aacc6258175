"""ARL201: at a size that the file gives, the kernel cannot fit the unified buffer."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.fixes import grading
from ascend_reduce_lint.host.launches import Launches
from ascend_reduce_lint.ir.values import Trace
from ascend_reduce_lint.lints.problem import Problem
from ascend_reduce_lint.ub.floor import Floor
from ascend_reduce_lint.ub.footprint import Footprint

CODE = "ARL201"


def problems(trace: Trace, launches: Launches, settings: Settings) -> Iterator[Problem]:
    target = settings.target
    floor = Floor(trace, target)
    if not floor.buffers or launches.prunes(trace.function):
        return
    stated = [
        {name: int(bound.high) for name, bound in sizes.items() if bound.stated}
        for sizes in grading.configurations(floor, launches, dict(settings.assume))
    ]
    numbers = max(stated, key=lambda numbers: floor.peak(numbers) or 0)
    least = floor.peak(numbers) or 0
    if least > target.ub_bytes:
        estimate = Footprint(trace)
        unknown = {name: 1 for name in estimate.names if name not in numbers}
        smaller = grading.shrunk(numbers, lambda trial: estimate.fits(unknown | trial, target.ub_bytes))
        at = f"At {grading.spelled(numbers)} the" if numbers else "The"
        message = (
            f"{at} tiles need at least {least / 1024:.0f} KiB, and {target.name}'s UB has {target.ub_bytes // 1024}"
        )
        advice = f"{grading.spelled(smaller)} would fit" if smaller else ""
        yield Problem(CODE, trace.reductions[0], message + (f"; {advice}" if advice else ""), "Use smaller tiles")
