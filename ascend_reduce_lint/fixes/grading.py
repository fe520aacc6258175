"""One fix for all the plans of a kernel, and whether it is safe: whether it compiles wherever the original does."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.fixes.model import Plan, Site
from ascend_reduce_lint.fixes.rewrite import edits_for
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.source.edits import Edit
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.settings import Numbers, bounded, configurations, grown, shrunk
from ascend_reduce_lint.ub.targets import Target


class Fit(Enum):
    FITS = auto()
    UNBOUNDED = auto()
    OVERFLOWS = auto()
    LOSES_DOUBLE_BUFFERING = auto()
    UNKNOWN = auto()


class Grade(NamedTuple):
    fit: Fit
    sizes: Numbers = {}  # where it does not fit  # noqa: RUF012
    largest: Numbers = {}  # where it would  # noqa: RUF012
    needs: float = 0  # bytes

    @property
    def safe(self) -> bool:
        return self.fit is Fit.FITS


class KernelFix(NamedTuple):
    """All the fixes of one kernel. They share the UB, so they are graded together, and land together."""

    trace: Trace
    sites: list[Site]
    plans: list[Plan]
    draft: Draft
    edits: list[Edit]
    grade: Grade


def fix_for(
    trace: Trace, sites: list[Site], program: Program, assumed: Mapping[str, int], target: Target
) -> KernelFix | None:
    sites = [site for site in sites if site.plan]
    plans = list(dict.fromkeys(site.plan for site in sites if site.plan))
    if not plans:
        return None
    edits, guard = edits_for(trace, plans, program.resolver)
    draft = Draft.of(program, trace.function, edits, guard)
    footprint = Footprint(draft.trace, target)

    def fits(numbers: Numbers) -> bool:
        return footprint.fits(numbers, target.ub_bytes)

    grade = Grade(Fit.FITS)
    for sizes in configurations(trace.function, footprint.names, program, assumed):
        fixed = bounded(sizes)
        free = [name for name in sizes if name not in fixed]
        peak = footprint.peak(fixed | dict.fromkeys(free, 1))
        if peak is None:
            grade = Grade(Fit.UNKNOWN)
        elif peak > target.ub_bytes:
            grade = Grade(Fit.OVERFLOWS, fixed, shrunk(fixed | dict.fromkeys(free, 1), fits) or {}, peak)
        elif free:
            grade = Grade(Fit.UNBOUNDED, fixed, grown(fixed, free, fits) or {})
    return KernelFix(trace, sites, plans, draft, edits, grade)
