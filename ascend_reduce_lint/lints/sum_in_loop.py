"""ARL001: a sum in a loop only feeds an accumulator."""

from collections.abc import Iterator

from ascend_reduce_lint.analysis.atomics import sums_added_atomically
from ascend_reduce_lint.analysis.trips import Trips
from ascend_reduce_lint.fixes.model import Pattern
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.wording import diagnostics

NEEDS = Needs.LOOP | Needs.REDUCTION
PATTERN = Pattern.SUM


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    yield from diagnostics(kernel, PATTERN)
    for reduction, atomic, loop in sums_added_atomically(kernel.trace):
        if Trips(kernel.trace, kernel.program, kernel.assumed).repeats(reduction, loop):
            message = (
                f"`{kernel.callee(reduction)}` runs in every iteration but only feeds the `{kernel.callee(atomic)}` to "
                f"one address at line {atomic.node.lineno} (no fix: other programs would see the total later)"
            )
            yield Diagnostic(reduction, message, "Accumulate per lane, then reduce and add once after the loop")
