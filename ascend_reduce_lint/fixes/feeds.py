"""How each reduction of an update reaches its lanes, and what finishes them after the loop."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ascend_reduce_lint.analysis.accumulators import Update
from ascend_reduce_lint.analysis.terms import Term
from ascend_reduce_lint.fixes import guards
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.fixes.spelling import Speller, expanded, with_new_axes
from ascend_reduce_lint.ir import shapes
from ascend_reduce_lint.ir.symbolic import form_of
from ascend_reduce_lint.ir.values import Block, Loop, Shape, Value

LANES = "\0"  # stands for the lanes' name until they have one


class Feed(NamedTuple):
    """How one term reaches its lanes."""

    shape: Shape
    finish: str  # the expression that turns the lanes into the term's share of the total
    flags: guards.Guards
    cast: bool
    held: bool  # the operand must wait for the update, which runs under other conditions or in a fixed order
    needs_run: bool
    key: tuple[object, ...]  # terms with equal keys share their lanes


def feed_of(term: Term, update: Update, loop: Loop, cast: bool, ordered: bool, speller: Speller) -> Feed:
    """`ordered` says that the lanes are rescaled too, so that it matters when they are added to."""
    shape = shapes.exact(term.operand.shape)
    if not shape:
        raise Refused(Refusal.SHAPE)
    speller.shape(shape, loop)
    first = term.path[0]
    held = first.statement is not update.statement and (ordered or not _runs_with(term, update.bind.block))
    if held and any(value.op == "phi" for value in term.temporaries):
        raise Refused(Refusal.TANGLED)
    finish: ast.expr = ast.Name(LANES)
    needs_run = False
    # The key says what each step does, however it is spelled.
    key: list[object] = [*map(form_of, shape)]
    for value in term.path:
        if value.op == "reduce":
            finish = speller.reduced(value, finish, loop)
            axis, rank = value.detail.axis, len(value.args[0].shape or ())
            index = 0 if rank == 1 else shapes.axis_of(axis, rank)
            key.append((index if index is not None else axis and form_of(axis), value.detail.keep_dims))
        elif value.op == "expand":
            finish = with_new_axes(finish, value.detail, max(len(value.shape or ()), value.detail[-1] + 1))
            key.append(("expand", value.detail))
        elif value.op != "cast":
            scale = value.args[speller.can_spell(value.args[1], loop)]
            sides = [speller.node(arg, loop) if arg is scale else finish for arg in value.args]
            finish = ast.BinOp(sides[0], ast.Mult() if value.op == "*" else ast.Div(), sides[1])
            needs_run |= guards.may_spoil_zero(scale, value.op == "/")
            key.append((value.op, form_of(scale)))
    flags = guards.flags_over(update.bind.block if held else first.block, loop, speller)
    return Feed(shape, ast.unparse(finish), flags, cast, held, needs_run, tuple(key))


def _runs_with(term: Term, update: Block) -> bool:
    """Whether the update takes each result of the reduction exactly once."""
    block: Block | None = term.path[0].block
    for value in term.temporaries:
        if value.op == "phi" and block and block.condition is value.args[2]:
            block = block.parent
        if block is not value.block:
            return False
    return block is update


def factor_code(factor: Value, term: Term, speller: Speller) -> str:
    """Code for a factor that rescales the total, fit to rescale the term's lanes."""
    code, rank = speller.read(factor, tight=True), len(term.operand.shape or ())
    shape = shapes.exact(factor.shape)
    if shape is not None and all(map(shapes.is_one, shape)) and len(shape) <= rank:
        return code
    reduction, *rest = (value for value in term.path if value.op != "cast")
    if rest or not shapes.equal(shape, reduction.shape):
        raise Refused(Refusal.FACTOR)
    return (
        code if reduction.detail.keep_dims else expanded(code, shapes.axis_of(reduction.detail.axis, rank) or 0, rank)
    )
