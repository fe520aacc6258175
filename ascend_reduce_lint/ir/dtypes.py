"""Triton's dtypes and its promotion rules. A value's dtype is the set of those that it may have."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ascend_reduce_lint.ir.values import Value


class Scalar:
    """One dtype."""

    __slots__ = ("bits", "floating", "name", "signed")

    def __init__(self, name: str, bits: int) -> None:
        self.name = name
        self.bits = bits
        self.floating = "float" in name
        self.signed = name.startswith("int") and bits > 1

    def __repr__(self) -> str:
        return self.name


Options = frozenset[Scalar]
INT8, INT16, INT32, INT64 = (Scalar(f"int{bits}", bits) for bits in (8, 16, 32, 64))
UINT8, UINT16, UINT32, UINT64 = (Scalar(f"uint{bits}", bits) for bits in (8, 16, 32, 64))
FLOAT16, FLOAT32, FLOAT64 = (Scalar(f"float{bits}", bits) for bits in (16, 32, 64))
INT1, BFLOAT16, POINTER = Scalar("int1", 1), Scalar("bfloat16", 16), Scalar("pointer", 64)
_FLOAT8 = [Scalar(f"float8{kind}", 8) for kind in ("e4nv", "e5", "e4b8", "e4b15", "e5b16")]

INTS = frozenset({INT1, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64})
FLOATS = frozenset({FLOAT16, BFLOAT16, FLOAT32, FLOAT64, *_FLOAT8})
NUMBERS = INTS | FLOATS
BY_NAME = {scalar.name: scalar for scalar in NUMBERS}


class Elements(NamedTuple):
    """The dtype that some pointer points to. One of `bases` is that pointer, and the others are offsets."""

    bases: tuple[Value, ...]


class DType(NamedTuple):
    options: Options
    token: object = None  # two with one token are the same dtype, whichever that is
    floats_with: tuple[Elements, ...] = ()  # it is a float if any of these is
    bases: tuple[Value, ...] = ()  # for what may be a pointer: the parameters that it is the sum of

    @property
    def known(self) -> Scalar | None:
        return next(iter(self.options)) if len(self.options) == 1 else None

    @property
    def bits(self) -> int | None:
        return known.bits if (known := self.known) else None

    @property
    def is_float(self) -> bool:
        return self.options <= FLOATS

    @property
    def is_int(self) -> bool:
        return self.options <= INTS

    def same_as(self, other: DType) -> bool:
        if self.token is not None and self.token == other.token:
            return True
        return len(self.options) == 1 and self.options == other.options

    def mapped(self, change: Callable[[Scalar], Scalar | None]) -> DType:
        """After a function that leaves a float a float. It gives None for a dtype that it refuses."""
        options, unchanged = _mapped(self.options, change)
        return self if unchanged else DType(options or NUMBERS, None, self.floats_with)


@cache
def _mapped(options: Options, change: Callable[[Scalar], Scalar | None]) -> tuple[Options, bool]:
    changed = {option: change(option) for option in options}
    return frozenset(filter(None, changed.values())), all(old is new for old, new in changed.items())


@cache
def only(scalar: Scalar) -> DType:
    return DType(frozenset({scalar}))


ANY, NUMBER, BOOL = DType(NUMBERS | {POINTER}), DType(NUMBERS), only(INT1)
INDEX = DType(frozenset({INT32, INT64, UINT32, UINT64}))
PYTHON_FLOAT = DType(frozenset({FLOAT32, FLOAT64}))
PYTHON_NUMBER = DType(INDEX.options | PYTHON_FLOAT.options | {INT1})


def of_number(number: object) -> DType:
    """That of the tensor which Triton makes of a Python number."""
    if isinstance(number, float):
        extreme = 0 < abs(number) < 2**-126 or (2 - 2**-23) * 2**127 < abs(number) < math.inf
        return only(FLOAT64 if extreme else FLOAT32)
    if type(number) is not int:
        return BOOL if isinstance(number, bool) else ANY
    if -(2**31) <= number < 2**31:
        return only(INT32)
    return only(UINT32 if 0 < number < 2**32 else INT64 if number < 2**63 else UINT64)


def elements_of(pointer: DType) -> DType:
    if not pointer.bases:
        return NUMBER
    elements = Elements(pointer.bases)
    return DType(NUMBERS, elements, (elements,))


def widened(scalar: Scalar) -> Scalar | None:
    """As `tl.max` widens its operand."""
    return None if scalar is POINTER else scalar if scalar.bits >= 32 else FLOAT32 if scalar.floating else INT32


def summed(scalar: Scalar) -> Scalar | None:
    """As `tl.sum` does."""
    if scalar.floating or scalar.bits >= 32:
        return None if scalar is POINTER else scalar
    return INT32 if scalar.signed else UINT32


def divided(scalar: Scalar) -> Scalar:
    return FLOAT64 if scalar is FLOAT64 else FLOAT32


def without_bfloat(scalar: Scalar) -> Scalar:
    return FLOAT32 if scalar is BFLOAT16 else scalar


def promoted(left: Scalar, right: Scalar, weak: bool = False) -> Scalar | None:
    """What Triton computes in. A `weak` right is a Python number, which counts only if it is of a higher kind."""
    pair = (left, right)
    if POINTER in pair:
        return None if left is right or left.floating or right.floating else POINTER
    if left is right or (weak and (left.floating or right is INT1 or (left is not INT1 and not right.floating))):
        return left
    if left.floating or right.floating:
        ranked = (scalar for scalar in (FLOAT64, FLOAT32, FLOAT16) if scalar in pair)
        return next(ranked, FLOAT32 if BFLOAT16 in pair else FLOAT16 if left.floating and right.floating else None)
    return max(pair, key=lambda scalar: (scalar.bits, not scalar.signed))


@cache
def _promoted(left: Options, right: Options, weak: bool) -> tuple[Options, bool]:
    results = [(a, result) for a in left for b in right if (result := promoted(a, b, weak))]
    return frozenset(result for _, result in results) or NUMBERS, all(a is result for a, result in results)


def promote(left: DType, right: DType, weak: bool = False, offsets: bool = False) -> DType:
    """With `offsets`, one side may be a pointer that the other moves."""
    if left is right and not left.bases:
        return left
    options, keeps_left = _promoted(left.options, right.options, weak)
    bases: tuple[Value, ...] = ()
    if POINTER in options and not offsets:
        options = options - {POINTER} or NUMBERS
    elif POINTER in options and all(side.bases or POINTER not in side.options for side in (left, right)):
        bases = left.bases + tuple(base for base in right.bases if base not in left.bases)
    if left.token is not None and left.token == right.token:
        return DType(left.options & options or options, left.token, left.floats_with, bases)
    floats_with = left.floats_with + tuple(each for each in right.floats_with if each not in left.floats_with)
    return DType(options, left.token if keeps_left else None, floats_with[:4], bases)


def merge(left: DType, right: DType) -> DType:
    """That of a value which is one of two."""
    if left == right:
        return left
    shared = left.floats_with if right.is_float else right.floats_with if left.is_float else ()
    return DType(
        left.options | right.options,
        left.token if left.token == right.token else None,
        shared or tuple(each for each in left.floats_with if each in right.floats_with),
        left.bases if left.bases == right.bases else (),
    )
