"""The parameters that a launch on contiguous tensors sets to 1."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Expand, Param, Transfer, Value, origin
from ascend_reduce_lint.verify.signatures import uses

_SAME_LANES = (ops.CAST, ops.HINT, ops.BROADCAST, ops.CARRIED, ops.RESULT, ops.ADVANCE)


class _Term(NamedTuple):
    """A part of an address that differs from lane to lane."""

    value: Value
    last_axis: bool = True
    factors: tuple[Value, ...] = ()


def unit_strides(trace: Trace) -> set[str]:
    """Each is the step along the last axis of a tile that has no contiguous axis yet, and only ever a factor."""
    inner: set[Value] = set()
    outer: set[Value] = set()
    for transfer in trace.values:
        terms = list(_terms(transfer.args[0])) if type(transfer) is Transfer else []
        contiguous = not all(term.factors for term in terms)
        for _, last_axis, factors in terms:
            (inner if last_axis and not contiguous and len(factors) == 1 else outer).update(factors)
    params = (value for value in inner - outer if type(value) is Param)
    return {param.name for param in params if all(user.op in (ops.MUL, ops.TUPLE) for _, user in uses(param))}


def _factor(value: Value) -> tuple[Value, ...]:
    while (value := origin(value)).op is ops.CAST:
        value = value.args[0]
    return () if number(value) == 1 else (value,)


def _terms(address: Value) -> Iterator[_Term]:
    pending, seen = [_Term(address)], set()
    while pending:
        term = pending.pop()
        value = origin(term.value)
        if (value, term.last_axis) in seen:
            continue
        seen.add((value, term.last_axis))
        if value.op is ops.BLOCK_POINTER:
            strides = origin(value.args[2]).args
            yield from (_Term(value, stride is strides[-1], _factor(stride)) for stride in strides)
        elif value.op in _SAME_LANES:
            pending.append(term._replace(value=value.args[0]))
        elif value.op in (ops.ADD, ops.SUB, ops.PHI, ops.CHOICE):
            pending += [term._replace(value=part) for part in value.args[-2:]]
        elif value.shape == ():
            continue
        elif type(value) is Expand:
            last_axis = term.last_axis and len(value.shape or ()) - 1 not in value.new_axes
            pending.append(_Term(value.args[0], last_axis, term.factors))
        elif value.op is ops.MUL:
            tile, factor = sorted(value.args, key=lambda arg: arg.shape == ())
            pending.append(_Term(tile, term.last_axis, term.factors + _factor(factor)))
        else:
            yield term
