"""ARL102: a lane accumulator starts at a value that corrupts its reduction."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.analysis.signs import spoils
from ascend_reduce_lint.analysis.updates import lanes_reduced_by
from ascend_reduce_lint.ir.operators import OR, SUM
from ascend_reduce_lint.ir.symbolic import fill_of
from ascend_reduce_lint.ir.values import (
    origin,
)
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs, identity_code

NEEDS = Needs.LOOP | Needs.REDUCTION


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    reported = set()
    for reduction in kernel.trace.reductions:
        lanes, operator = lanes_reduced_by(reduction), reduction.operator
        if lanes is None or operator is None or operator is OR:
            continue
        start = origin(lanes.slice.carried.args[0])
        fill = fill_of(start)
        if fill is None or start.inlined or not start.shape or start in reported:
            continue
        # A max that starts at another number has a floor that its author chose.
        if (operator.better and fill != 0) or not any(spoils(fill, operator, term.value) for term in lanes.terms):
            continue
        reported.add(start)
        if operator.better:
            effect = f"so the {operator.name} is never {'below' if operator.identity < 0 else 'above'} 0"
        else:
            effect = (
                f"so the {operator.name} is always 0"
                if fill == 0
                else f"which the {operator.name} takes in once per lane"
            )
        advice = f"Start it with `tl.full(shape, {identity_code(operator)}, dtype)`"
        if operator is SUM:
            advice = f"Start it with `tl.zeros`, and add {fill:g} once, after the sum"
        yield Diagnostic(start, f"`{lanes.slice.carried.name}` starts at {fill:g} in every lane, {effect}", advice)
