"""What we know of a number that host code computes."""

from __future__ import annotations

import math
from itertools import product
from typing import Any, NamedTuple

from ascend_reduce_lint.host.arithmetic import PYTHON, compute


class Bound(NamedTuple):
    low: float
    high: float
    open: bool = False  # a caller may choose another: it is a parameter's default, or what one caller passes
    listed: bool = False  # one of several numbers that the file gives
    identity: object = None  # two with one identity are the same number
    covers: frozenset[object] = frozenset()  # the identities of numbers that it is no less than

    @property
    def exact(self) -> bool:
        return self.low == self.high

    @property
    def stated(self) -> bool:
        """Whether the file spells `high` out as a size, and not only as a cap."""
        return self.bounded and (self.exact or self.listed)

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.high)

    def at_least(self, other: Bound) -> bool:
        return self.low >= other.high or other.identity in self.floors

    @property
    def floors(self) -> frozenset[object]:
        return self.covers if self.identity is None else self.covers | {self.identity}


# Sizes are not negative.
UNKNOWN = Bound(0, math.inf)
OPEN = Bound(0, math.inf, open=True)


def exactly(number: Any) -> Bound:
    return Bound(number, number) if isinstance(number, int | float) and number == number else UNKNOWN


def as_bound(value: object) -> Bound:
    return value if isinstance(value, Bound) else UNKNOWN


def either(left: object, right: object) -> object:
    """A value that is one of two. For lists that means the items of both, as configurations are tried one by one."""
    if left is right:
        return left
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, Bound) and isinstance(right, Bound):
        for chosen, own in ((left, right), (right, left)):
            if chosen.open and not chosen.bounded and own.bounded:  # `block = block or 1024`
                return Bound(own.low, own.high, True, own.listed)
        return Bound(
            min(left.low, right.low),
            max(left.high, right.high),
            left.open or right.open,
            left.stated and right.stated,
            left.identity if left.identity == right.identity else None,
            left.floors & right.floors,
        )
    if type(left) is tuple and type(right) is tuple and len(left) == len(right):
        return tuple(map(either, left, right))
    if isinstance(left, list) and isinstance(right, list):
        return left + [item for item in right if not any(item is other for other in left)]
    if isinstance(left, dict) and isinstance(right, dict):
        return {key: either(left.get(key), right.get(key)) for key in left | right}
    return UNKNOWN


def apply(op: str, *bounds: Bound) -> Bound:
    if op in ("minimum", "maximum") and len(bounds) == 1:
        return bounds[0]
    result, floors = _interval(op, bounds), [bound.floors for bound in bounds]
    identities = [bound.low if bound.exact else bound.identity for bound in bounds]
    grows = op in ("maximum", "next_power_of_2")
    capped = op == "minimum" and any(not bound.open and bound.high == result.high for bound in bounds)
    return result._replace(
        open=any(bound.open for bound in bounds) and not capped,
        identity=None if result.exact or None in identities else (op, *identities),
        covers=frozenset.union(*floors)
        if grows
        else frozenset.intersection(*floors)
        if op == "minimum"
        else frozenset(),
    )


def _interval(op: str, bounds: tuple[Bound, ...]) -> Bound:
    fold = PYTHON.get(op)
    if all(bound.exact for bound in bounds):
        return exactly(compute(fold, *(bound.low for bound in bounds)))
    if op in ("minimum", "maximum"):
        pick = min if op == "minimum" else max
        return Bound(pick(bound.low for bound in bounds), pick(bound.high for bound in bounds))
    if any(bound.low < 0 for bound in bounds):
        return UNKNOWN
    first, last = bounds[0], bounds[-1]
    if op in ("<", "<=", ">", ">=", "==", "!=", "not"):
        return Bound(0, 1)
    if op == "%":
        return Bound(0, min(first.high, last.high))
    if op in ("-", "//", "/", ">>", "cdiv") and first.bounded:
        high = compute(fold, first.high, last.low if op in ("-", ">>") else max(last.low, 1))
        low = compute(fold, first.low, last.high) if last.bounded else 0
        return UNKNOWN if high is None else Bound(max(low or 0, 0), high)
    if op in ("+", "*", "<<", "**", "next_power_of_2"):
        low = compute(fold, *(bound.low for bound in bounds)) or 0
        if not all(bound.bounded for bound in bounds):
            return Bound(low, math.inf)
        corners = [compute(fold, *corner) for corner in product(*((bound.low, bound.high) for bound in bounds))]
        return UNKNOWN if None in corners else Bound(min(corners), max(corners))
    return UNKNOWN
