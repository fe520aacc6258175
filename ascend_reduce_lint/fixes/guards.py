"""The conditions under which lanes must exist, and under which their result must be merged."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.fixes.spelling import Speller, conditions_of, unparsed
from ascend_reduce_lint.ir.symbolic import Form, form_of, number, same
from ascend_reduce_lint.ir.values import Block, Loop, Shape, Value

Guards = dict[tuple[Form, bool], str]
_OPPOSITES: dict[type, ast.cmpop] = {ast.Eq: ast.NotEq(), ast.NotEq: ast.Eq(), ast.Is: ast.IsNot(), ast.IsNot: ast.Is()}


def flags_over(block: Block, loop: Loop, speller: Speller) -> Guards:
    """The compile-time conditions around a block. With its flag off, a size may be None and a total undefined."""
    found: Guards = {}
    for condition, holds in reversed(list(_facts(block, loop.body))):
        if condition.static and speller.can_spell(condition, loop):
            test = speller.node(condition, loop)
            found[form_of(condition), holds] = unparsed(test if holds else _negated(test))
    return found


def _negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.Compare(left, [op], right) if type(op) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(op)]], right)
    return ast.UnaryOp(ast.Not(), test)


def _facts(block: Block, outer: Block | None) -> Iterator[tuple[Value, bool]]:
    """What is known to hold, or not to, wherever a block runs."""
    for inner in block.up_to(outer):
        yield from _parts(inner.condition, inner.taken) if inner.condition else ()


def _parts(condition: Value, holds: bool) -> Iterator[tuple[Value, bool]]:
    if condition.op == "not":
        yield from _parts(condition.args[0], not holds)
    elif condition.op == ("and" if holds else "or"):
        for side in reversed(condition.args):
            yield from _parts(side, holds)
    else:
        yield condition, holds


def check_defined(start: Value, guards: Guards, loop: Loop) -> None:
    holding = {(form_of(condition), holds) for condition, holds in _facts(loop.block, None)} | guards.keys()
    needed = (part for condition, holds in conditions_of(start) for part in _parts(condition, holds))
    if any((form_of(condition), holds) not in holding for condition, holds in needed):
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
