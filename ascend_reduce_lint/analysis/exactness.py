"""For which dtypes an update may be deferred: Triton's conversions, replayed for each that its inputs may have."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from itertools import product
from typing import NamedTuple

from ascend_reduce_lint.analysis.updates import Update
from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.dtypes import FLOAT32, FLOAT64, INT1, DType, Options, Scalar
from ascend_reduce_lint.ir.functions import dtype_named_by
from ascend_reduce_lint.ir.operators import SUM, Operator
from ascend_reduce_lint.ir.ops import Op
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.values import SELECTIONS, Carried, Reduce, Value, origin


class Fidelity(Enum):
    FAITHFUL = auto()  # it is rounded, or wraps, no sooner than the total does
    LOST = auto()


class Typed(NamedTuple):
    dtype: Scalar
    holds: Scalar | Fidelity  # a dtype says that the value is exact, and fits in that


Types = frozenset[Typed]
# A block has at most 2^20 elements, so its sum of 8-bit numbers cannot wrap.
_SMALL_SUM = {True: dtypes.INT32, False: Scalar("uint31", 31)}
_MANTISSAS = {dtypes.FLOAT16: 11, dtypes.BFLOAT16: 8, FLOAT32: 24, FLOAT64: 53}


def is_exact(source: Scalar, target: Scalar) -> bool:
    if source is target or dtypes.POINTER in (source, target):
        return source is target
    if source.floating:
        return target.floating and target.bits > source.bits
    if target.floating:
        return source.bits <= _MANTISSAS.get(target, 0)
    return target.bits > source.bits and (target.signed or not source.signed)


def _converted(typed: Typed, target: Scalar, total: Scalar, operator: Operator, cast: bool) -> Typed:
    holds = typed.holds
    if holds is Fidelity.LOST or target is dtypes.POINTER:
        return Typed(target, Fidelity.LOST)
    if operator.better:
        # Rounding keeps the order of values, so it may come before the maximum or after it.
        assert isinstance(holds, Scalar)
        return Typed(
            target, holds if is_exact(holds, target) else total if target is total and total.floating else Fidelity.LOST
        )
    if total.floating:
        rounds_no_more = target in (total, typed.dtype) or target.bits >= max(32, min(typed.dtype.bits, total.bits))
        faithful = target.floating and (rounds_no_more or not cast)
    else:
        faithful = target in dtypes.INTS and not typed.dtype.floating and target.bits >= total.bits > 1
    if faithful:
        return Typed(target, Fidelity.FAITHFUL)
    return Typed(target, holds if isinstance(holds, Scalar) and is_exact(holds, target) else Fidelity.LOST)


@cache
def _cast(types: Types, targets: Options, total: Scalar, operator: Operator) -> Types:
    return frozenset(_converted(typed, target, total, operator, True) for typed in types for target in targets)


@cache
def _met(op: Op, left: Types, right: Types, weak: bool, total: Scalar, operator: Operator) -> Types:
    """Where two values are converted to one dtype, and then combined or chosen from."""
    found = set()
    for a, b in product(left, right):
        sides = [dtypes.without_bfloat(t.dtype) if op in (ops.MAXIMUM, ops.MINIMUM) else t.dtype for t in (a, b)]
        if not (target := dtypes.promoted(sides[0], sides[1], weak)):
            continue
        target = dtypes.divided(target) if op is ops.DIV else target
        b = Typed(target, target) if weak or (operator.better and op in (ops.MUL, ops.DIV)) else b
        held = {_converted(typed, target, total, operator, False).holds for typed in (a, b)}
        computes = op in (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.NEG)
        if Fidelity.LOST in held or (computes and operator.better and not (target.floating and total.floating)):
            found.add(Typed(target, Fidelity.LOST))
        elif held == {Fidelity.FAITHFUL}:
            found.add(Typed(target, Fidelity.FAITHFUL))
        elif computes:
            found.add(Typed(target, target if operator.better else Fidelity.LOST))
        else:
            found.add(Typed(target, held.pop() if len(held) == 1 else target))
    return frozenset(found)


@cache
def _reduced(op: Op, operands: Options, small: Scalar | None, total: Scalar, operator: Operator) -> Types:
    found = set()
    for operand in operands:
        widen = dtypes.summed if op is ops.SUM else dtypes.widened if op in (ops.MAX, ops.MIN) else None
        result = (widen(operand) if widen else operand) or dtypes.POINTER
        source = small if small and is_exact(small, operand) else operand
        holds: Scalar | Fidelity = Fidelity.LOST
        if operator.better:
            lanes = dtypes.widened(total) or total
            holds = operand if lanes is total or is_exact(operand, lanes) else holds
        elif operand.floating or total.floating:
            # Integers are summed exactly. In float lanes, large ones that cancel would be rounded first.
            counts = operator is SUM and source in (INT1, dtypes.UINT8) and result.bits >= 32 and not result.floating
            holds = Fidelity.FAITHFUL if operand.floating and total.floating else _SMALL_SUM[False] if counts else holds
        elif operator.bitwise:
            holds = operand
        elif result.bits >= total.bits > 1:
            holds = Fidelity.FAITHFUL
        elif operator is SUM and source.bits <= 8 and result.bits >= 32:
            holds = _SMALL_SUM[source.signed]
        found.add(Typed(result, holds))
    return frozenset(found)


def _small_source(operand: Value) -> Scalar | None:
    """The narrow dtype that a wider operand was made from."""
    operand = origin(operand)
    if operand.op is ops.WHERE and {number(arm) for arm in operand.args[1:]} <= {0, 1}:
        return INT1
    return (_small_source(operand.args[0]) or operand.args[0].dtype.known) if operand.op is ops.CAST else None


def operand_dtype(operand: Value, reduction: Reduce) -> DType:
    return dtype_named_by(reduction.sums_in) if reduction.sums_in else operand.dtype


def exact_totals(update: Update, operands: Options = dtypes.NUMBERS) -> Options:
    """The dtypes that the total can have, if lanes are exact for all of them. Else none.

    The reductions' operands are taken to be among `operands`.
    """
    start = update.slice.carried.args[0].dtype
    casts = [value.dtype for value in update.slice.ordered if value.op is ops.CAST and not value.dtype.known]
    # One other dtype is followed through, as in `tl.sum(x).to(x.dtype)`. Any more are taken to vary freely.
    other = next((dtype for dtype in casts if not dtype.same_as(start) and dtype.token is not None), dtypes.BOOL)
    totals = set()
    compiles = dtypes.INTS if update.operator.bitwise else dtypes.ANY.options
    for total, chosen in product(start.options & compiles, other.options):
        ends = _Replay(update, total, [(start, total), (other, chosen)], operands & compiles).ends()
        if any(typed.holds is Fidelity.LOST for typed in ends):
            return frozenset()
        totals |= {total} if ends else set()
    return frozenset(totals)


class _Replay:
    def __init__(self, update: Update, total: Scalar, fixed: list[tuple[DType, Scalar]], operands: Options) -> None:
        self.slice, self.total, self.operator = update.slice, total, update.operator
        self.fixed, self.operands = fixed, operands
        self.types: dict[Value, Types] = {}

    def ends(self) -> Types:
        for value in self.slice.ordered:
            self.types[value] = frozenset(self._derive(value))
        return frozenset(self._after(self.slice.carried))

    def _options(self, dtype: DType) -> Options:
        chosen = next((scalar for known, scalar in self.fixed if known.same_as(dtype)), None)
        return frozenset({chosen}) if chosen else dtype.options

    def _of(self, value: Value) -> Types:
        if (known := self.types.get(value)) is not None:
            return known
        return frozenset(Typed(scalar, scalar) for scalar in self._options(value.dtype) - {dtypes.POINTER})

    def _after(self, carried: Carried) -> Iterator[Typed]:
        """A loop must keep the dtype, or the kernel does not compile. Only an unrolled one may change it."""
        for typed in self._of(carried.args[1]):
            if typed.dtype is self.total:
                yield typed
            elif carried.loop.unrolled and not ((self.total, typed.dtype) == (FLOAT32, FLOAT64) and self._widens):
                yield Typed(self.total, Fidelity.LOST)

    @property
    def _widens(self) -> bool:
        """Whether lanes would turn to fp64 by themselves, as the total does."""
        return not any(user.op in (ops.CAST, ops.DTYPE) for value in self.slice.values for user in value.users)

    def _derive(self, value: Value) -> Types | Iterator[Typed]:
        op, total, operator = value.op, self.total, self.operator
        inputs = list(self.slice.inputs[value].values())
        if value is self.slice.carried:
            old = Typed(total, total)
            return frozenset(
                {old if operator.better or operator.bitwise else _converted(old, total, total, operator, False)}
            )
        if type(value) is Carried:
            return frozenset(t if t.dtype is total else Typed(total, Fidelity.LOST) for t in self._of(value.args[0]))
        if type(inner := value.args[0]) is Carried and op is ops.RESULT:
            return self._after(inner)
        if type(value) is Reduce:
            if inputs[0] in self.types:  # a reduction of a reduction: its result may wrap or round once more
                return _met(operator.combine, self._of(inputs[0]), self._of(inputs[0]), False, total, operator)
            operands = self._options(operand_dtype(inputs[0], value)) & self.operands
            types = _reduced(op, operands, _small_source(inputs[0]), total, operator)
            return _met(operator.combine, types, self._of(inputs[1]), False, total, operator) if inputs[1:] else types
        if op is ops.CAST:
            named = origin(value.args[1])
            own = named.op is ops.DTYPE and any(arg in self.slice.state for arg in named.args)
            return _cast(
                self._of(inputs[0]), frozenset({total}) if own else self._options(value.dtype), total, operator
            )
        if op is ops.NEG:
            return _met(op, self._of(inputs[0]), self._of(inputs[0]), False, total, operator)
        if op in (ops.PHI, ops.CHOICE) and value not in self.slice.joins:
            return frozenset(typed for arm in inputs if arm.op is not ops.UNDEFINED for typed in self._arm(arm))
        if op in ops.MIRRORED or op is ops.TEST or not inputs:
            return frozenset()
        if len(value.args) > 1 and (op.lanewise or op in SELECTIONS):
            left, right = sorted(value.args[-2:], key=lambda arg: arg.static)
            weak = right.static and op not in (ops.MAXIMUM, ops.MINIMUM)
            return _met(op, self._of(left), self._of(right), weak, total, operator)
        return self._of(inputs[0])

    def _arm(self, value: Value) -> Types:
        known = number(value) if value not in self.types else None
        return self._of(value) if known is None else frozenset(Typed(s, s) for s in dtypes.of_number(known).options)
