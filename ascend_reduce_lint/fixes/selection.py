"""ARL006's fix: a comparison and a selection in the place of `tl.maximum` on a lane accumulator."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import NamedTuple

from ascend_reduce_lint.analysis.ranges import never_nan
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.operators import BY_COMBINE
from ascend_reduce_lint.ir.symbolic import fill_of
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Carried, Extremum, Nan, Reduce, Value, origin
from ascend_reduce_lint.source.edits import Edit

_WIDE = frozenset({dtypes.FLOAT32, dtypes.FLOAT64})
_MAX_DEPTH = 6


class LaneExtremum(NamedTuple):
    call: Extremum
    lanes: Carried
    side: int  # the argument that is the accumulator


def lane_extrema(trace: Trace) -> Iterator[LaneExtremum]:
    """Each `tl.maximum` or `tl.minimum` of floats that updates a tile with a tile."""
    for lanes in (each for loop in trace.loops for each in loop.carried.values() if each.shape and each.users):
        start, end = lanes.args
        if lanes.inlined or not (start.dtype.is_float or math.isinf(fill_of(start) or 0)):
            continue
        for call in dict.fromkeys(_updates(end, lanes)):
            sides = [side for side, arg in enumerate(call.args) if origin(arg) is lanes]
            if len(sides) == 1 and call.nan is Nan.SKIPS and not call.inlined and type(call.node) is ast.Call:
                new = call.args[1 - sides[0]]
                if (new.shape is None or shapes.equal(new.shape, lanes.shape)) and not _is_reduced(new):
                    yield LaneExtremum(call, lanes, sides[0])


def _updates(value: Value, lanes: Carried, depth: int = 0) -> Iterator[Extremum]:
    value = origin(value)
    if type(value) is Extremum:
        yield value
    elif value.op in (ops.PHI, ops.CAST) and lanes.loop.holds(value) and depth < _MAX_DEPTH:
        for arm in value.args[1:] if value.op is ops.PHI else value.args[:1]:
            yield from _updates(arm, lanes, depth + 1)


def _is_reduced(value: Value, depth: int = 0) -> bool:
    """One number for each row is too short to matter."""
    value = origin(value)
    inputs = value.args if value.op.lanewise or value.op in (ops.ITEM, ops.PHI) else ()
    deeper = (_is_reduced(arg, depth + 1) for arg in inputs if arg.shape != () and depth < _MAX_DEPTH)
    return type(value) is Reduce or any(deeper)


def _keeps_type_and_number(value: Value, found: LaneExtremum, depth: int = 0) -> bool:
    """Whether the accumulator ends a trip as itself, or as a `tl.maximum` of itself, with no cast between."""
    value = origin(value)
    if value.op is ops.PHI and depth < _MAX_DEPTH:
        return all(_keeps_type_and_number(arm, found, depth + 1) for arm in value.args[1:])
    skips = type(value) is Extremum and value.nan is Nan.SKIPS
    return value is found.lanes or (skips and any(origin(arg) is found.lanes for arg in value.args))


def _check(found: LaneExtremum) -> None:
    start, end = found.lanes.args
    plain = _keeps_type_and_number(end, found)
    # `tl.maximum` widens bf16, and `tl.where` does not. A loop that is not unrolled only compiles if it has not.
    if not (plain and (start.dtype.options <= _WIDE or not found.lanes.loop.unrolled)):
        raise Refused(Refusal.DTYPE)
    if not never_nan(start):
        raise Refused(Refusal.NAN_MIXED)


def edit_for(found: LaneExtremum, speller: Speller) -> Edit:
    _check(found)
    call, statement, source = found.call.node, found.call.statement, speller.source
    assert isinstance(call, ast.Call)
    named = {each.arg: each.value for each in call.keywords}
    nodes = [*call.args, *(named[name] for name in ("x", "y") if name in named)]
    old, new = nodes[found.side], nodes[1 - found.side]
    start, end, where = source.start(call), source.end(call), speller.tl("where")
    if type(old) is not ast.Name or "#" in source.text[start:end] or len(nodes) > 2:
        raise Refused(Refusal.TANGLED)
    tile, before = getattr(new, "id", None), ""
    if tile is None:
        if getattr(statement, "value", None) is not call or not source.stands_alone(statement):
            raise Refused(Refusal.TANGLED)
        tile, code = speller.fresh(f"{old.id}_tile"), source.text[source.start(new) : source.end(new)]
        first, row = source.start(statement), statement.lineno
        code = code if new.lineno == new.end_lineno else f"({code})"
        start, before = first, f"{tile} = {code}{source.newline(row)}{source.indent(row)}{source.text[first:start]}"
    wins = BY_COMBINE[found.call.op].better
    return Edit(start, end, f"{before}{where}({tile} {wins} {old.id}, {tile}, {old.id})")
