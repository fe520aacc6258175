"""ARL005: a running argmax or argmin reduces in every iteration."""

from collections.abc import Iterator

from ascend_reduce_lint.fixes.model import Pattern
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.wording import diagnostics

NEEDS = Needs.LOOP | Needs.REDUCTION
PATTERN = Pattern.SEARCH


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    return diagnostics(kernel, PATTERN)
