"""Planning ARL005: keep the best value and its block per lane, and pick the first best lane after the loop."""

from __future__ import annotations

from ascend_reduce_lint.analysis.exactness import is_exact
from ascend_reduce_lint.analysis.facts import facts_of, flags_among, flags_needed_by
from ascend_reduce_lint.analysis.ranges import never_nan
from ascend_reduce_lint.analysis.searches import Search
from ascend_reduce_lint.fixes.expressions import Expressions
from ascend_reduce_lint.fixes.guards import Guards
from ascend_reduce_lint.fixes.model import Kind, LaneSearch, Refusal, Refused
from ascend_reduce_lint.fixes.removal import check_removable
from ascend_reduce_lint.ir import dtypes, ops, shapes, symbolic
from ascend_reduce_lint.ir.symbolic import form_of, number
from ascend_reduce_lint.ir.values import Bind, Param, Value


def plan_search(search: Search, expressions: Expressions, guards: Guards) -> LaneSearch:
    loop, reduction, trace = search.best.loop, search.reductions[0], expressions.trace
    shape, axes = shapes.exact(reduction.args[0].shape), shapes.reduced_axes(reduction)
    if not shape or not axes or len(axes) > 1 or reduction.keep_dims is not False:
        raise Refused(Refusal.SHAPE)
    if not all(expressions.has(dim, place(loop.node)) for dim in shape for place in (trace.before, trace.after)):
        raise Refused(Refusal.SHAPE_NOT_BEFORE_LOOP)
    _check(search)
    totals, needs_floats = _dtypes(search)
    removed = sorted((v for v in search.parts if type(v) is Bind or v.op is ops.TEST), key=lambda value: value.time)
    check_removable(removed, search.parts - {search.best, search.position}, None, trace)
    plan = LaneSearch(loop, totals, removed, guards.on_shapes(loop, facts_of(loop.block)), search, shape, axes[0])
    plan.guards += (
        guards.on_elements(reduction.args[0].dtype, Kind.FLOATS, facts_of(loop.block)) if needs_floats else []
    )
    plan.first_offsets = _first_offsets(search, shape[axes[0]], expressions)
    if not totals <= dtypes.INTS:
        _check_repeatable(search, expressions)
    return plan


def _check(search: Search) -> None:
    reduction, loop = search.reductions[0], search.best.loop
    if not search.strict or not reduction.ties_left:
        raise Refused(Refusal.TIE_BREAK)
    if search.replaces_nan and not never_nan(search.best.args[0]):
        raise Refused(Refusal.NAN_MIXED)
    for start in (search.best.args[0], search.position.args[0]):
        if not flags_needed_by(start) <= flags_among(facts_of(loop.block)):
            raise Refused(Refusal.UNDEFINED)
        if type(start) is Param or loop.unrolled:
            raise Refused(Refusal.DTYPE)
    position = search.position.args[0].dtype
    if not position.options <= dtypes.INDEX.options:
        raise Refused(Refusal.DTYPE)
    if not all(cast.dtype.is_int and (cast.dtype.bits or 0) >= (position.bits or 64) for cast in search.index_casts):
        raise Refused(Refusal.CAST)


def _dtypes(search: Search) -> tuple[dtypes.Options, bool]:
    """The best value's dtypes, and whether the data must be floats for it to tell all of them apart."""
    best, data = search.best.args[0].dtype, search.reductions[0].args[0].dtype
    for cast in search.value_casts:
        if not cast.dtype.same_as(data) and not all(is_exact(a, b) for a in data.options for b in cast.dtype.options):
            raise Refused(Refusal.CAST)
    pairs = [(a, b) for a in data.options for b in best.options - {dtypes.POINTER} if a is b or not best.same_as(data)]
    pairs = [(a, b) for a, b in pairs if dtypes.promoted(a, b) is b or search.value_casts]  # the others do not compile
    floats = [(a, b) for a, b in pairs if a.floating]
    for needs_floats, possible in enumerate((pairs, floats)):
        if possible and all(is_exact(a, dtypes.widened(b) or b) for a, b in possible):
            return frozenset(b for _, b in possible), bool(needs_floats)
    raise Refused(Refusal.INTEGERS if data.is_int else Refusal.DTYPE)


def _first_offsets(search: Search, length: Value, expressions: Expressions) -> list[Value]:
    """Each block must start `length` further on than the one before."""
    loop = search.best.loop
    if loop.bounds is None or loop.index is None or not search.offsets:
        raise Refused(Refusal.INDEX_ORDER)
    start, _, step = loop.bounds
    offset, after = symbolic.constant(0), expressions.trace.after(loop.node)
    for value in search.offsets:
        offset = symbolic.add(offset, form_of(value))
    per_unit, others = symbolic.split_linear(offset, loop.index)
    if (
        symbolic.multiply(per_unit, form_of(step)) != form_of(length)
        or symbolic.mentions(others | per_unit, loop.index)
        or not all(value.shape == () and expressions.has(value, after, (), [loop.index]) for value in search.offsets)
        or not expressions.has(start, after)
    ):
        raise Refused(Refusal.INDEX_ORDER)
    return search.offsets if others or number(start) != 0 else []


def _check_repeatable(search: Search, expressions: Expressions) -> None:
    """The loop runs a second time for the rare input that holds a NaN."""
    loop, trace = search.best.loop, expressions.trace
    inside, after = trace.values[loop.start : loop.end], trace.after(loop.node)
    carries_more = any(value.users and value not in search.parts for value in loop.carried.values())
    read = (arg for value in inside for arg in value.args if type(arg) is Bind and not loop.holds(arg))
    starts = [carried.args[0] for carried in (search.best, search.position)]
    changed = any(arg not in starts and trace.meaning(arg.name, after) is not arg for arg in read if not arg.inlined)
    if carries_more or changed or any(value.op.acts for value in inside):
        raise Refused(Refusal.NOT_REPEATABLE)
