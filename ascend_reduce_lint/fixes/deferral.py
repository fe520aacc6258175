"""Planning ARL001-004: give an accumulator lanes, and reduce them after the loop."""

from __future__ import annotations

import ast
import math
import re
from bisect import bisect_right
from typing import NamedTuple

from ascend_reduce_lint.analysis.accumulators import Accumulator, Update
from ascend_reduce_lint.analysis.terms import Rest, Term
from ascend_reduce_lint.fixes import forms, guards, widths
from ascend_reduce_lint.fixes.feeds import LANES, Feed, factor_code, feed_of
from ascend_reduce_lint.fixes.model import Plan, Refusal, Refused, Tile
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir import functions as language
from ascend_reduce_lint.ir.operators import SUM, Operator
from ascend_reduce_lint.ir.values import NAMED, Value, origin, readers


class Rescale(NamedTuple):
    factor: Value


Part = Term | Rest | Rescale


class Lanes:
    def __init__(self, term: Term, feed: Feed) -> None:
        self.name = ""  # given once nothing can refuse the plan any more
        self.term = term
        self.feed = feed
        self.flags = feed.flags
        self.ran: str | None = None  # the variable that records whether anything was added
        self.condition: str | None = None


class Deferral:
    """Plans one accumulator at one loop. Updates that cannot move are left as they are, with their reason."""

    def __init__(
        self, accumulator: Accumulator, operator: Operator, parts: dict[Value, list[Part]], speller: Speller
    ) -> None:
        self.accumulator = accumulator
        self.name, self.loop, self.start = accumulator.name, accumulator.loop, accumulator.start
        self.operator = operator
        self.parts = parts  # by the assignment that makes the update
        self.speller = speller
        self.rescales = any(isinstance(part, Rescale) for each in parts.values() for part in each)
        self.refused: dict[Value, Refusal] = {}
        self.plan = Plan(self.loop)
        self.feeds: dict[Term, Feed] = {}
        self.lanes: dict[tuple[object, ...], Lanes] = {}

    def terms_of(self, update: Update) -> list[Term]:
        return [part for part in self.parts[update.bind] if isinstance(part, Term)]

    def run(self) -> Plan | None:
        updates = self.accumulator.updates
        try:
            return self._plan(updates)
        except Refused as refused:
            self.refused = {update.bind: self.refused.get(update.bind, refused.refusal) for update in updates}
            return None

    def _plan(self, updates: list[Update]) -> Plan:
        accumulator = self.accumulator
        terms = [term for update in updates for term in self.terms_of(update)]
        total = widths.total_dtype(accumulator, terms)
        self.form = forms.nan_form(accumulator.steps, terms, total)
        if accumulator.tangled:
            raise Refused(Refusal.TANGLED)
        renamed = any(update.bind.detail != self.name for update in updates)
        moving = []
        for update in updates:
            if renamed or any(not isinstance(part, Rest) for part in self.parts[update.bind]):
                try:
                    self.feeds |= {term: self._feed(term, update, total) for term in self.terms_of(update)}
                    self._check_removable(update)
                    moving.append(update)
                except Refused as refused:
                    self.refused[update.bind] = refused.refusal
                    if renamed or self.rescales or len(self.refused) == sum(map(bool, map(self.terms_of, updates))):
                        raise
        self.feeds = {term: self.feeds[term] for update in moving for term in self.terms_of(update)}
        cast = any(feed.cast for feed in self.feeds.values())
        # tl.max widens by itself, so a total that takes its result uncast is wide already.
        widen = not self.operator.bitwise and (cast or not self.operator.better or bool(dtypes.bits(total)))
        self.width = widths.width_of(self.name, self.start, total, widen, self.loop, self.speller)
        if cast and any(term.scales for term in self.feeds) and total != "float64":
            self.width = self.width._replace(cast_back=self.width.cast_back or self.width.code)
        self._make_lanes(moving)
        rest = len(moving) < len(updates) or any(isinstance(p, Rest) for u in moving for p in self.parts[u.bind])
        self.drops_start = not rest and self._start_is_identity()
        self._begin()
        for update in moving:
            self._rewrite(update)
        self._finish()
        return self.plan

    def _feed(self, term: Term, update: Update, total: dtypes.DType) -> Feed:
        if self.operator.bitwise and term.operand.dtype == "int1" and total != "int1":
            raise Refused(Refusal.DTYPE)
        if self.operator.better and term.scales and not dtypes.is_float(total):  # the identity would wrap
            raise Refused(Refusal.DTYPE)
        cast = widths.check_casts(term, update.casts, self.operator, total, self.accumulator.state)
        return feed_of(term, update, self.loop, cast, self.rescales, self.speller)

    def _check_removable(self, update: Update) -> None:
        source, statement = self.speller.source, update.statement
        parts = self.parts[update.bind]
        if isinstance(statement, ast.If) and source.text.startswith("elif", source.start(statement)):
            raise Refused(Refusal.TANGLED)
        if update.casts and not all(isinstance(part, Term) for part in parts):
            raise Refused(Refusal.CAST)
        gone = [value for term in self.terms_of(update) for value in term.temporaries]
        gone += [update.bind] if update.bind.detail != self.name else []
        if any(len(value.users) != len(readers(value)) for value in gone):
            raise Refused(Refusal.TEMPORARY)

    def _make_lanes(self, moving: list[Update]) -> None:
        factors = [(u, part.factor) for u in moving for part in self.parts[u.bind] if isinstance(part, Rescale)]
        scaled_under = [guards.flags_over(update.bind.block, self.loop, self.speller) for update, _ in factors]
        for term, feed in self.feeds.items():
            lanes = self.lanes.setdefault(feed.key, Lanes(term, feed))
            for flags in (feed.flags, *scaled_under):
                lanes.flags = {key: code for key, code in lanes.flags.items() if key in flags}
        for lanes in self.lanes.values():
            guards.check_defined(self.start, lanes.flags, self.loop)
            for _, factor in factors:
                factor_code(factor, lanes.term, self.speller)
        for key, lanes in self.lanes.items():
            lanes.name = forms.lanes_name(self.name, self.speller)
            if lanes.feed.needs_run:
                fed = [(term, feed) for term, feed in self.feeds.items() if feed.key == key]
                if any(term.path[0].block is self.loop.body and not feed.held for term, feed in fed):
                    lanes.condition = guards.entry_condition(self.loop, lanes.feed.shape, self.speller)
                if lanes.condition is None:
                    lanes.ran = self.speller.fresh(f"{self.name}_updated")
                    lanes.condition = f"{lanes.ran} == 1"

    def _start_is_identity(self) -> bool:
        """Whether the total's first assignment has nothing left to do."""
        start, first = self.start, next(iter(self.lanes.values()))
        versions = (value for value in self.accumulator.state if value.op in NAMED)
        return (
            start.op == "bind"
            and start.block is self.loop.block
            and start.users == [self.loop.carried[self.name]]
            and origin(start).op in ("literal", "full", "neg")
            and language.fill_of(start) == self.operator.identity
            and bool(dtypes.bits(start.dtype))
            and start.dtype == self.width.total
            and shapes.equal(start.shape, first.term.path[-1].shape)
            and not (first.flags or first.condition)
            and all(len(value.users) == len(readers(value)) for value in versions)
            and _is_plain(start.statement)
        )

    def _begin(self) -> None:
        speller, plan = self.speller, self.plan
        self.width, definition = widths.define(self.width, self.name, speller)
        shared = [
            code
            for key, code in next(iter(self.lanes.values())).flags.items()
            if all(key in other.flags for other in self.lanes.values())
        ]
        lines = speller.when(shared, definition) if definition else []
        for lanes in self.lanes.values():
            shape = speller.shape(lanes.feed.shape, self.loop)
            start = [f"{lanes.name} = {widths.starting_lanes(self.operator, shape, self.width, speller)}"]
            lines += speller.when(list(lanes.flags.values()), start + ([f"{lanes.ran} = 0"] if lanes.ran else []))
            selects = bool(self.operator.better) and forms.lane_form(self.form, self.width.lanes) == "strict"
            conditional = any(t.path[0].block is not self.loop.body for t, f in self.feeds.items() if not f.flags)
            plan.tiles.append(Tile(lanes.term.operand, self.width.bits, selects or conditional))
        if self.drops_start:
            plan.remove(self.start)
            if self._may_stand_for_start(lines):
                plan.inserted[self.start.statement] = lines
                return
        plan.before = lines

    def _may_stand_for_start(self, lines: list[str]) -> bool:
        """Whether the lanes can start where the total did: their names exist there, and no other loop lies between."""
        entry, since, loops = self.loop.entry, self.start.time, self.speller.trace.loops
        return (
            self.speller.source.stands_alone(self.start.statement)
            and all(entry[word].time < since for word in re.findall(r"\w+", " ".join(lines)) if word in entry)
            and loops[bisect_right(loops, since, key=lambda loop: loop.start)] is self.loop
        )

    def _rewrite(self, update: Update) -> None:
        plan, speller, statement = self.plan, self.speller, update.statement
        if isinstance(statement, ast.If):
            plan.removed[statement] = {statement}
        else:
            plan.remove(update.bind)
        for step in update.steps:
            for bind in self.accumulator.comparisons:
                if origin(bind) is step.extra_reader:
                    plan.remove(bind)
        scaled: dict[str, str] = {}  # lanes whose rescaling waits to be joined with the next addition

        def flush() -> None:
            for name in list(scaled):
                plan.insert(statement, f"{name} *= {scaled.pop(name)}")

        for part in self.parts[update.bind]:
            if isinstance(part, Rescale):
                flush()
                scaled.update(
                    {lanes.name: factor_code(part.factor, lanes.term, speller) for lanes in self.lanes.values()}
                )
                if not self.drops_start:
                    plan.insert(statement, f"{self.name} *= {speller.read(part.factor)}")
            elif isinstance(part, Rest):
                plan.insert(
                    statement,
                    *forms.update(self.operator, self.form, self.name, speller.read(part.value), speller, part.inverse),
                )
            else:
                self._collect(part, update, scaled)
        flush()

    def _collect(self, term: Term, update: Update, scaled: dict[str, str]) -> None:
        plan, speller, feed = self.plan, self.speller, self.feeds[term]
        lanes, first, operand = self.lanes[feed.key], term.path[0], term.operand
        cast = feed.cast and not dtypes.identical(dtypes.promote(self.width.lanes, operand.dtype), self.width.lanes)
        code = speller.read(operand, tight=cast or (lanes.name in scaled and not feed.held))
        if cast:
            code += f".to({self.width.code})"
        if feed.held and not (operand.op in NAMED and self._unchanged(operand.detail, first, update.bind)):
            name = speller.fresh(f"{self.name}_tile")
            plan.insert(first.statement, f"{name} = {code}")
            code = name
        if lanes.name in scaled:
            total = f"{lanes.name} * {scaled.pop(lanes.name)}"
            lines = [f"{lanes.name} = {forms.combined(SUM, 'plain', total, code, speller, term.inverse)}"]
        else:
            form = forms.lane_form(self.form, self.width.lanes)
            lines = forms.update(self.operator, form, lanes.name, code, speller, term.inverse)
        at_update = feed.held or first.statement is update.statement
        plan.insert(
            update.statement if at_update else first.statement, *lines, *([f"{lanes.ran} = 1"] if lanes.ran else [])
        )
        plan.moved.update(term.reductions)
        for value in term.temporaries:
            if value.op == "bind":
                plan.remove(value)

    def _unchanged(self, name: str, since: Value, until: Value) -> bool:
        between = self.speller.trace.values[since.time : until.time]
        return not any(value.op in NAMED and value.detail == name and not value.inlined for value in between)

    def _finish(self) -> None:
        for position, lanes in enumerate(self.lanes.values()):
            merge = self._merge(lanes, replaces=self.drops_start and position == 0)
            self.plan.after += self.speller.when(list(lanes.flags.values()), merge)

    def _merge(self, lanes: Lanes, replaces: bool) -> list[str]:
        """The statements that reduce the lanes into the total."""
        speller, name, operator = self.speller, self.name, self.operator
        result = lanes.feed.finish.replace(LANES, lanes.name)
        cast = f".to({self.width.cast_back})" if self.width.cast_back else ""
        if replaces:
            return [f"{name} = ({result}){cast}" if cast and lanes.term.scales else f"{name} = {result}{cast}"]
        start = language.fill_of(self.start)
        # `tl.maximum` and the strict form only differ on a total that is NaN.
        form = "plain" if self.form == "strict" and start is not None and not math.isnan(start) else self.form
        if operator.better or not (cast or lanes.condition):
            *first, last = forms.update(operator, form, name, result, speller)
            return [*first, last + cast]
        merged = forms.combined(operator, form, name, result, speller)
        # Not an `if`: Ascend's compiler fails on some unaligned tiles that are divided under one.
        chosen = f"{speller.tl('where')}({lanes.condition}, {merged}, {name})" if lanes.condition else f"({merged})"
        return [f"{name} = {chosen}{cast}"]


def _is_plain(statement: ast.stmt) -> bool:
    """An assignment from which one target can be taken out."""
    match statement:
        case ast.Assign([ast.Tuple(elts=targets)], value):
            return isinstance(value, ast.Tuple) and len(value.elts) == len(targets)
    return True
