"""Finding the reductions of one kernel that should leave their loops, each as far out as is legal."""

from __future__ import annotations

from collections.abc import Callable

from ascend_reduce_lint.analysis.accumulators import Accumulator, accumulator_of
from ascend_reduce_lint.analysis.searches import search_of
from ascend_reduce_lint.analysis.terms import Rest, Term, TermFinder
from ascend_reduce_lint.fixes import argmax
from ascend_reduce_lint.fixes.deferral import Deferral, Part, Rescale
from ascend_reduce_lint.fixes.model import Plan, Refusal, Refused, Site
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.host.launches import Launches
from ascend_reduce_lint.ir import symbolic
from ascend_reduce_lint.ir.operators import PRODUCT, SUM
from ascend_reduce_lint.ir.values import Loop, Trace, Value

RESCALED = "ARL004"
# Whether a rule is selected, and not silenced, at a reduction.
Wanted = Callable[[str, Value], bool]


class Planner:
    def __init__(self, trace: Trace, launches: Launches, wanted: Wanted) -> None:
        self.trace = trace
        self.launches = launches
        self.wanted = wanted
        self.speller = Speller(trace, launches.program.resolver)
        self._found: dict[Loop, set[Value]] = {}
        self._sites: dict[Value, Site] = {}
        self._rewritten: set[Value] = set()

    def sites(self) -> list[Site]:
        reductions = self.trace.reductions
        reducing = {loop for value in reductions if value.block.loop for loop in value.block.loop.nest()}
        for loop in self.trace.loops:
            if loop in reducing and loop.plain:
                for name, carried in loop.carried.items():
                    if carried.users and (accumulator := accumulator_of(loop, name)):
                        self._defer(accumulator)
        for reduction in reductions:
            if reduction.detail.indexed and self.wanted(argmax.CODE, reduction):
                self._search(reduction)
        return sorted(self._sites.values(), key=lambda site: site.reduction.time)

    def _is_found(self, reduction: Value) -> bool:
        # Imported here because loading libcst takes longer than linting a clean file.
        from ascend_reduce_lint.finder import reductions_in

        assert reduction.block.loop
        loop = reduction.block.loop
        if loop not in self._found:
            self._found[loop] = reductions_in(loop, self.trace, self.launches.program.reduction_calls)
        return reduction in self._found[loop]

    def _defer(self, accumulator: Accumulator) -> None:
        loop = accumulator.loop
        operators = {step.operator for step in accumulator.steps}
        rescaled = operators == {SUM, PRODUCT}
        if len(operators) != 1 and not rescaled:
            return
        operator = SUM if rescaled else operators.pop()
        code = RESCALED if rescaled else operator.code
        parts: dict[Value, list[Part]] = {}
        for update in accumulator.updates:
            inner = update.bind.block.loop or loop
            free = update.bind not in self._rewritten and all(
                each.plain for each in inner.nest() if each.start >= loop.start
            )
            finder = TermFinder(
                inner,
                operator,
                lambda reduction, free=free: free and self.wanted(code, reduction) and self._is_found(reduction),  # type: ignore[misc]
                lambda scale: self.speller.can_spell(scale, loop),
            )
            parts[update.bind] = [
                part
                for step in update.steps
                for part in (finder.split(step) if step.operator is operator else [Rescale(step.value)])
            ]
        terms = [(bind, part) for bind, each in parts.items() for part in each if isinstance(part, Term)]
        if not terms or self._runs_at_most_once(loop):
            return
        if any(bind in self._rewritten and not all(isinstance(p, Rest) for p in each) for bind, each in parts.items()):
            return
        deferral = Deferral(accumulator, operator, parts, self.speller)
        plan = deferral.run()
        for bind, term in terms:
            outcome = deferral.refused.get(bind) or plan
            assert outcome
            for reduction in term.reductions:
                self._sites[reduction] = Site(code, reduction, accumulator.name, loop, outcome)
        if plan:
            self._rewritten.update(u.bind for u in accumulator.updates if u.statement in plan.removed)

    def _search(self, reduction: Value) -> None:
        search = search_of(reduction)
        if not search or not search.loop.plain or self._runs_at_most_once(search.loop):
            return
        if all(self.wanted(argmax.CODE, each) and self._is_found(each) for each in search.reductions):
            outcome: Plan | Refusal
            try:
                outcome = argmax.plan_search(search, self.speller)
            except Refused as refused:
                outcome = refused.refusal
            for each in search.reductions:
                self._sites[each] = Site(argmax.CODE, each, search.position.detail, search.loop, outcome)

    def _runs_at_most_once(self, loop: Loop) -> bool:
        if loop.bounds is None:
            return False
        start, stop, step = loop.bounds
        span = symbolic.add(symbolic.form_of(stop), symbolic.form_of(start), -1)
        stride = symbolic.form_of(step)
        if span in (stride, symbolic.constant(0)):
            return True
        length, step_size = symbolic.as_number(span), symbolic.as_number(stride)
        if length is not None and step_size:
            return bool(length / step_size <= 1)
        if not all(bound.static for bound in loop.bounds):
            return False
        configurations = self.launches.sizes(self.trace.function)
        exact = ({name: bound.low for name, bound in sizes.items() if bound.exact} for sizes in configurations)
        trips = [trip_count(loop, sizes) for sizes in exact]
        return bool(trips) and all(count is not None and count <= 1 for count in trips)


def trip_count(loop: Loop, numbers: dict[str, float]) -> int | None:
    bounds = [symbolic.evaluate(bound, numbers, cautious=True) for bound in loop.bounds or ()]
    if not bounds or not all(isinstance(bound, int) for bound in bounds) or not bounds[2]:
        return None
    start, stop, step = bounds
    return max(int(-((start - stop) // step)), 0)
