"""Planning ARL001-004 from an update's normal form: give its reductions lanes, and reduce those after the loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from ascend_reduce_lint.analysis.exactness import exact_totals, operand_dtype
from ascend_reduce_lint.analysis.facts import (
    Fact,
    Facts,
    compiled_under,
    facts_of,
    flags_among,
    flags_needed_by,
    in_order,
    runs,
)
from ascend_reduce_lint.analysis.ranges import never_infinite, never_nan
from ascend_reduce_lint.analysis.slices import Treatment
from ascend_reduce_lint.analysis.updates import Term, Update
from ascend_reduce_lint.fixes.expressions import Expressions, in_statement
from ascend_reduce_lint.fixes.guards import OPTIONS, Guards
from ascend_reduce_lint.fixes.model import Contribution, Deferral, Guard, Kind, Lanes, Refusal, Refused
from ascend_reduce_lint.fixes.removal import check_removable, is_elif, kept_statements
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.operators import SUM
from ascend_reduce_lint.ir.structure import Loop, Place
from ascend_reduce_lint.ir.symbolic import fill_of, form_of, number, same
from ascend_reduce_lint.ir.values import Alias, Bind, Extremum, Nan, Param, Reduce, Shape, Value, origin, readers


class TermsRefused(Exception):
    """These cannot leave the loop. The others may, with these left in it."""

    def __init__(self, refusals: dict[Term, Refusal]) -> None:
        self.refusals = refusals


class DeferralPlanner:
    def __init__(self, update: Update, expressions: Expressions, guards: Guards) -> None:
        self.update, self.slice, self.expressions, self.guards = update, update.slice, expressions, guards
        self.trace, self.loop, self.start = expressions.trace, update.slice.loop, update.slice.carried.args[0]
        self.before, self.after = self.trace.before(self.loop.node), self.trace.after(self.loop.node)
        self.outer = facts_of(self.loop.block)
        self.deferred = [term for term in update.terms if term.deferred]
        self.casts = any(value.op is ops.CAST for value in self.slice.values)
        self.lanes: dict[tuple[object, ...], list[Lanes]] = {}
        self.nan_start = False

    def plan(self) -> Deferral:
        refusals = {term: refusal for term in self.deferred if (refusal := self._obstacle(term))}
        if refusals:
            raise TermsRefused(refusals)
        totals, kind = self._dtypes()
        treatment = self._treatment(totals)
        if self.nan_start and not totals <= dtypes.FLOATS:
            totals, kind = exact_totals(self.update, dtypes.FLOATS), Kind.FLOATS
        if not totals:
            raise Refused(Refusal.DTYPE)
        kept = kept_statements(self.update, self.trace)
        removed = [value for value in self.slice.ordered if value.statement not in kept]
        removed = [value for value in removed if type(value) is Bind or value.op is ops.TEST]
        check_removable(removed, self.slice.values, self.slice.carried, self.trace)
        contributions, guards = [], self.guards.on_shapes(self.loop, compiled_under(self.loop.body))
        for term in (term for term in self.update.terms if term.join.statement not in kept):
            if self._adds_zero(term, totals):
                continue
            try:
                contributions.append(self._contribution(term, totals))
                guards += self._guards(term, kind)
            except Refused as refused:
                if not term.deferred:
                    raise
                refusals[term] = refused.refusal
        if refusals:
            raise TermsRefused(refusals)
        lanes = [each for group in self.lanes.values() for each in group]
        self._check_rescaling(contributions, lanes)
        for each in lanes:
            each.has_run = self._has_run(each, contributions) if each.must_have_run else None
        plan = Deferral(self.loop, totals, removed, guards, self.update, treatment, contributions, lanes, self.casts)
        plan.nan_start, plan.replaced_start = self.nan_start, self._replaceable_start(plan)
        return plan

    def _obstacle(self, term: Term) -> Refusal | None:
        if any(type(step.value) is Alias for step in term.path.steps):
            return Refusal.HELPER
        if not shapes.exact(term.value.shape) or any(each.sums_in for each in term.reductions[1:]):
            return Refusal.SHAPE
        if any(map(may_be_miscompiled, term.reductions)):
            return Refusal.LEADING_AXIS
        narrow = all(option.bits < 64 for option in operand_dtype(term.value, term.reductions[0]).options)
        if narrow and self.start.dtype.options <= OPTIONS[Kind.INT64]:
            return Refusal.SLOW_LANES
        # Only an unrolled loop lets the total grow by broadcasting, and it would not if the loop did not run.
        loops = self._loops_around(term.join)
        reshapes = all(loop.unrolled for loop in loops) and not shapes.equal(term.join.shape, self.start.shape)
        return Refusal.SHAPE if reshapes else None

    def _adds_zero(self, term: Term, totals: dtypes.Options) -> bool:
        plain = not (term.rescales or term.path.steps or self.casts) and totals <= dtypes.FLOATS
        return plain and self.update.operator is SUM and number(term.value) == 0

    def _loops_around(self, value: Value) -> list[Loop]:
        return [loop for loop in (value.block.loop or self.loop).nest() if loop.start >= self.loop.start]

    def _dtypes(self) -> tuple[dtypes.Options, Kind | None]:
        """The dtypes that the total may have, and the kind that the operands must be of for lanes to be exact."""
        totals, kind = exact_totals(self.update), None
        operands = [operand_dtype(term.value, term.reductions[0]) for term in self.deferred]
        for each in () if totals else (Kind.FLOATS,) if self.casts else Kind:
            # For a kind that an operand cannot be of, any update would pass as exact.
            attainable = all(dtype.options & OPTIONS[each] for dtype in operands)
            if attainable and (possible := exact_totals(self.update, OPTIONS[each])) & OPTIONS[each]:
                totals, kind = possible, each
                break
        if not totals:
            integers = all(dtype.is_int for dtype in operands) and not self.loop.unrolled
            raise Refused(Refusal.CAST if self.casts else Refusal.INTEGERS if integers else Refusal.DTYPE)
        # In the interpreter these may be plain numbers, which have no dtype to ask for.
        untyped = type(self.start) is Param and not self.start.shape
        unpacked = isinstance(getattr(self.start.statement, "value", None), ast.Tuple) and not self.start.shape
        if len(totals) > 1 and (untyped or unpacked):
            raise Refused(Refusal.DTYPE)
        return totals, kind

    def _treatment(self, totals: dtypes.Options) -> Treatment:
        """The one way in which the total is updated, as far as NaN goes."""
        treatments = self.slice.treatments
        if not self.update.operator.better or totals <= dtypes.INTS:
            return Treatment.SKIPS
        if Treatment.FORGETS in treatments:
            raise Refused(Refusal.NAN_FORGETS)
        modes = {value.nan for value in self.slice.values if isinstance(value, Extremum | Reduce)}
        if modes == {Nan.PROPAGATES} and treatments == {Treatment.PROPAGATES}:
            return Treatment.PROPAGATES
        numeric = never_nan(self.start)
        if modes != {Nan.SKIPS} or not (numeric or len(treatments) == 1):
            raise Refused(Refusal.NAN_MIXED)
        self.nan_start = not numeric and treatments == {Treatment.SKIPS}
        return Treatment.SKIPS if Treatment.SKIPS in treatments else Treatment.STRICT

    def _guards(self, term: Term, kind: Kind | None) -> list[Guard]:
        if not (kind and term.deferred):
            return []
        dtype = operand_dtype(term.value, term.reductions[0])
        return self.guards.on_elements(dtype, kind, self.outer | term.path.facts | compiled_under(term.join.block))

    def _contribution(self, term: Term, totals: dtypes.Options) -> Contribution:
        path = term.path
        masks = frozenset(each for each in path.facts if each.is_mask)
        # A mask that the loop does not change is applied once, to the merge.
        late = frozenset(m for m in masks if term.deferred and self.expressions.has(m.condition, self.after))
        if masks and self.slice.factors:
            raise Refused(Refusal.MASK)
        contribution = self._placed(term, path.facts - late)
        if term.deferred:
            return contribution._replace(lanes=self._lanes(term, late, masks - late))
        if not term.rescales:
            self._check_rest(term, contribution.place, totals)
        return contribution

    def _check_rest(self, term: Term, place: Place, totals: dtypes.Options) -> None:
        """What stays in the loop goes straight into the total. It must give there what it gave among the partials."""
        value, steps = term.value, term.path.steps
        promoted = {dtypes.promoted(a, b, value.static) for a in totals for b in value.dtype.options}
        if self.casts and (steps or not promoted <= totals or len(totals) > 1) and number(value) is None:
            raise Refused(Refusal.CAST)
        converts = not (value.dtype.is_float or number(value) is not None) or not totals <= dtypes.FLOATS
        if steps and (converts or not all(self.expressions.has(s.value, place, (), [s.inner]) for s in steps)):
            raise Refused(Refusal.TANGLED)
        if self.casts and steps and len(totals) > 1:
            raise Refused(Refusal.CAST)

    def _places(self, term: Term) -> Iterator[Place]:
        trace, source = self.trace, term.path.steps[0].value if term.deferred else term.value
        loop = term.join.block.loop
        # With a rescaling the order counts, so each term stays where it joins.
        if not self.slice.factors and source.block.loop is loop and source.op not in (ops.CARRIED, ops.INDEX):
            named = source.op in (ops.BIND, ops.PHI, ops.RESULT)  # a name is only there after its assignment
            if source.time >= 0 and (not named or source.block is not term.join.block):
                yield (trace.after if named else trace.before)(source.statement)
        yield trace.before(term.join.statement)
        if loop and not self.slice.factors:
            last = self._last[loop]
            yield (trace.before if type(last) is Bind else trace.after)(last.statement)

    @cached_property
    def _last(self) -> dict[Loop | None, Value]:
        """For each loop, the total at the end of its body."""
        return {value.block.loop: value.args[1] for value in self.slice.state if value.op is ops.CARRIED}

    def _placed(self, term: Term, facts: Facts) -> Contribution:
        """The first place that runs whenever the term counts, and where its value and other conditions can be had."""
        source = term.path.steps[0].value if term.deferred else term.value
        fallback = None
        for place in self._places(term):
            there = facts_of(place.block, self.loop.body)
            others = in_order(facts - there - self.outer)
            if (
                not there <= facts
                or is_elif(place.statement, self.trace)
                or place.block.loop is not term.join.block.loop
            ):
                continue

            def has(value: Value, place: Place = place) -> bool:
                return in_statement(value, place) or self.expressions.has(value, place, facts)

            if all(has(each.condition) for each in others):
                if has(term.value):
                    return Contribution(term, place, others)
                own = self.trace.before(source.statement) if source.time >= 0 else place
                reaches = own.block is source.block and own.block in place.block.up_to(None) and own.time < place.time
                if (
                    reaches
                    and self.loop.holds(source)
                    and has(term.value, own)
                    and not is_elif(own.statement, self.trace)
                ):
                    fallback = fallback or Contribution(term, place, others, held=True)
        if not fallback:
            raise Refused(Refusal.TANGLED)
        return fallback

    def _lanes(self, term: Term, masks: Facts, changing_masks: Facts) -> Lanes:
        shape, steps, reduction = term.value.shape or (), term.path.steps, term.reductions[0]
        known = self._flags(term.path.facts) | self._unrolling(term, shape)
        if not all(self.expressions.has(dim, self.before, known) for dim in shape):
            raise Refused(Refusal.SHAPE_NOT_BEFORE_LOOP)
        if not all(self.expressions.has(step.value, self.after, known, [step.inner]) for step in steps[1:]):
            raise Refused(Refusal.ARGUMENT)
        if not all(self.expressions.has(arg, self.after, known) for arg in reduction.args[1:]):
            raise Refused(Refusal.ARGUMENT)
        if not flags_needed_by(self.start) <= known | flags_among(self.outer):
            raise Refused(Refusal.UNDEFINED)
        scales = [(step.scale, step.value.op) for step in steps if step.scale]
        must_have_run = self.nan_start or not all(_keeps_zero(*scale) for scale in scales)
        if changing_masks and (must_have_run or not _spreads_over_lanes(term, *(m.condition for m in changing_masks))):
            raise Refused(Refusal.MASK)
        key = (*map(form_of, shape), masks, term.path.operator, *map(_effect_of, steps))
        # With a flag off, a size or a scale may be None, and the total undefined.
        needed = known if len(steps) > 1 or masks else self._flags_for_shape(term) & known
        needed |= flags_needed_by(self.start) & known | known - self._flags(term.path.facts)
        group = self.lanes.setdefault(key, [])
        for lanes in group:
            if lanes.needs <= known:
                lanes.flags &= known
                return lanes
        group.append(Lanes(term, shape, known, masks, must_have_run, needed))
        return group[-1]

    def _flags(self, facts: Facts) -> Facts:
        """The compile-time conditions among these that can be tested around the loop too."""
        found: set[Fact] = set()
        for flag in in_order(flags_among(facts) - flags_among(self.outer)):
            if all(self.expressions.has(flag.condition, place, found) for place in (self.before, self.after)):
                found.add(flag)
        return frozenset(found)

    def _witness(self, term: Term) -> Value:
        """Of the tiles that the operand takes its shape from, the one under the fewest conditions."""
        tiles, seen = [term.value], {term.value}
        for tile in tiles:  # it grows
            alike = [arg for arg in tile.args if arg not in seen and shapes.equal(arg.shape, term.value.shape)]
            if tile.op not in (ops.PHI, ops.CHOICE) and len(tiles) < 64:
                tiles += alike
                seen.update(alike)
        return min(tiles, key=lambda tile: len(list(tile.block.up_to(None))))

    def _flags_for_shape(self, term: Term) -> Facts:
        witness = self._witness(term)
        return flags_among(facts_of(witness.block)) | flags_needed_by(witness)

    def _unrolling(self, term: Term, shape: Shape) -> Facts:
        """An unrolled loop that does not run is not compiled either, so its sizes and scales may be None."""
        witness = term.join if len(term.path.steps) > 1 else self._witness(term)
        if not self.loop.holds(witness) or (witness is not term.join and all(number(dim) for dim in shape)):
            return frozenset()
        # In a helper, a parameter with no annotation may be a constexpr all the same.
        unproved = (each.condition for each in facts_of(witness.block, self.loop.body) if not each.static)
        if not self.trace.launched and any(type(origin(condition)) is Param for condition in unproved):
            raise Refused(Refusal.CALLERS)
        facts = set()
        for loop in self._loops_around(witness):
            entry = self._entry(loop, shape) if loop.unrolled else None
            if entry and number(entry.condition) is None and self.expressions.has(entry.condition, self.before):
                facts.add(entry)
        return frozenset(facts)

    def _entry(self, loop: Loop, shape: Shape) -> Fact | None:
        entry = runs(loop, ascends=bool(loop.bounds and any(same(loop.bounds[2], dim) for dim in shape)))
        return entry if entry and self.expressions.has(entry.condition, self.after) else None

    def _has_run(self, lanes: Lanes, contributions: list[Contribution]) -> Fact | None:
        always = (
            each.term.path.facts - lanes.masks <= lanes.flags and each.place.block.loop is self.loop
            for each in contributions
            if each.lanes is lanes
        )
        return self._entry(self.loop, lanes.shape) if any(always) else None

    def _check_rescaling(self, contributions: list[Contribution], lanes: list[Lanes]) -> None:
        for each in (each for each in contributions if each.term.rescales):
            factor, flags = each.term.value, self._flags(each.term.path.facts)
            # An infinite factor would turn an empty lane into NaN.
            if not never_infinite(factor):
                raise Refused(Refusal.INFINITE_FACTOR)
            if self.casts or not all(_spreads_over_lanes(one.term, factor) for one in lanes):
                raise Refused(Refusal.CAST if self.casts else Refusal.FACTOR)
            if not all(one.needs <= flags for one in lanes):
                raise Refused(Refusal.UNDEFINED)
            for one in lanes:
                one.flags &= flags

    def _replaceable_start(self, plan: Deferral) -> Bind | None:
        """The total's first assignment, if all that it does is to give the identity."""
        start, lanes = self.start, plan.lanes[0]
        stays = any(not term.deferred and not term.rescales for term in self.update.terms)
        replaceable = (
            type(start) is Bind
            and not (stays or lanes.flags or lanes.masks or lanes.must_have_run)
            and start.block is self.loop.block
            and start.users == [self.slice.carried]
            and not any(start.name in loop.carried for loop in self.loop.nest() if loop is not self.loop)
            and origin(start).op in (ops.LITERAL, ops.FULL, ops.ZEROS, ops.NEG)
            and fill_of(start) == self.update.operator.identity
            and start.dtype.known is not None
            and shapes.equal(start.shape, lanes.term.path.steps[-1].value.shape)
            and all(len(value.users) == len(readers(value)) for value in self.slice.state)
        )
        return start if replaceable and type(start) is Bind else None


def may_be_miscompiled(reduction: Reduce) -> bool:
    """triton-lang/triton-ascend#2291: lanes of three axes, reduced over the first, gave wrong values on a 910B."""
    rank, axes = len(reduction.args[0].shape or ()), shapes.reduced_axes(reduction)
    return rank > 2 and axes in (None, [0])


def _keeps_zero(scale: Value, op: ops.Op) -> bool:
    """With `mean += tl.sum(x) / n` and n = 0 the loop adds nothing, but 0 / 0 after it would add NaN."""
    known = number(scale)
    return scale.dtype.is_int if known is None and op is ops.MUL else 1e-30 < abs(known or 0) < 1e30


def _effect_of(step: tuple[Value, Value]) -> object:
    """What a step does, however it is spelled."""
    value, inner = step
    if type(value) is Reduce:
        axes = shapes.reduced_axes(value)
        return value if axes is None or value.keep_dims is None else (*axes, value.keep_dims)
    others = (form_of(arg) for arg in value.args if arg is not inner)
    return value.op, getattr(value, "new_axes", None), *others


def _spreads_over_lanes(term: Term, *values: Value) -> bool:
    """Whether values that apply to a reduction's result can apply to its operand, with the folded axis put back."""
    reduction, *rest = (step.value for step in term.path.steps)
    assert type(reduction) is Reduce
    plain = len(shapes.reduced_axes(reduction) or ()) == 1 and not rest
    return all(value.shape == () or (plain and shapes.equal(value.shape, reduction.shape)) for value in values)
