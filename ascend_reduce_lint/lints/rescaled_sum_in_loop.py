"""ARL004: a sum in a loop only feeds a rescaled accumulator."""

from collections.abc import Iterator

from ascend_reduce_lint.fixes.model import Pattern
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.wording import diagnostics

NEEDS = Needs.LOOP | Needs.REDUCTION
PATTERN = Pattern.RESCALED_SUM


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    return diagnostics(kernel, PATTERN)
