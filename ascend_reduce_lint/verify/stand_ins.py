"""Numbers for the lengths and strides that the file leaves open, so that the kernel does real work."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from functools import cache
from typing import Any

from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import evaluate
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import SELECTIONS, Param, Value, origin
from ascend_reduce_lint.verify.signatures import is_position, uses

TRIPS = 8
UNROLLED_TRIPS = 4
_SMALL = 2  # a 1 would be folded into the code
_LARGEST = 2**30
_AS_FIRST_ARGUMENT = (ops.CAST, ops.HINT, ops.INDEX, ops.CARRIED)


def long_length(sizes: Mapping[str, int]) -> int:
    return TRIPS * max([_SMALL, *sizes.values()])


def bounding(loop: Loop) -> set[str]:
    """The parameters that its range is computed from."""
    seen: set[Value] = set()
    pending = list(loop.bounds or ())
    while pending:
        if (value := origin(pending.pop())) not in seen and value.op is not ops.LOAD:
            seen.add(value)
            pending += value.args
    return {value.name for value in seen if type(value) is Param}


def stand_ins(trace: Trace, known: Mapping[str, Any], ceilings: Mapping[str, float], wide: int) -> dict[str, int]:
    """A number up to its ceiling for each name. What is no count and no offset is `wide`, so that masks are full."""
    counts = {name for loop in trace.loops for name in bounding(loop)}
    numbers = {
        name: int(min(ceiling, _SMALL if name in counts or _is_offset(trace.params[name]) else wide))
        for name, ceiling in ceilings.items()
    }
    for loop in trace.loops:
        while _trips(loop, {**known, **numbers}) <= (UNROLLED_TRIPS if loop.unrolled else TRIPS) - 1:
            free = {name for name in bounding(loop) & numbers.keys() if numbers[name] < min(ceilings[name], _LARGEST)}
            if not (lengths := _lengths(loop, {**known, **numbers}, free)):
                break
            numbers |= {name: int(min(2 * numbers[name], ceilings[name])) for name in lengths}
    return numbers


def _is_offset(param: Param) -> bool:
    return any(user.op is ops.ADD and any(map(is_position, user.args)) for _, user in uses(param))


def _lengths(loop: Loop, numbers: dict[str, Any], free: Set[str]) -> list[str]:
    """The names to raise for more trips: the smallest that does it alone, or else all that do no harm."""

    def raised(*names: str) -> float:
        return _trips(loop, numbers | dict.fromkeys(names, _LARGEST))

    if alone := [name for name in sorted(free) if raised(name) > raised()]:
        return [min(alone, key=numbers.__getitem__)]
    harmless = [name for name in free if raised(name) == raised()]
    return harmless if raised(*harmless) > raised() else []


def _trips(loop: Loop, numbers: Mapping[str, Any]) -> float:
    """In a grid of one program, and not rounded. Infinite where the numbers do not decide it."""

    @cache
    def number(value: Value) -> Any:
        value = origin(value)
        if value.op in (ops.PROGRAM_ID, ops.NUM_PROGRAMS):
            return int(value.op is ops.NUM_PROGRAMS)
        if value.op in _AS_FIRST_ARGUMENT and value.args:
            return number(value.args[0])
        if value.op in SELECTIONS:
            return number(value.args[2 if number(value.args[0]) == 0 else 1])
        return compute(value.op.fold, *map(number, value.args)) if value.op.fold else evaluate(value, numbers)

    start, stop, step = map(number, loop.bounds) if loop.bounds else (None,) * 3
    return math.inf if start is None or stop is None or not step else float((stop - start) / step)
