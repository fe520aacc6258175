"""Judging the reductions that the finder found: which should leave their loops, each as far out as is legal."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set

from ascend_reduce_lint.analysis.facts import Fact, facts_of
from ascend_reduce_lint.analysis.searches import search_of
from ascend_reduce_lint.analysis.slices import Slice
from ascend_reduce_lint.analysis.trips import Trips
from ascend_reduce_lint.analysis.updates import Term, update_of
from ascend_reduce_lint.fixes.deferral import DeferralPlanner, TermsRefused, may_be_miscompiled
from ascend_reduce_lint.fixes.expressions import Expressions
from ascend_reduce_lint.fixes.guards import Guards
from ascend_reduce_lint.fixes.model import Pattern, Plan, Refusal, Refused, Site
from ascend_reduce_lint.fixes.search import plan_search
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import SUM
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Alias, Carried, Reduce, Value, origin

_MAX_ATTEMPTS = 4
# Whether a pattern's rule is selected, and not silenced, at a reduction.
Wanted = Callable[[Pattern, Value], bool]


class Planner:
    def __init__(
        self, trace: Trace, program: Program, candidates: Set[Value], assumed: Mapping[str, int], wanted: Wanted
    ) -> None:
        self.trace, self.wanted = trace, wanted
        fallbacks = _fallbacks(trace)
        self.candidates = {value for value in candidates if fallbacks.isdisjoint(facts_of(value.block))}
        self.trips = Trips(trace, program, assumed)
        self.expressions = Expressions(trace, program.resolver)
        self.guards = Guards(trace, program, self.expressions)
        self._sites: dict[Value, Site] = {}
        self._planned: set[Value] = set()  # what an outer loop's plan leaves in an inner one waits for the next round

    def sites(self) -> list[Site]:
        reducing = {loop for value in self.candidates if value.block.loop for loop in value.block.loop.nest()}
        for loop in self.trace.loops:
            for carried in loop.carried.values() if loop in reducing and loop.plain else ():
                if carried.users and carried not in self._planned:
                    self._defer(carried)
        for reduction in self.trace.reductions:
            if reduction.indexed and reduction in self.candidates:
                self._search(reduction)
        return sorted(self._sites.values(), key=lambda site: site.reduction.time)

    def _defer(self, carried: Carried) -> None:
        loop, after = carried.loop, self.trace.after(carried.loop.node)
        refused: dict[Value, Refusal] = {}

        def movable(reduction: Value) -> bool:
            return reduction in self.candidates and reduction not in refused and self.trips.repeats(reduction, loop)

        def invariant(scale: Value) -> bool:
            return self.expressions.has(scale, after, facts_of(scale.block))

        update = update_of(carried, movable, invariant)
        if not update:
            return
        pattern = _pattern_of(update.slice)
        # Only now, so that a `noqa` counts as used only where there is a finding.
        found = dict.fromkeys(value for term in update.terms for value in _sites_of(term))
        if unwanted := {value for value in found if not self.wanted(pattern, value)}:
            self.candidates -= unwanted
            update = update_of(carried, movable, invariant)
        outcomes: dict[Value, Plan | Refusal] = {}
        for _ in range(_MAX_ATTEMPTS):
            if not update or not (moved := [value for term in update.terms for value in _sites_of(term)]):
                break
            try:
                outcomes |= dict.fromkeys(moved, DeferralPlanner(update, self.expressions, self.guards).plan())
                self._planned |= update.slice.state
                break
            except Refused as failure:
                outcomes |= dict.fromkeys(moved, failure.refusal)
                break
            except TermsRefused as failure:
                refused |= {value: refusal for term, refusal in failure.refusals.items() for value in _sites_of(term)}
                update = update_of(carried, movable, invariant)
        for value, outcome in (refused | outcomes).items():
            self._sites[value] = Site(pattern, value, carried.name, loop, outcome)

    def _search(self, reduction: Reduce) -> None:
        search = search_of(reduction)
        if not search or not search.best.loop.plain or not self.trips.repeats(reduction, search.best.loop):
            return
        if all([each in self.candidates and self.wanted(Pattern.SEARCH, each) for each in search.reductions]):  # noqa: C419
            outcome: Plan | Refusal
            try:
                outcome = plan_search(search, self.expressions, self.guards)
                outcome = Refusal.LEADING_AXIS if may_be_miscompiled(reduction) else outcome
            except Refused as refused:
                outcome = refused.refusal
            for each in search.reductions:
                self._sites[each] = Site(Pattern.SEARCH, each, search.position.name, search.best.loop, outcome)


def _pattern_of(members: Slice) -> Pattern:
    if members.operator is SUM:
        return Pattern.RESCALED_SUM if members.factors else Pattern.SUM
    return Pattern.EXTREMUM if members.operator.better else Pattern.OTHER


def _sites_of(term: Term) -> list[Value]:
    """The calls in the kernel's own text that a deferred term's reductions stand in."""
    calls = (step.value for step in term.path.steps if isinstance(step.value, Reduce | Alias))
    return [call for call in calls if term.deferred and not call.inlined]


def _fallbacks(trace: Trace) -> set[Fact]:
    """Where these hold, the kernel has chosen against reducing lanes. That is how a fix keeps the original loop."""
    found = set()
    for finish in trace.reductions:
        lanes = origin(finish.args[0])
        if lanes.op is ops.RESULT:  # only a choice that is made after its loop counts
            found |= {each.opposite for each in facts_of(finish.block) - facts_of(lanes.block)}
    return found
