"""What a lane holds where a mask is off.

A scenario runs the kernel's arithmetic on one lane. Literals are exact. Whatever the data decide, such as a row's mean,
gets an arbitrary positive number, so that a result which is the identity only by chance does not come out as one.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascend_reduce_lint.analysis.edges import Axis
from ascend_reduce_lint.analysis.facts import Fact, fact
from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.symbolic import fill_of, form_of, number
from ascend_reduce_lint.ir.values import Transfer, Value, is_absent, origin

_MAX_DEPTH = 120
_GOLDEN = 0.6180339887
PASSING = frozenset({ops.EXPAND, ops.BROADCAST, ops.HINT, ops.FULL})
ALL_TRUE = (ops.BIT_AND, ops.AND)
ANY_TRUE = (ops.BIT_OR, ops.OR)


class Path(NamedTuple):
    """The values that padding has passed through, from the last back to the one that made it."""

    value: Value
    before: Path | None

    def values(self) -> Iterator[Value]:
        path: Path | None = self
        while path:
            yield path.value
            path = path.before


class Lane(NamedTuple):
    number: float
    exact: bool = True  # else it stands for one that depends on the data
    path: Path | None = None  # None if no padding went into it
    undefined: bool = False
    emptied: Value | None = None  # the -inf minus -inf that made it NaN


# None is a lane that may hold anything, the identity included.
Held = Lane | None


class Scenario(ABC):
    def __init__(self, assumed: frozenset[Fact], samples: dict[object, float] | None = None) -> None:
        self.assumed = assumed
        self.samples = {} if samples is None else samples
        self.open_flags: dict[tuple[Value, Axis], Fact] = {}  # a constexpr condition that might change that lane
        self._flag: Fact | None = None  # the first that the value being derived has met
        self._known: dict[tuple[Value, Axis], Held] = {}
        self._depth = 0

    @abstractmethod
    def derive(self, value: Value, axis: Axis) -> Held:
        """For a value that is not an assignment."""

    def of(self, value: Value, axis: Axis) -> Held:
        key = value, axis
        if key not in self._known and self._depth < _MAX_DEPTH:
            self._known[key] = None  # a value that its loop computes from itself
            self._depth += 1
            outer, self._flag = self._flag, None
            if value.op in (ops.BIND, ops.ALIAS):
                lane = self.of(value.args[-1], axis)
            else:
                fill = fill_of(value)
                lane = self.derive(value, axis) if fill is None else Lane(fill)
            self._depth -= 1
            if self._flag:
                self.open_flags[key] = self._flag
            self._flag = outer
            self._known[key] = lane._replace(path=Path(value, lane.path)) if lane and lane.path else lane
        if self.open_flags:
            self._flag = self._flag or self.open_flags.get(key)
        return self._known.get(key)

    def sample(self, value: Value) -> Lane:
        return Lane(self.samples.setdefault(form_of(value), 0.6 + (len(self.samples) + 1) * _GOLDEN % 1), False)

    def padding_of(self, load: Transfer, axis: Axis) -> Held:
        """triton-ascend pads with zero unless it is told otherwise."""
        start, care, option = Path(load, None), load.options.get("care_padding"), load.options.get("padding_option")
        if load.data:
            lane = self.of(load.data, axis)
            return Lane(lane.number, True, start) if lane and lane.exact else None
        if care and number(care) == 0:
            return Lane(self.sample(load).number, False, start, undefined=True)
        return Lane(math.nan if option and getattr(origin(option), "constant", "") == "nan" else 0, True, start)

    def branch(self, value: Value, axis: Axis) -> Held:
        """A name after an `if`, or a conditional expression."""
        condition, then, otherwise = value.args
        holds = fact(condition)
        if holds in self.assumed or is_absent(otherwise):
            return self.of(then, axis)
        if holds.opposite in self.assumed or is_absent(then):
            return self.of(otherwise, axis)
        lane = self.select(value, axis)
        if lane is None and holds.static:
            self._flag = holds
        return lane

    def select(self, value: Value, axis: Axis) -> Held:
        if condition := self.of(value.args[0], axis):
            lane = self.of(value.args[1 if condition.number else 2], axis)
            if lane and condition.path and not lane.path:  # the padding chose it
                return lane._replace(path=condition.path, exact=lane.exact and condition.exact)
            return lane
        first, second = self.of(value.args[1], axis), self.of(value.args[2], axis)
        return first if first and second and repr(float(first.number)) == repr(float(second.number)) else None

    def computed(self, value: Value, lanes: Sequence[Held]) -> Held:
        """The result of a lanewise operation."""
        op, known = value.op, [lane for lane in lanes if lane]
        zeros = [lane for lane in known if lane.exact and lane.number == 0]
        absorbs = op is ops.MUL or op in ALL_TRUE or (op is ops.DIV and lanes[0] in zeros)
        if absorbs and zeros and not any(lane.exact for lane in known if lane not in zeros) and len(zeros) == 1:
            if all(math.isfinite(lane.number) for lane in known):
                return zeros[0]
        elif op in ALL_TRUE and zeros:
            return zeros[0]
        if op in ANY_TRUE and value.dtype.known is dtypes.INT1 and any(lane.number for lane in known):
            return next(lane for lane in known if lane.number)
        if len(known) < len(lanes) or (result := _folded(value, known)) is None:
            return None
        source = max(known, key=lambda lane: (bool(lane.path), lane.undefined, lane.number != lane.number))
        emptied = source.emptied if result != result else None
        if op is ops.SUB and all(lane.number == -math.inf for lane in known) and value.block.loop:
            emptied = value
        # An infinity swallows what the data add, and so does the 0 that `exp` makes of a large sentinel.
        exact = all(lane.exact for lane in known) or not math.isfinite(result) or (op in _POWERS and result == 0)
        return Lane(result, exact, source.path, source.undefined, emptied)


_POWERS = (ops.EXP, ops.EXP2)


def _folded(value: Value, lanes: list[Lane]) -> float | None:
    op, numbers = value.op, [lane.number for lane in lanes]
    first = numbers[0]
    if op is ops.CAST:
        if value.dtype.known is dtypes.INT1:
            return first != 0
        return compute(int, first) if value.dtype.is_int and lanes[0].exact else first
    if op is ops.INVERT:
        return not first if value.dtype.known is dtypes.INT1 else None
    if op is ops.DIV and numbers[1] == 0:
        return first * math.inf
    if op in (ops.MAXIMUM, ops.MINIMUM):
        return compute(op.fold, [each for each in numbers if each == each] or numbers)  # type: ignore[no-any-return]
    return compute(op.fold, *numbers)  # type: ignore[no-any-return]


def operands(value: Value) -> Sequence[Value] | None:
    """Those of an operation that `Scenario.computed` knows."""
    if value.op is ops.CAST:
        return value.args[:1]
    return value.args if value.op.lanewise and (value.op.fold or value.op is ops.INVERT) else None
