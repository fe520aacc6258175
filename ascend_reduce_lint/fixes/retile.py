"""Capping the step of the loops that feed lanes, so that the lanes are small at any block size.

The block is replaced wherever a loop mentions it, which at equal sizes is the same kernel. The result is traced again,
and only counts once `analysis/strips.py` has proved that it does not depend on the step.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from ascend_reduce_lint.analysis.facts import facts_of, flags_among
from ascend_reduce_lint.analysis.positions import NotAStrip
from ascend_reduce_lint.analysis.strips import Coverage, coverage_of
from ascend_reduce_lint.analysis.trips import ceiling_division
from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.fixes.expressions import Unavailable
from ascend_reduce_lint.fixes.narrowing import Narrowing
from ascend_reduce_lint.fixes.removal import is_elif
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import ops, shapes, symbolic
from ascend_reduce_lint.ir.structure import Loop, Place
from ascend_reduce_lint.ir.symbolic import form_of, number, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Bind, Shape, Value

CAP = "__cap__"  # stands for the most elements that lanes may have, until that is chosen
# The step of a block that is written as a number. Only our own lines mention `CAP`.
_OF_LITERALS = re.compile(
    r"= (?P<capped>[^=\n]+) if (?:(?P<guard>\w+) and )?(?P<block>\d+) > "
    rf"(?P<limit>{CAP}|\({CAP} // \d+\)) else (?P=block)\b"
)
_ROW = 8  # a shorter last axis is padded


class Strips(NamedTuple):
    """Loops that walk by one block."""

    loops: list[int]  # by their place among the kernel's loops
    block: Value
    across: list[Value]  # the other sides of their lanes
    last: bool  # whether the block is the lanes' last side
    coverages: list[Coverage]


def own_loops(trace: Trace) -> list[Loop]:
    return [loop for loop in trace.loops if loop.node in trace.spans]


def retiled(draft: Draft, feeding: list[int]) -> tuple[Draft, list[Strips]] | None:
    """With `CAP` in its text. Loops that cannot be retiled are left as they are."""
    groups = _groups(draft.trace, feeding)
    with suppress(NotAStrip, Unavailable):
        while groups:
            result, names = _written(draft, groups)
            proved = [_proved(result, group, name) for group, name in zip(groups, names, strict=True)]
            needed = [group for group in proved if group]
            if len(needed) == len(groups):
                return (result if needed == groups else _written(draft, needed)[0]), needed
            groups = needed
    return None


def _proved(draft: Draft, group: Strips, step: str) -> Strips | None:
    """The group, with what its loops turn out to have to cover."""
    trace, loops = draft.trace, own_loops(draft.trace)
    width = next(value for value in trace.values if type(value) is Bind and value.name == step and not value.inlined)
    found = coverage_of(trace, [loops[place] for place in group.loops], width, draft.kernel.bindings)
    return group._replace(coverages=list(map(_stricter, group.coverages, found))) if found else None


def _stricter(first: Coverage, second: Coverage) -> Coverage:
    return first if first is Coverage.BLOCKS else second


def with_cap(draft: Draft, cap: int) -> Draft:
    def filled(code: str) -> str:
        divided = re.sub(rf"\({CAP} // (\d+)\)", lambda match: str(max(cap // int(match[1]), 1)), code)
        return divided.replace(CAP, str(cap))

    def worked_out(step: re.Match[str]) -> str:
        block, limit = int(step["block"]), int(filled(step["limit"]))
        width = block if block <= limit else limit if step["capped"] == step["limit"] else math.gcd(block, limit)
        return f"= {width} if {step['guard']} else {block}" if step["guard"] and width != block else f"= {width}"

    return replace(draft, text=filled(_OF_LITERALS.sub(worked_out, draft.text)), sizes=())


def _lanes_of(loop: Loop) -> list[Shape]:
    return [c.shape for c in loop.carried.values() if c.shape and any(u.op is ops.RESULT for u in c.users)]


def _groups(trace: Trace, feeding: list[int]) -> list[Strips]:
    groups: dict[object, Strips] = {}
    loops = own_loops(trace)
    for place in feeding:
        loop = loops[place]
        lanes = _lanes_of(loop) or [(group.block,) for group in groups.values()]  # a later pass over the same strips
        # The lanes may be fed in an inner loop, as over the rows of each strip.
        around = [loop, *takewhile(_lanes_of, list(loop.nest())[1:])]
        walks = ((each, dim) for each in around for shape in lanes for dim in shape if _walks_by(each, dim, trace))
        loop, block = next(walks, (loop, None))
        place = loops.index(loop)
        if block is None or loop.unrolled or any(place in group.loops for group in groups.values()):
            continue
        group = groups.setdefault(form_of(block), Strips([], block, [], any(same(s[-1], block) for s in lanes), []))
        counted = loop.bounds and number(loop.bounds[2]) == 1
        group.loops.append(place)
        group.coverages.append(Coverage.BLOCKS if counted and not _counts_blocks(loop, block) else Coverage.RANGE)
        for shape in (shape for shape in lanes if any(same(dim, block) for dim in shape)):
            known = [block, *group.across]
            group.across.extend(d for d in shape if not shapes.is_one(d) and not any(same(d, k) for k in known))
    return list(groups.values())


def _counts_blocks(loop: Loop, block: Value) -> bool:
    count = loop.bounds and number(loop.bounds[0]) == 0 and ceiling_division(loop.bounds[1])
    return bool(count and same(count[1], block))


def _walks_by(loop: Loop, dim: Value, trace: Trace) -> bool:
    """A guess, which the proof then judges."""
    if shapes.is_one(dim):
        return False
    if loop.bounds and number(loop.bounds[2]) != 1:
        return same(loop.bounds[2], dim)
    moving = {loop.index, *loop.carried.values()}
    for value in trace.values[loop.start : loop.end]:
        if value.op in (ops.MUL, ops.ADD, ops.TUPLE) and any(same(arg, dim) for arg in value.args):
            others = [arg for arg in value.args if not same(arg, dim)]
            if value.op is ops.TUPLE and any(user.op is ops.ADVANCE for user in value.users):
                return True
            if any(symbolic.mentions(form_of(other), each) for other in others for each in moving):
                return True
    return _counts_blocks(loop, dim)


def _written(draft: Draft, groups: list[Strips]) -> tuple[Draft, list[str]]:
    trace, speller = draft.trace, Speller(draft.trace, draft.program.resolver)
    loops, names, edits = own_loops(trace), [], []
    for group in groups:
        stem = getattr(group.block, "name", "")
        name = speller.fresh(f"STEP{suffix[0]}" if (suffix := re.search(r"_[A-Z]{1,2}$", stem)) else "STEP")
        narrowing = Narrowing(speller, group.block, name)
        for place, coverage in zip(group.loops, group.coverages, strict=True):
            narrowing.add(loops[place], whole_blocks=coverage is Coverage.BLOCKS)
        found = narrowing.edits()
        where = _definition_place(trace, narrowing.statements)
        lines = list(_definition(group, name, draft.guard, speller, where))
        edits += [speller.layout.above(where.statement, lines), *found]
        names.append(name)
    spans = sorted(edit[:2] for edit in edits)
    if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
        raise NotAStrip
    return draft.edited(edits, CAP), names


def _definition_place(trace: Trace, statements: list[ast.stmt]) -> Place:
    """Before all of these, as far out as their flags allow: with a flag off, the block may be None."""
    places = [trace.before(statement) for statement in statements]
    first = min(places, key=lambda place: place.time)
    common = [block for block in first.block.up_to(None) if all(block in place.block.up_to(None) for place in places)]
    flags = frozenset.intersection(*(flags_among(facts_of(place.block)) for place in places))
    indices = [loop.index for loop in trace.loops if loop.unrolled]
    flags = frozenset(flag for flag in flags if not any(symbolic.mentions(flag.form, index) for index in indices))
    block = next((block for block in reversed(common) if flags <= flags_among(facts_of(block))), common[0])
    around = (
        s
        for s, (own, start, end) in trace.spans.items()
        if own is block and start <= first.time and (first.time < end or s is first.statement)
    )
    statement = max(around, key=lambda statement: trace.spans[statement][2] - trace.spans[statement][1])
    source = trace.function.module.source
    starts_row = not source.text[source.line_start(statement.lineno) : source.start(statement)].strip()
    starts_row &= not is_elif(statement, trace)
    # A constexpr cannot be assigned twice, which an unrolled loop would do.
    if (block.loop and any(loop.unrolled for loop in block.loop.nest())) or not starts_row:
        raise NotAStrip
    return trace.before(statement)


def _definition(group: Strips, name: str, guard: str | None, speller: Speller, place: Place) -> Iterator[str]:
    """Without `min`, which gives a tensor on triton-ascend 3.2.0."""
    block, constexpr = speller.code(group.block, place, tight=True), speller.tl("constexpr")
    known = [number(dim) for dim in group.across]
    least, whole = _ROW if group.last else 1, Coverage.BLOCKS in group.coverages
    rule = f"; the step divides {block}" if whole else "" if block.isdigit() else f", whatever {block} is"
    yield f"# Lanes of at most {CAP} elements fit the unified buffer{rule}."
    limit = CAP
    if group.across and None not in known:
        limit = f"({CAP} // {1 << (math.prod(known) - 1).bit_length()})"  # `with_cap` works it out
    elif group.across:
        others = " * ".join(speller.code(dim, place, tight=True) for dim in group.across)
        limit, rows = speller.fresh(f"MAX_{name}"), speller.power_of_2(others)
        most = f"({CAP} // {least})" if least > 1 else CAP
        yield f"{limit}: {constexpr} = {CAP} // {rows} if {others} <= {most} else {least}"
    step = f"({block} | {limit}) & -({block} | {limit})" if whole else limit
    parts = [step, f"if {f'{guard} and ' if guard else ''}{block} > {limit}", f"else {block}"]
    code = " ".join(parts) if len(" ".join(parts)) < 85 else "\n".join(["(", *speller.layout.indented(parts), ")"])
    yield f"{name}: {constexpr} = {code}"
