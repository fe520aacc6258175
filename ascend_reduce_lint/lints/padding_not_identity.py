"""ARL101: masked-off lanes reach a reduction with a value that is not its identity."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.analysis.masked import Lane, MaskedLane, Padding, masks_behind
from ascend_reduce_lint.analysis.signs import spoils
from ascend_reduce_lint.analysis.updates import lanes_reduced_by
from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.operators import MAX, Operator
from ascend_reduce_lint.ir.symbolic import fill_of
from ascend_reduce_lint.ir.values import (
    Named,
    Reduce,
    Transfer,
    Value,
    origin,
    readers,
)
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs, identity_code
from ascend_reduce_lint.source.text import Source

NEEDS = Needs.LOOP | Needs.REDUCTION
_MAX_QUOTED = 60


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    for reduction in kernel.trace.reductions:
        operator, shape = reduction.operator, shapes.exact(reduction.args[0].shape)
        if operator is None or not shape:
            continue
        chosen = shapes.axis_of(reduction.axis, len(shape))
        axes = range(-len(shape), 0) if reduction.axis is None else [] if chosen is None else [chosen - len(shape)]
        lanes = lanes_reduced_by(reduction)
        floors = [
            fill
            for fill in (lanes and fill_of(lanes.slice.carried.args[0]), _floor_after(reduction, operator))
            if fill is not None
        ]
        for data in [term.value for term in lanes.terms] if lanes else reduction.args[:1]:
            paddings = (
                (MaskedLane(mask).of(data, axis), load) for mask, load in masks_behind(data).items() for axis in axes
            )
            if found := next((pair for pair in paddings if _harms(pair[0], operator, data, floors)), None):
                yield _problem(reduction, data, *found, kernel.source)
                break


def _harms(padding: Padding, operator: Operator, data: Value, floors: list[float]) -> bool:
    if isinstance(padding, Lane):
        return padding is Lane.LEAK
    covered = operator.better and any(floor >= padding if operator is MAX else floor <= padding for floor in floors)
    return spoils(padding, operator, data) and not covered


def _floor_after(value: Value, operator: Operator) -> float | None:
    """A constant that the result is at once combined with, as in `m = 0.0` and `m = tl.maximum(m, tl.max(x))`."""
    users = readers(value)
    while len(users) == 1 and users[0].op in (ops.BIND, ops.CAST):
        value, users = users[0], readers(users[0])
    if len(users) != 1 or users[0].op != operator.combine:
        return None
    other = origin(users[0].args[users[0].args[0] is value])
    while other.op is ops.CARRIED:
        other = origin(other.args[0])
    return fill_of(other)


def _quoted(value: Value | None, source: Source, fallback: str) -> str:
    if value is None or value.inlined:
        return fallback
    code = value.name if isinstance(value, Named) else source.code(value.node) if value.node.lineno else fallback
    return code if len(code) <= _MAX_QUOTED and "\n" not in code else fallback


def _problem(reduction: Reduce, data: Value, padding: Padding, load: Value, source: Source) -> Diagnostic:
    operator = reduction.operator
    assert operator and type(load) is Transfer
    identity = identity_code(operator)
    held = "a value that depends on the data" if isinstance(padding, Lane) else f"{padding:g}"
    where = "a load" if load.inlined else f"the load at line {load.node.lineno}"
    message = (
        f"Lanes masked off in {where} reach this {operator.name} as {held}, not as its identity {operator.identity:g}"
    )
    plain = origin(data)
    while plain.op is ops.CAST:
        plain = origin(plain.args[0])
    if plain is load:
        return Diagnostic(reduction, message, f"Load with `other={identity}`")
    mask = _quoted(None if load.inlined else load.mask, source, "mask")
    return Diagnostic(reduction, message, f"Use `tl.where({mask}, {_quoted(data, source, '...')}, {identity})`")
