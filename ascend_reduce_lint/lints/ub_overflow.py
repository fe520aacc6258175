"""ARL201: at a size that the file gives, the kernel cannot fit the unified buffer."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.wording import spelled
from ascend_reduce_lint.ub.floor import Floor
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.settings import configurations, shrunk

NEEDS = Needs.REDUCTION


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    trace, target = kernel.trace, kernel.target
    floor = Floor(trace, target)
    if not trace.reductions or not floor.buffers or kernel.program.launches.prunes(trace.function):
        return
    stated = [
        {name: int(bound.high) for name, bound in sizes.items() if bound.stated}
        for sizes in configurations(trace.function, floor.names, kernel.program, kernel.assumed)
    ]
    numbers = max(stated, key=lambda numbers: floor.peak(numbers) or 0)
    least = floor.peak(numbers) or 0
    if least > target.ub_bytes:
        estimate = Footprint(trace, target)
        unknown = {name: 1 for name in estimate.names if name not in numbers}
        smaller = shrunk(numbers, lambda trial: estimate.fits(unknown | trial, target.ub_bytes))
        at = f"At {spelled(numbers)} the" if numbers else "The"
        message = (
            f"{at} tiles need at least {least / 1024:.0f} KiB, and {target.name}'s UB has {target.ub_bytes // 1024}"
        )
        advice = f"{spelled(smaller)} would fit" if smaller else ""
        yield Diagnostic(trace.reductions[0], message + (f"; {advice}" if advice else ""), "Use smaller tiles")
