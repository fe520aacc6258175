"""ARL102: a lane accumulator starts at a value that corrupts its reduction."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.analysis.signs import spoils
from ascend_reduce_lint.analysis.updates import lanes_reduced_by
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import OR, SUM
from ascend_reduce_lint.ir.symbolic import fill_of
from ascend_reduce_lint.ir.values import Value, origin
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs, identity_code

NEEDS = Needs.LOOP | Needs.REDUCTION


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    reported = set()
    for reduction in kernel.trace.reductions:
        lanes, operator = lanes_reduced_by(reduction), reduction.operator
        if lanes is None or operator is None or operator is OR:
            continue
        start = origin(lanes.slice.carried.args[0])
        if start.inlined or not start.shape or start in reported:
            continue
        name, fill = lanes.slice.carried.name, fill_of(start)
        if operator is SUM and _spreads_an_input(start):
            reported.add(start)
            message = f"`{name}` starts at the same value in every lane, which the sum takes in once per lane"
            yield Diagnostic(start, message, "Start it with `tl.zeros`, and add that value once, after the sum")
        # A max that starts at another number has a floor that its author chose.
        if fill is None or (operator.better and fill not in (0, -operator.identity)):
            continue
        if not any(spoils(fill, operator, term.value) for term in lanes.terms):
            continue
        reported.add(start)
        if operator.better:
            effect = f"so the {operator.name} is never {'below' if operator.identity < 0 else 'above'} {fill:g}"
        else:
            effect = (
                f"so the {operator.name} is always 0"
                if fill == 0
                else f"which the {operator.name} takes in once per lane"
            )
        advice = f"Start it with `tl.full(shape, {identity_code(operator)}, dtype)`"
        if operator is SUM:
            advice = f"Start it with `tl.zeros`, and add {fill:g} once, after the sum"
        yield Diagnostic(start, f"`{name}` starts at {fill:g} in every lane, {effect}", advice)


def _spreads_an_input(start: Value) -> bool:
    """As `tl.zeros(shape, dtype) + bias` does, for a scalar that was loaded."""
    spread = start.args[:1] if start.op is ops.FULL else ()
    if start.op is ops.ADD:
        spread = [one for one, other in (start.args, start.args[::-1]) if other.shape and fill_of(other) == 0]
    scalars = (origin(each) for each in spread if each.shape == ())
    return any((origin(each.args[0]) if each.op is ops.CAST else each).op is ops.LOAD for each in scalars)
