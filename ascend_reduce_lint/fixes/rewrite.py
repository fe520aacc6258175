"""All the plans of one kernel, as edits."""

from __future__ import annotations

from collections.abc import Mapping

from ascend_reduce_lint.fixes.expressions import Unavailable
from ascend_reduce_lint.fixes.model import Deferral, LaneSearch, Plan, Refusal, Refused
from ascend_reduce_lint.fixes.spell_deferral import DeferralSpeller
from ascend_reduce_lint.fixes.spell_guards import define_guard
from ascend_reduce_lint.fixes.spell_search import spell_search
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.source.edits import Edit
from ascend_reduce_lint.source.resolver import Resolver


def edits_for(
    trace: Trace, plans: list[Plan], resolver: Resolver, limits: Mapping[str, int] | None = None
) -> tuple[list[Edit], str | None]:
    """The edits, and the name of the flag that guards them. That also tests the `limits` of sizes."""
    speller = Speller(trace, resolver)
    layout, guards = speller.layout, [guard for plan in plans for guard in plan.guards]
    layout.guard = speller.fresh("PER_LANE") if guards or limits else None
    for value in (value for plan in plans for value in plan.removed):
        layout.removed.setdefault(value.statement, set()).add(value.statement if value.op is ops.TEST else value.node)
    try:
        for plan in plans:
            if isinstance(plan, Deferral):
                DeferralSpeller(plan, speller).spell()
            elif isinstance(plan, LaneSearch):
                spell_search(plan, speller)
        if layout.guard:
            define_guard(layout.guard, guards, speller, limits or {})
    except Unavailable:
        raise Refused(Refusal.TANGLED) from None
    return layout.edits(), layout.guard
