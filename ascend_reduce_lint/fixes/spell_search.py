"""The code of a search by lanes. It judges nothing."""

from __future__ import annotations

import ast

from ascend_reduce_lint.fixes.layout import Layout
from ascend_reduce_lint.fixes.model import LaneSearch
from ascend_reduce_lint.fixes.spelling import Speller, with_axis
from ascend_reduce_lint.ir import dtypes

_WIDTH = 120


def spell_search(plan: LaneSearch, speller: Speller) -> None:
    search, loop, layout, tl, fresh = plan.search, plan.loop, speller.layout, speller.tl, speller.fresh
    best, index, operator = search.best.name, search.position.name, search.operator
    reduction = next(each for each in search.reductions if each.block is loop.body)
    before, own, after = (
        speller.trace.before(loop.node),
        speller.trace.before(reduction.statement),
        speller.trace.after(loop.node),
    )
    assert operator.better and loop.bounds and loop.index
    wins, replays, shape = operator.better.name, not plan.totals <= dtypes.INTS, speller.shape(plan.shape, before)

    values, blocks, counter = speller.lanes_name(best), speller.lanes_name(index), fresh(f"{index}_block")
    start = speller.filled(operator, shape, speller.lanes_dtype(best, plan.totals), plan.totals)
    zeros = f"{blocks} = {tl('zeros')}({shape}, dtype={tl('int32')})"
    layout.insert(before, [*speller.statement(f"{values} = {start}"), zeros, f"{counter} = 0"])

    tile = speller.named(speller.code(reduction.args[0], own), f"{best}_tile")
    option = f", propagate_nan={tl('PropagateNan.ALL')}" if replays else ""
    chosen = speller.statement(f"{blocks} = {tl('where')}({tile} {wins} {values}, {counter}, {blocks})")
    steps = [*chosen, f"{values} = {tl(operator.combine.name)}({values}, {tile}{option})", f"{counter} += 1"]
    depth = reduction.statement.col_offset + len(layout.indent) * bool(layout.guard)
    layout.substitute(own, [*chosen[:-1], *(_wrapped(line, layout, depth) for line in steps[-3:])])

    top, first, better, rank = fresh(f"{best}_new"), fresh(f"{index}_first"), fresh(f"{index}_changes"), len(plan.shape)
    position = speller.dtype_of(index, search.position.args[0].dtype.options)
    length = speller.code(plan.shape[plan.axis], after, tight=True)
    axes = f"[{', '.join(':' if axis == plan.axis else 'None' for axis in range(rank))}]" if rank > 1 else ""
    wide = "" if position == tl("int32") else f".to({position})"
    places, reaches = fresh(f"{index}_places"), f"{values} == {with_axis(top, plan.axis, rank)}"
    first_trip = {loop.index: speller.expressions.at(loop.bounds[0], after)}
    offsets = [speller.code(offset, after, given=first_trip, tight=True) for offset in plan.first_offsets]
    found = f"({' + '.join([*offsets, first])}).to({position})" if offsets else first
    cast = f".to({speller.dtype_of(best, plan.totals)})" if any(each.bits < 32 for each in plan.totals) else ""
    lines = [
        *speller.statement(f"{top} = {tl(operator.name)}({values}, {plan.axis})"),
        f"{places} = {blocks}{wide} * {length} + {tl('arange')}(0, {length}){axes}",
        f"{places} = {tl('where')}({reaches}, {places}, {position}.get_int_max_value())",
        # A plain minimum of positions: on Ascend an indexed one runs element by element.
        f"{first} = {tl('min')}({places}, {plan.axis})",
        f"{better} = {top} {wins} {best}",
        f"{index} = {tl('where')}({better}, {found}, {index})",
        f"{best} = {tl('where')}({better}, {top}{cast}, {best})",
    ]
    depth = loop.node.col_offset + len(layout.indent) * (replays + bool(layout.guard))
    lines = [_wrapped(line, layout, depth) for line in lines]
    if replays:
        note = "# A NaN affects its whole block, which lanes cannot reproduce: search again by blocks."
        again = layout.indented([note, "\n".join(speller.source.rows(loop.node).values())])
        any_nan = f"{tl('max')}(({values} != {values}).to({tl('int32')})) == 1"
        lines = [f"if {any_nan}:", *again, "else:", *layout.indented(lines)]
    layout.substitute(after, lines)


def _wrapped(line: str, layout: Layout, depth: int) -> str:
    """A call that is too long gets its arguments on a row of their own, or on one each."""
    if depth + len(line) < _WIDTH or "\n" in line:
        return line
    match ast.parse(line).body:
        case [ast.Assign(value=ast.Call(callee, args, keywords))]:
            parts = [ast.get_source_segment(line, each) or "" for each in (*args, *keywords)]
            fits = depth + len(layout.indent) + len(joined := ", ".join(parts)) < _WIDTH
            head = line.encode()[: callee.end_col_offset].decode()
            return "\n".join([f"{head}(", *layout.indented([joined] if fits else [f"{each}," for each in parts]), ")"])
    return line
