"""Following the value of a masked-off lane through a kernel's arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum

from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.functions import COMPARISONS, fill_of
from ascend_reduce_lint.ir.symbolic import PYTHON, Form, compute, form_of
from ascend_reduce_lint.ir.values import Value, origin


class Lane(Enum):
    UNKNOWN = "it may be anything, the identity included"
    UNIFORM = "the same in every lane along the axis, such as a row's mean"
    LEAK = "padding mixed with a uniform value, such as 0 - mean"


Padding = float | Lane
_MAX_DEPTH = 40
_HUGE = 1e4  # padding this large swamps whatever is added to it
_MATH: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "exp": lambda x: math.exp(min(x, 700)),
    "exp2": lambda x: 2.0 ** min(x, 1000),
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "rsqrt": lambda x: x**-0.5 if x > 0 else math.inf if x == 0 else math.nan,
    "log": lambda x: math.log(x) if x > 0 else -math.inf if x == 0 else math.nan,
    "log2": lambda x: math.log2(x) if x > 0 else -math.inf if x == 0 else math.nan,
    "sigmoid": lambda x: 0.5 + math.tanh(x / 2) / 2,
    "tanh": math.tanh,
}
_FOLLOWED = frozenset({*PYTHON, *_MATH, "~", "cast", "expand", "where", "phi", "choice", "fma"})


def masks_behind(value: Value) -> dict[Form, Value]:
    """The comparisons that mask the loads which `value` is computed from, each with one such load."""
    found: dict[Form, Value] = {}
    seen: set[Value] = set()
    pending: list[tuple[Value, Value | None, int]] = [(value, None, 0)]
    while pending:
        value, load, depth = pending.pop()
        value = origin(value)
        if value.shape == () or depth > _MAX_DEPTH or (value in seen and not load):
            continue
        if load and value.op in COMPARISONS:
            found.setdefault(form_of(value), load)
        elif load:
            if value.op in ("&", "and", "expand"):
                pending += [(arg, load, depth + 4) for arg in value.args]
        elif value.op == "load":
            seen.add(value)
            if mask := value.detail.get(1, "mask"):
                pending.append((mask, value, 0))
        elif value.op in _FOLLOWED:
            seen.add(value)
            pending += [(arg, None, depth + 1) for arg in value.args]
    return found


class MaskedLane:
    """A lane for which one comparison is false. Axes count from the right, as broadcasting aligns them."""

    def __init__(self, comparison: Form) -> None:
        self.comparison = comparison
        self._known: dict[tuple[Value, int], Padding] = {}

    def of(self, value: Value, axis: int, depth: int = 0) -> Padding:
        value = origin(value)
        shape = shapes.exact(value.shape)
        if shape is None or depth > _MAX_DEPTH:
            return Lane.UNKNOWN
        if len(shape) < -axis or shapes.is_one(shape[axis]) or value.op in ("full", "zeros_like"):
            fill = fill_of(value)
            return Lane.UNIFORM if fill is None else fill
        if (value, axis) not in self._known:
            self._known[value, axis] = self._derive(value, axis, depth + 1)
        return self._known[value, axis]

    def _derive(self, value: Value, axis: int, depth: int) -> Padding:
        op, args = value.op, value.args
        if op in COMPARISONS and form_of(value) == self.comparison:
            return 0
        if op == "load":
            mask, other = value.detail.get(1, "mask"), value.detail.get(2, "other")
            if not mask or self.of(mask, axis, depth) != 0:
                return Lane.UNKNOWN
            # With no `other`, triton-ascend loads zero.
            padding = self.of(other, axis, depth) if other else 0
            return Lane.UNKNOWN if isinstance(padding, Lane) else padding
        if op == "expand":
            rank = len(value.shape or ())
            return self.of(args[0], axis + sum(new > rank + axis for new in value.detail), depth)
        if op not in _FOLLOWED:
            return Lane.UNKNOWN
        if op == "where":
            condition = self.of(args[0], axis, depth)
            if not isinstance(condition, Lane):
                chosen = self.of(args[1] if condition else args[2], axis, depth)
                return Lane.UNKNOWN if chosen is Lane.UNIFORM else chosen
            args = args[1:]
        lanes = [self.of(arg, axis, depth) for arg in (args[:1] if op == "cast" else args if op == "fma" else args[:2])]
        if op in ("where", "phi", "choice"):
            return lanes[0] if lanes[0] == lanes[1] else Lane.UNKNOWN
        if op == "fma":
            return _apply("+", [_apply("*", lanes[:2]), lanes[2]])
        if op == "cast":
            return lanes[0] if not dtypes.is_int(value.dtype) or lanes[0] in (0, 1) else Lane.UNKNOWN
        if op == "~":
            return 1 - lanes[0] if value.dtype == "int1" and not isinstance(lanes[0], Lane) else Lane.UNKNOWN
        return _apply(op, lanes)


def _apply(op: str, lanes: list[Padding]) -> Padding:
    numbers = [lane for lane in lanes if not isinstance(lane, Lane)]
    if len(numbers) == len(lanes):
        if op == "/" and numbers[1] == 0:
            return numbers[0] * math.inf
        result = _MATH[op](numbers[0]) if op in _MATH else compute(op, *numbers)
        return Lane.UNKNOWN if result is None else float(result)
    if (op in ("*", "&", "and") and 0 in numbers) or (op == "/" and lanes[0] == 0):
        return 0
    if Lane.UNKNOWN in lanes or op not in ("+", "-", "*", "/", "neg", "**", *_MATH):
        return Lane.UNKNOWN
    if any(abs(number) >= _HUGE for number in numbers) and Lane.UNIFORM in lanes:
        if op not in ("+", "-"):
            return Lane.UNKNOWN
        return -numbers[0] if op == "-" and lanes[0] is Lane.UNIFORM else numbers[0]
    return Lane.UNKNOWN if op == "-" and lanes == [Lane.LEAK] * 2 else Lane.LEAK
