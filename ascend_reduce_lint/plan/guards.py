"""The conditions under which lanes must exist, and under which their result must be merged."""

from __future__ import annotations

import ast
import math

from ascend_reduce_lint.analysis.graph import Block, Loop, Shape, Value
from ascend_reduce_lint.analysis.symbolic import Form, form_of, number, same
from ascend_reduce_lint.plan.model import Refusal, Refused
from ascend_reduce_lint.plan.spelling import Speller, conditions_of

Guards = dict[tuple[Form, bool], str]


def flags_over(block: Block, loop: Loop, speller: Speller) -> Guards:
    """The compile-time conditions around a block. With its flag off, a size may be None and a total undefined."""
    found: Guards = {}
    for inner in reversed(list(block.up_to(loop.body))):
        if inner.condition and inner.condition.static and speller.can_spell(inner.condition, loop):
            test = speller.node(inner.condition, loop)
            found[form_of(inner.condition), inner.taken] = ast.unparse(
                test if inner.taken else ast.UnaryOp(ast.Not(), test)
            )
    return found


def check_defined(start: Value, guards: Guards, loop: Loop) -> None:
    holding = {(form_of(block.condition), block.taken) for block in loop.block.up_to(None) if block.condition}
    if any((form_of(test), taken) not in holding | guards.keys() for test, taken in conditions_of(start)):
        raise Refused(Refusal.UNDEFINED)


def may_spoil_zero(scale: Value, divides: bool) -> bool:
    """With `mean += tl.sum(x) / n` and n = 0 the loop adds nothing, but 0 / 0 after it would add NaN."""
    known = number(scale)
    return known is None or not math.isfinite(known) or (divides and known == 0)


def entry_condition(loop: Loop, shape: Shape, speller: Speller) -> str | None:
    """Code for "the loop runs at all", where its range says so."""
    if loop.bounds is None:
        return None
    start, stop, step = loop.bounds
    ascends = (number(step) or 0) > 0 or any(same(step, dim) for dim in shape)
    if not (ascends and speller.can_spell(start, loop) and speller.can_spell(stop, loop)):
        return None
    return ast.unparse(ast.Compare(speller.node(stop, loop), [ast.Gt()], [speller.node(start, loop)]))
