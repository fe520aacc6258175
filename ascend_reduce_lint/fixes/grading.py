"""One fix for all the plans of a kernel, and whether it is safe: whether it compiles wherever the original does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.fixes.model import Deferral, Plan, Refusal, Refused, Site
from ascend_reduce_lint.fixes.retile import own_loops, retiled, with_cap
from ascend_reduce_lint.fixes.rewrite import edits_for
from ascend_reduce_lint.fixes.room import BEST_STEP, Fit, Grade, Room
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.source.edits import Edit
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.targets import Target

# A line that a fix adds after it would become part of that statement.
_DANGLING = re.compile(r";[ \t]*\\(?:\r\n|\r(?!\n)|\n)[ \t\f]*(?:[#\r\n]|\Z)")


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
    if not (plans := list(dict.fromkeys(site.plan for site in sites if site.plan))):
        return None
    if _DANGLING.search(program.body_text(trace.function)):
        raise Refused(Refusal.DANGLING)
    edits, guard = edits_for(trace, plans, program.resolver)
    draft = Draft.of(program, trace.function, edits, guard)
    room = Room(trace, program, assumed, target)
    full = Footprint(draft.trace, target)
    grade = room.grade(full)
    deferrals = [plan for plan in plans if isinstance(plan, Deferral)]
    lanes = [each.shape for plan in deferrals for each in plan.lanes]
    if len(deferrals) == len(plans) and not (grade.safe and room.is_firmly_small(full, lanes)):
        loops = own_loops(trace)
        feeding = {loops.index(each.place.block.loop) for p in deferrals for each in p.contributions if each.lanes}  # type: ignore[arg-type]
        # Inside an outer loop the lanes' start stays in the UB, which a later pass at the full block may have filled.
        outer = {loop.parent for loop in loops}
        passes = [place for place, loop in enumerate(loops) if place not in feeding and loop not in outer]
        for chosen in (sorted(feeding), sorted(feeding) + passes)[: 1 + bool(passes)]:
            if capped := _capped(draft, chosen, plans, room, narrows_passes=len(chosen) > len(feeding)):
                return KernelFix(trace, sites, plans, capped, [capped.as_edit()], Grade(Fit.FITS))
    return KernelFix(trace, sites, plans, draft, edits, grade)


def _capped(draft: Draft, feeding: list[int], plans: list[Plan], room: Room, narrows_passes: bool) -> Draft | None:
    """The fix with its step capped, if it then fits at any size that the file does not rule out."""
    if not (found := retiled(draft, feeding)):
        return None
    result, groups = found
    if not (choice := room.cap_for(Footprint(result.trace, room.target), groups)):
        return None
    cap, limits = choice
    if narrows_passes and cap < BEST_STEP:  # a pass has no reduction to save, and only loses by short steps
        return None
    if limits:
        guarded = Draft.of(draft.program, draft.kernel, *edits_for(room.trace, plans, draft.program.resolver, limits))
        if not (found := retiled(guarded, feeding)):
            return None
    return with_cap(found[0], cap)
