"""ARL006: `tl.maximum` or `tl.minimum` updates a lane accumulator of floats."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.fixes.grading import KernelFix
from ascend_reduce_lint.fixes.model import Pattern, Refusal, Refused
from ascend_reduce_lint.fixes.room import Fit, Grade
from ascend_reduce_lint.fixes.selection import LaneExtremum, edit_for, lane_extrema
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir.operators import BY_COMBINE
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.wording import REASONS
from ascend_reduce_lint.source.edits import Edit

NEEDS = Needs.LOOP
PATTERN = Pattern.LANE_EXTREMUM
_REASONS = REASONS | {
    Refusal.DTYPE: "the accumulator is also cast, or updated in another way, so its dtype or a NaN might change",
    Refusal.NAN_MIXED: "the accumulator may start as NaN, which `tl.where` would keep; start it at a literal",
    Refusal.TANGLED: "the call holds a comment or an expression that cannot move; pass it two variables",
}


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    trace, outcomes = kernel.trace, dict[LaneExtremum, Edit | Refusal]()
    speller = Speller(trace, kernel.program.resolver)
    for found in (each for each in lane_extrema(trace) if kernel.wanted(PATTERN, each.call)):
        try:
            outcomes[found] = edit_for(found, speller)
        except Refused as refused:
            outcomes[found] = refused.refusal
    edits, fix = [each for each in outcomes.values() if isinstance(each, Edit)], None
    # A kernel takes one fix a round, and that of its reductions comes first.
    if edits and not kernel.planned[1]:
        fix = KernelFix(trace, [], [], Draft.of(kernel.program, trace.function, edits, None), edits, Grade(Fit.FITS))
    for (call, lanes, _), outcome in outcomes.items():
        message = f"`{kernel.callee(call)}` takes 7 instructions to update `{lanes.name}`, where a selection takes 2"
        if isinstance(outcome, Refusal):
            message += f" (no fix: {_REASONS[outcome]})"
        elif not fix:
            message += " (its fix follows that of the kernel's reductions)"
        advice = f"Write `tl.where(new {BY_COMBINE[call.op].better} {lanes.name}, new, {lanes.name})`"
        yield Diagnostic(call, message, advice, None if isinstance(outcome, Refusal) else fix)
