"""The code of a deferral. It judges nothing."""

from __future__ import annotations

import ast
from bisect import bisect_left

from ascend_reduce_lint.analysis.exactness import operand_dtype
from ascend_reduce_lint.analysis.facts import Fact
from ascend_reduce_lint.analysis.slices import Treatment
from ascend_reduce_lint.analysis.updates import Step, Term
from ascend_reduce_lint.fixes.model import Contribution, Deferral, Lanes
from ascend_reduce_lint.fixes.spelling import Speller, unparsed, with_axis
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.structure import Place
from ascend_reduce_lint.ir.symbolic import fill_of, number
from ascend_reduce_lint.ir.values import Reduce, Value


class DeferralSpeller:
    def __init__(self, plan: Deferral, speller: Speller) -> None:
        self.plan, self.speller, self.layout, self.trace = plan, speller, speller.layout, speller.trace
        self.total, self.operator = plan.update.slice.carried.name, plan.update.operator
        self.replaced = None if self.layout.guard else plan.replaced_start
        self.names = {lanes: speller.lanes_name(self.total) for lanes in plan.lanes}
        counted = (lanes for lanes in plan.lanes if lanes.must_have_run and not lanes.has_run)
        self.ran = {lanes: speller.fresh(f"{self.total}_updated") for lanes in counted}
        self.dtype = ""
        self._factors: dict[Lanes, str] = {}  # rescalings that wait to be joined with the next addition

    def spell(self) -> None:
        self._begin()
        contributions = self.plan.contributions
        open_if: tuple[Place, list[Fact]] | None = None  # what an `else` would stand for, after the last lines
        for contribution, following in zip(contributions, [*contributions[1:], None], strict=True):
            place, term = contribution.place, contribution.term
            if term.rescales:
                joins = following and following.lanes and following[1:3] == contribution[1:3]
                lines = self._rescale(contribution, following.lanes if following and joins else None)
            else:
                lines = (
                    self._collect(contribution, contribution.lanes) if contribution.lanes else self._keep(contribution)
                )
            conditions = [each for each in contribution.facts if not each.is_mask]
            if lines and (place, conditions) == open_if:
                lines, open_if = ["else:", *self.layout.indented(lines)], None
            elif lines:
                lines = self.speller.when(conditions, place, lines, term.path.facts)
                plain = len(conditions) == 1 and "else:" not in lines
                open_if = (place, [conditions[0].opposite]) if plain else None
            self.layout.substitute(place, lines)
        after = self.trace.after(self.plan.loop.node)
        merges = [self.speller.when(lanes.flags, after, self._merge(lanes, after)) for lanes in self.plan.lanes]
        self.layout.substitute(after, [line for lines in merges for line in lines])

    def _begin(self) -> None:
        plan, speller, place = self.plan, self.speller, self.trace.before(self.plan.loop.node)
        if self.replaced:
            self.layout.removed.setdefault(self.replaced.statement, set()).add(self.replaced.node)
            place = self._where_start_stood() or place
        self.dtype = speller.lanes_dtype(self.total, plan.totals, widens=not self.operator.bitwise)
        shared = frozenset.intersection(*(lanes.flags for lanes in plan.lanes))
        lines = speller.statement("")[:-1]
        for lanes, name in self.names.items():
            shape = speller.shape(lanes.shape, place, lanes.flags)
            start = speller.statement(
                f"{name} = {speller.filled(lanes.operator, shape, self.dtype, plan.totals, plan.nan_start)}"
            )
            start += [f"{self.ran[lanes]} = 0"] if lanes in self.ran else []
            lines += speller.when(lanes.flags - shared, place, start, shared)
        lines = speller.when(shared, place, lines)
        (self.layout.substitute if place.statement in self.layout.removed else self.layout.insert)(place, lines)

    def _where_start_stood(self) -> Place | None:
        """The lanes start there too, if their sizes exist there and no other loop lies between."""
        assert self.replaced
        place, loops = self.trace.before(self.replaced.statement), self.trace.loops
        adjacent = loops[bisect_left(loops, place.time, key=lambda loop: loop.start)] is self.plan.loop
        sized = all(self.speller.expressions.has(dim, place) for each in self.plan.lanes for dim in each.shape)
        return place if adjacent and sized and not any(lanes.flags for lanes in self.plan.lanes) else None

    def _value(self, contribution: Contribution, tight: bool = False) -> str:
        speller, term = self.speller, contribution.term
        if not contribution.held:
            return speller.code(term.value, contribution.place, term.path.facts, tight=tight)
        own = self.trace.before((term.path.steps[0].value if term.deferred else term.value).statement)
        name = speller.fresh(f"{self.total}_{'tile' if term.deferred else 'term'}")
        self.layout.substitute(own, speller.statement(f"{name} = {speller.code(term.value, own, term.path.facts)}"))
        return name

    def _combined(self, operator: Operator, treatment: Treatment, old: str, new: str, subtracts: bool = False) -> str:
        tl = self.speller.tl
        if not operator.better:
            return f"{old} {'-' if subtracts else operator.combine.name} {new}"
        if treatment is Treatment.STRICT:
            new = self.speller.named(new, f"{old}_new")
            return f"{tl('where')}({new} {operator.better.name} {old}, {new}, {old})"
        option = f", propagate_nan={tl('PropagateNan.ALL')}" if treatment is Treatment.PROPAGATES else ""
        return f"{tl(operator.combine.name)}({old}, {new}{option})"

    def _masked(self, masks: list[tuple[str, bool]], new: str, old: str) -> str:
        for mask, holds in masks:
            new = f"{self.speller.tl('where')}({mask}, {new if holds else old}, {old if holds else new})"
        return new

    def _update(
        self,
        name: str,
        operator: Operator,
        treatment: Treatment,
        new: str,
        masks: list[tuple[str, bool]],
        subtracts: bool,
    ) -> list[str]:
        if operator.better or masks:
            combined = self._combined(operator, treatment, name, new, subtracts)
            return self.speller.statement(f"{name} = {self._masked(masks, combined, name)}")
        return self.speller.statement(f"{name} {'-' if subtracts else operator.combine.name}= {new}")

    def _over_lanes(self, value: Value, code: str, term: Term) -> str:
        reduction = term.reductions[0]
        if value.shape == () or reduction.keep_dims:
            return code
        return with_axis(code, (shapes.reduced_axes(reduction) or [0])[0], len(term.value.shape or ()))

    def _rescale(self, contribution: Contribution, joined: Lanes | None) -> list[str]:
        speller, term = self.speller, contribution.term
        scales_total = any(not each.deferred and not each.rescales for each in self.plan.update.terms)
        scales_total |= fill_of(self.plan.update.slice.carried.args[0]) != 0
        factor = self._value(contribution, tight=True)
        if len(self.names) + scales_total > 1 and number(term.value) is None:
            factor = speller.named(factor, f"{self.total}_factor")
        lines = speller.statement(f"{self.total} *= {factor}") if scales_total else speller.statement("")[:-1]
        for lanes, name in self.names.items():
            if lanes is joined:
                self._factors[lanes] = self._over_lanes(term.value, factor, lanes.term)
            else:
                lines.append(f"{name} *= {self._over_lanes(term.value, factor, lanes.term)}")
        return lines

    def _collect(self, contribution: Contribution, lanes: Lanes) -> list[str]:
        speller, plan, term, name = self.speller, self.plan, contribution.term, self.names[lanes]
        reduction, place, facts = term.reductions[0], contribution.place, term.path.facts
        targets = {dtypes.widened(total) if not self.operator.bitwise else total for total in plan.totals}
        options = operand_dtype(term.value, reduction).options
        absorbed = all(target and dtypes.promoted(target, option) is target for target in targets for option in options)
        casts = [speller.code(reduction.sums_in, place, facts)] if reduction.sums_in else []
        casts += [self.dtype] if plan.casts and not absorbed else []
        masks = [each for each in contribution.facts if each.is_mask]
        tile = self._value(
            contribution, tight=bool(casts or lanes in self._factors or (masks and not lanes.operator.better))
        )
        tile += "".join(f".to({cast})" for cast in casts)
        spread = [
            (self._over_lanes(m.condition, speller.code(m.condition, place, facts, tight=True), term), m.holds)
            for m in masks
        ]
        if factor := self._factors.pop(lanes, None):
            lines = speller.statement(f"{name} = {name} * {factor} {'-' if term.path.subtracts else '+'} {tile}")
        elif plan.nan_start and lanes.operator.better:
            tile = speller.named(tile, f"{name}_new")
            wins = f"({tile} {lanes.operator.better.name} {name}) | ({name} != {name})"
            lines = speller.statement(f"{name} = {speller.tl('where')}({wins}, {tile}, {name})")
        else:
            # On Ascend `tl.maximum` costs 7 instructions on floats, where `tl.where` costs 2, and 1 on integers.
            selects = plan.treatment is not Treatment.PROPAGATES and not plan.totals <= dtypes.INTS
            treatment = Treatment.STRICT if selects else plan.treatment
            lines = self._update(name, lanes.operator, treatment, tile, spread, term.path.subtracts)
        return lines + ([f"{self.ran[lanes]} = 1"] if lanes in self.ran else [])

    def _keep(self, contribution: Contribution) -> list[str]:
        """What is no reduction goes on into the total itself."""
        term, place = contribution.term, contribution.place
        masks = [
            (self.speller.code(m.condition, place, term.path.facts), m.holds) for m in contribution.facts if m.is_mask
        ]
        new = self._value(contribution, tight=bool(masks or term.path.steps))
        if term.path.steps:
            new = self._stepped(str(float(new)) if new.isdigit() else new, term.path.steps, place, term.path.facts)
        if self.plan.casts and (term.path.steps or len(self.plan.totals) > 1):
            new = f"{self.speller.tl('cast')}({new}, {self.speller.dtype_of(self.total, self.plan.totals)})"
        return self._update(self.total, self.operator, self.plan.treatment, new, masks, term.path.subtracts)

    def _stepped(self, code: str, steps: tuple[Step, ...], place: Place, facts: frozenset[Fact]) -> str:
        node = ast.parse(code, mode="eval").body
        for value, inner in steps:
            node = self.speller.expressions.at(
                value, place, facts, {value.args[0] if type(value) is Reduce else inner: node}
            )
            if type(value) is Reduce and value.sums_in and isinstance(node, ast.Call):
                # The operand was cast as it entered the lanes.
                kept = [keyword for keyword in node.keywords if keyword.arg != "dtype"]
                node.args, node.keywords = node.args if len(kept) < len(node.keywords) else node.args[:-1], kept
        return unparsed(node)

    def _merge(self, lanes: Lanes, place: Place) -> list[str]:
        speller, plan, total, steps = self.speller, self.plan, self.total, lanes.term.path.steps
        result = self._stepped(self.names[lanes], steps, place, lanes.flags)
        scaled = any(step.scale for step in steps)
        narrow = not self.operator.bitwise and any(each.bits < 32 for each in plan.totals)
        cast = f".to({speller.dtype_of(total, plan.totals)})" if narrow or (plan.casts and scaled) else ""
        if self.replaced and lanes is plan.lanes[0]:
            return speller.statement(
                f"{total} = ({result}){cast}" if cast and len(steps) > 1 else f"{total} = {result}{cast}"
            )
        masks = [(speller.code(mask.condition, place, lanes.flags), mask.holds) for mask in lanes.masks]
        # Not an `if`: Ascend's compiler fails on some unaligned tiles that are divided under one.
        if lanes in self.ran:
            masks.append((f"{self.ran[lanes]} == 1", True))
        elif lanes.has_run and lanes.has_run not in lanes.flags and not number(lanes.has_run.condition):
            masks.append((speller.test(lanes.has_run, place, lanes.flags), True))
        if not cast:
            return self._update(total, self.operator, plan.treatment, result, sorted(masks), False)
        merged = self._masked(sorted(masks), self._combined(self.operator, plan.treatment, total, result), total)
        return speller.statement(f"{total} = {merged if masks or self.operator.better else f'({merged})'}{cast}")
