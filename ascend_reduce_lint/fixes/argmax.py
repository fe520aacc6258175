"""Planning ARL005: keep the best value and its block per lane, and pick the first best lane after the loop."""

from __future__ import annotations

import ast
import math

from ascend_reduce_lint.analysis.searches import Search
from ascend_reduce_lint.fixes import forms, guards, widths
from ascend_reduce_lint.fixes.model import Plan, Refusal, Refused, Tile
from ascend_reduce_lint.fixes.spelling import Speller, Unspellable, expanded
from ascend_reduce_lint.ir import dtypes, shapes, symbolic
from ascend_reduce_lint.ir import functions as language
from ascend_reduce_lint.ir.symbolic import form_of, number
from ascend_reduce_lint.ir.values import Value
from ascend_reduce_lint.source.module import statements_in

CODE = "ARL005"


def plan_search(search: Search, speller: Speller) -> Plan:
    loop, operator, reduction = search.loop, search.operator, search.reductions[0]
    best, index, operand = search.best.detail, search.position.detail, reduction.args[0]
    shape = shapes.exact(operand.shape)
    axis = shapes.axis_of(reduction.detail.axis, len(shape)) if shape else None
    if not shape or axis is None or reduction.detail.keep_dims:
        raise Refused(Refusal.SHAPE)
    lanes_shape = speller.shape(shape, loop)
    _check(search)
    first_index = _first_index(search, shape[axis], speller)
    start = search.best.args[0]
    width = widths.width_of(best, start, start.dtype, True, loop, speller)
    replay = None if dtypes.is_int(width.lanes) else _replay(search, speller)

    tl, fresh, plan = speller.tl, speller.fresh, Plan(loop)
    width, plan.before = widths.define(width, best, speller)
    values, blocks, counter = forms.lanes_name(best, speller), forms.lanes_name(index, speller), fresh(f"{index}_block")
    plan.before += [
        f"{values} = {widths.starting_lanes(operator, lanes_shape, width, speller)}",
        f"{blocks} = {tl('zeros')}({lanes_shape}, dtype={tl('int32')})",
        f"{counter} = 0",
    ]
    tile = speller.read(operand)
    if not tile.isidentifier():
        code, tile = tile, fresh(f"{best}_tile")
        plan.insert(reduction.statement, f"{tile} = {code}")
    plan.insert(
        reduction.statement,
        f"{blocks} = {tl('where')}({tile} {operator.better} {values}, {counter}, {blocks})",
        *forms.update(operator, "nan" if replay else "plain", values, tile, speller),
        f"{counter} += 1",
    )
    _remove_search(search, plan, speller)

    top, block, lane, better = (fresh(f"{best}_new"), *(fresh(f"{index}_{n}") for n in ("first", "lane", "changes")))
    holders = f"{tl('where')}({values} == {expanded(top, axis, len(shape))}, {blocks}, {counter})"
    length = speller.node(shape[axis], loop)
    within = ast.unparse(ast.BinOp(ast.Name(f"{block}.to({index}.dtype)"), ast.Mult(), length)) + f" + {lane}"
    position = f"({' + '.join([*first_index, within])}).to({index}.dtype)"
    plan.after = [
        f"{top} = {tl(operator.name)}({values}, {axis})",
        f"{block}, {lane} = {tl('min')}({holders}, {axis}, return_indices=True)",
        f"{better} = {top} {operator.better} {best}",
        f"{index} = {tl('where')}({better}, {position}, {index})",
        f"{best} = {tl('where')}({better}, {top}{f'.to({width.cast_back})' if width.cast_back else ''}, {best})",
    ]
    if replay:
        note = "# A NaN affects its whole block, which lanes cannot reproduce: search again by blocks."
        any_nan = f"{tl('max')}(({values} != {values}).to({tl('int32')})) == 1"
        plan.after = [*speller.when([any_nan], [note, replay]), "else:", *map(speller.indented, plan.after)]
    plan.tiles = [Tile(operand, width.bits, spare=True), Tile(operand, 32, spare=True)]
    plan.moved.update(search.reductions)
    return plan


def _check(search: Search) -> None:
    reduction, start = search.reductions[0], search.best.args[0]
    if not search.strict or not reduction.detail.ties_left:
        raise Refused(Refusal.TIE_BREAK)
    fill = language.fill_of(start)
    if search.by_maximum and not dtypes.is_int(start.dtype) and (fill is None or math.isnan(fill)):
        raise Refused(Refusal.NAN_MIXED)
    operand = reduction.args[0].dtype
    # Lanes of the best value's dtype must tell apart whatever the operand's can.
    if dtypes.is_int(operand) and dtypes.is_float(start.dtype):
        raise Refused(Refusal.DTYPE)
    for cast in search.value_casts:
        if not dtypes.identical(dtypes.promote(operand, cast.dtype), cast.dtype):
            raise Refused(Refusal.CAST)
    for carried in (search.best, search.position):
        guards.check_defined(carried.args[0], {}, search.loop)
        if carried.args[0].op == "param":
            raise Refused(Refusal.DTYPE)
        if search.loop.unrolled and not shapes.equal(carried.args[0].shape, reduction.shape):
            raise Refused(Refusal.SHAPE)


def _first_index(search: Search, length: Value, speller: Speller) -> list[str]:
    """The terms of the first block's first index. Each later block must start `length` further on."""
    loop = search.loop
    if loop.bounds is None or loop.index is None or not search.offsets:
        raise Refused(Refusal.INDEX_ORDER)
    start, _, step = loop.bounds
    offset = symbolic.constant(0)
    for value in search.offsets:
        offset = symbolic.add(offset, form_of(value))
    per_unit, others = symbolic.split_linear(offset, loop.index)
    try:
        nodes = [speller.node(value, loop, index=start) for value in search.offsets]
    except Unspellable:
        raise Refused(Refusal.INDEX_ORDER) from None
    plain = symbolic.multiply(per_unit, form_of(step)) == form_of(length)
    if (
        not plain
        or any(value.shape != () for value in search.offsets)
        or symbolic.mentions(others | per_unit, loop.index)
    ):
        raise Refused(Refusal.INDEX_ORDER)
    return (
        []
        if not others and number(start) == 0
        else [ast.unparse(ast.BinOp(n, ast.Add(), ast.Name(""))).removesuffix(" + ") for n in nodes]
    )


def _replay(search: Search, speller: Speller) -> str:
    """The loop as it stands, for the rare input that holds a NaN."""
    loop, source = search.loop, speller.source
    inside = speller.trace.values[loop.start : loop.end]
    carries_more = any(value.users and value not in search.parts for value in loop.carried.values())
    acts = any(v.op in ("store", "atomic") or (v.op == "call" and v.detail is None and not v.static) for v in inside)
    bounds_change = not all(speller.can_spell(bound, loop) for bound in loop.bounds or ())
    if carries_more or acts or bounds_change:
        raise Refused(Refusal.NOT_REPEATABLE)
    rows = source.rows(loop.node)
    for row in {reduction.node.lineno for reduction in search.reductions}:
        if rows[row].endswith("\\"):
            raise Refused(Refusal.TANGLED)
        rows[row] += f"  # noqa: {CODE}"
    return "\n".join(rows.values())


def _remove_search(search: Search, plan: Plan, speller: Speller) -> None:
    binds = [value for value in search.parts if value.op == "bind"]
    branches = {value.node for value in search.parts if value.op == "phi"}
    statements = {bind.statement for bind in binds}
    inside = {statement for branch in branches for statement in statements_in(branch.body + branch.orelse)}
    if not inside <= statements or any(b.block is not search.loop.body and b.statement not in inside for b in binds):
        raise Refused(Refusal.TANGLED)
    if any(
        bind.detail not in (search.best.detail, search.position.detail) and _read_otherwise(bind, search)
        for bind in binds
    ):
        raise Refused(Refusal.TEMPORARY)
    for branch in branches:
        plan.removed[branch] = {branch}
    for bind in binds:
        if bind.statement not in inside:
            plan.remove(bind)


def _read_otherwise(bind: Value, search: Search) -> bool:
    return any(user not in search.parts for user in bind.users)
