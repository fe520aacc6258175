"""What a kernel's text leaves to its launch: the dtypes of its tensors, its strides and its flags."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.dtypes import BFLOAT16, FLOAT32, INT8, INT32, INT64, Scalar
from ascend_reduce_lint.ir.symbolic import evaluate, number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Global, Param, Transfer, Value, origin, readers

USUAL_DTYPES = (FLOAT32, BFLOAT16)
INTEGER_DTYPES = (INT64, INT8)
_ALL_SETTINGS_UP_TO = 3  # flags
_CONNECTIVES = frozenset({ops.NOT, ops.AND, ops.OR})
_INTEGERS_ONLY = frozenset(
    {ops.FLOOR_DIV, ops.SHIFT_LEFT, ops.SHIFT_RIGHT, ops.BIT_AND, ops.BIT_OR, ops.XOR, ops.INDEX}
)
_KEEPS_KIND = frozenset(
    {ops.BIND, ops.ALIAS, ops.PHI, ops.CHOICE, ops.CARRIED, ops.RESULT, ops.ADD, ops.SUB, ops.MUL, ops.NEG, ops.ABS}
    | {ops.WHERE, ops.MAXIMUM, ops.MINIMUM, *ops.REARRANGEMENTS}
)
_CONVERTS = (ops.CAST, ops.CONVERT)
Flags = frozenset[tuple[str, bool]]


class Case(NamedTuple):
    dtype: Scalar  # of the tensors that may have it
    contiguous: bool  # whether an inner stride that may be 1 is
    flags: Flags = frozenset()  # a test that is left out takes both arms


class Tests:
    """The compile-time tests that a kernel's tiles depend on, by their text, which is the same in its rewrite."""

    def __init__(self, trace: Trace) -> None:
        self._names: dict[Value, str] = {}
        tiles = [value for value in trace.values if value.shape or value.op in ops.REDUCTIONS or _is_unshaped(value)]
        arms = {arm for block in {tile.block for tile in tiles} for arm in block.up_to(None)}
        choices = (tile.args[0] for tile in tiles if tile.op in (ops.PHI, ops.CHOICE))
        conditions = (test for test in (*(arm.condition for arm in arms), *choices) if test and test.static)
        self._tests = {self._name(test): test for each in conditions for test in _parts(each) if not _varies(test)}

    def _name(self, test: Value) -> str:
        if test not in self._names:
            self._names[test] = test.name if isinstance(test, Param | Global) else ast.unparse(test.node)
        return self._names[test]

    def settled(self, sizes: Mapping[str, float]) -> Flags:
        found = ((name, evaluate(test, sizes, cautious=True)) for name, test in self._tests.items())
        return frozenset((name, bool(truth)) for name, truth in found if truth is not None)

    def settings(self, settled: Flags) -> Iterator[Flags]:
        """All of them. Where there are too many: all on, all off, and each one change from either."""
        names = sorted(self._tests.keys() - dict(settled))
        truths: list[tuple[bool, ...]] = []
        if len(names) <= _ALL_SETTINGS_UP_TO:
            truths += product((True, False), repeat=len(names))
        else:
            truths += (tuple(on != (n == other) for n in names) for other in (None, *names) for on in (True, False))
        return (settled.union(zip(names, each, strict=True)) for each in truths)

    def truth(self, test: Value, flags: Mapping[str, bool]) -> bool | None:
        test = origin(test)
        if test.op not in _CONNECTIVES:
            return flags.get(self._name(test)) if flags and test.static else None
        parts = [self.truth(arg, flags) for arg in test.args]
        if test.op is ops.NOT:
            return None if parts[0] is None else not parts[0]
        decisive = test.op is ops.OR
        return decisive if decisive in parts else None if None in parts else not decisive


def _parts(test: Value) -> Iterator[Value]:
    if (test := origin(test)).op in _CONNECTIVES:
        yield from (part for arg in test.args for part in _parts(arg))
    else:
        yield test


def _is_unshaped(value: Value) -> bool:
    return value.shape is None and value.op is ops.LOAD


def _varies(test: Value) -> bool:
    """Whether it reads the index of an unrolled loop."""
    pending, seen = [test], set()
    while pending:
        if (value := pending.pop()) not in seen and value.static:
            seen.add(value)
            pending += value.args
    return any(value.op is ops.INDEX for value in seen)


class Tensors:
    """Which of a kernel's tensors hold floats and which integers, to judge by how their tiles are used."""

    def __init__(self, trace: Trace) -> None:
        self._kinds: dict[object, frozenset[Scalar]] = {}
        loads = [
            value for value in trace.values if type(value) is Transfer and value.op is ops.LOAD and value.shape != ()
        ]
        alone = len({load.dtype.token for load in loads}) == 1
        for load in loads:
            key, suggested = load.dtype.token, _suggested(load, alone)
            self._kinds[key] = self._kinds.get(key, dtypes.NUMBERS) & suggested or dtypes.NUMBERS
        self.may_be_integers = any(INT64 in kinds for kinds in self._kinds.values())

    def dtype(self, elements: object, wanted: Scalar) -> Scalar:
        kinds = self._kinds.get(elements, dtypes.FLOATS)
        return wanted if wanted in kinds else FLOAT32 if FLOAT32 in kinds else INT32


def _suggested(load: Transfer, alone: bool) -> frozenset[Scalar]:
    """A cast to float is taken to be of floats, unless this is the only tensor that the kernel reads."""
    floats = bool(load.data and load.data.dtype.is_float)
    pending: list[Value] = [load]
    seen = set(pending)
    integers = False
    while pending:
        value = pending.pop()
        for user in readers(value):
            others = [arg for arg in user.args if arg is not value]
            if user.op is ops.CARRIED and user.dtype.is_int:
                return dtypes.INTS
            if user.op in _INTEGERS_ONLY or (type(user) is Transfer and user.args[0] is value):
                return dtypes.INTS
            if user.op in ops.COMPARISONS and not any(arg.dtype.is_float for arg in others):
                integers |= user.op in (ops.EQ, ops.NE) or any(type(number(arg)) is int for arg in others)
            elif user.op in _CONVERTS:
                integers |= user.dtype.is_int
                floats |= user.dtype.is_float and not alone
            elif user.dtype.is_float or user.op is ops.DOT or any(arg.dtype.is_float for arg in others):
                floats = True
            elif user not in seen and user.op in _KEEPS_KIND:
                seen.add(user)
                pending.append(user)
    return dtypes.FLOATS if floats and not integers else dtypes.NUMBERS
