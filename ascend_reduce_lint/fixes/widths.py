"""The dtype of an accumulator's lanes: never narrower than the total, and floats at least fp32."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from ascend_reduce_lint.analysis.accumulators import Accumulator
from ascend_reduce_lint.analysis.terms import Term
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import dtypes
from ascend_reduce_lint.ir.dtypes import DType, bits, identical, is_float, is_int
from ascend_reduce_lint.ir.operators import AND, Operator
from ascend_reduce_lint.ir.values import Loop, Value, origin


class Width(NamedTuple):
    total: DType
    lanes: DType  # not a name where it depends on the total's at compile time
    code: str
    definition: str | None = None  # the statement that `code` needs before the loop
    cast_back: str | None = None

    @property
    def bits(self) -> int:
        return bits(self.lanes) or 32


def width_of(name: str, start: Value, total: DType, widen: bool, loop: Loop, speller: Speller) -> Width:
    if bits(total):
        lanes = dtypes.widened(total) if widen else total
        spelled = origin(start)
        if lanes == total == spelled.dtype and spelled.op == "full" and speller.can_spell(spelled.args[1], loop):
            return Width(total, lanes, speller.text(spelled.args[1], loop))
        return Width(total, lanes, speller.tl(str(lanes)), None, None if lanes == total else speller.tl(str(total)))
    if start.op == "param":  # a launch may pass a plain number, which has no dtype
        raise Refused(Refusal.DTYPE)
    own = f"{name}.dtype"
    if not widen:
        return Width(total, total, own)
    # `|`, because triton-ascend 3.2.0 has no `or` for these.
    definition = f"{speller.tl('float32')} if {own}.is_fp16() | {own}.is_bf16() else {own}"
    return Width(total, "float" if is_float(total) else "int" if is_int(total) else None, "", definition, own)


def define(width: Width, name: str, speller: Speller) -> tuple[Width, list[str]]:
    """Give a computed dtype its name."""
    if not width.definition:
        return width, []
    variable = speller.fresh(f"{name}_dtype")
    return width._replace(code=variable), [f"{variable} = {width.definition}"]


def starting_lanes(operator: Operator, shape: str, width: Width, speller: Speller) -> str:
    """Code for lanes that hold the operator's identity."""
    if operator.identity == 0 or operator is AND:
        return f"{'~' if operator is AND else ''}{speller.tl('zeros')}({shape}, dtype={width.code})"
    if not operator.better:
        fill = "1.0" if is_float(width.lanes) else "1"
    elif is_float(width.lanes):
        fill = speller.infinity(operator.identity)
    else:
        fill = f"{width.code}.get_int_{'min' if operator.identity < 0 else 'max'}_value()"
        if not is_int(width.lanes):
            fill = f"{speller.infinity(operator.identity)} if {width.code}.is_floating() else {fill}"
            arguments = speller.indented(f"{shape},\n{fill},\ndtype={width.code},")
            return f"{speller.tl('full')}(\n{arguments}\n)"
    return f"{speller.tl('full')}({shape}, {fill}, dtype={width.code})"


def total_dtype(accumulator: Accumulator, terms: list[Term]) -> DType:
    """The total's dtype after the loop. A loop keeps it, unless it is unrolled."""
    total: DType = accumulator.start.dtype
    for term in terms:
        last = term.path[-1]
        added = total if last.op == "cast" and _is_own_dtype(last.args[1], accumulator.state) else last.dtype
        promoted = dtypes.promote(total, added)
        inside = last.block.loop
        rolled = inside and any(not loop.unrolled for loop in inside.nest() if loop.start >= accumulator.loop.start)
        if rolled and not (is_int(total) and is_float(added)):
            continue
        if bits(promoted):
            total = promoted
        elif is_int(total) and is_float(added) and bits(total):
            total = "float32"
        elif not (total in ("float32", "float64") or identical(total, added) or (promoted == "int" and bits(total))):
            raise Refused(Refusal.DTYPE)
    return total


def _is_own_dtype(dtype: Value, state: Set[Value]) -> bool:
    dtype = origin(dtype)
    return dtype.op == "dtype" and bool(dtype.args) and dtype.args[0] in state


def check_casts(term: Term, casts: list[Value], operator: Operator, total: DType, state: Set[Value]) -> bool:
    """Whether the term is cast on its way. Refuses a cast that lanes cannot stand in for."""
    found = False
    for value in (*term.path, *casts):
        if value.op == "cast":
            own = _is_own_dtype(value.args[1], state)
            source, target = value.args[0].dtype, total if own else value.dtype
            if value in state:  # the cast of the new total must only restore its dtype
                source = term.path[-1].dtype
                if not (own or identical(target, total)):
                    raise Refused(Refusal.CAST)
        elif value.op == "reduce" and value.detail.dtype:
            source, target, own = value.args[0].dtype, value.dtype, False
        else:
            continue
        if operator.bitwise and not is_int(source):
            source = "int"
        if not (
            identical(source, target) or _harmless(source, target, total, own or identical(target, total), operator)
        ):
            raise Refused(Refusal.CAST)
        found = True
    return found


def _harmless(source: DType, target: DType, total: DType, to_total: bool, operator: Operator) -> bool:
    source_bits, target_bits = bits(source), bits(target)
    if is_float(target):
        # Rounding to the total's own precision is rounding that the sum has anyway.
        loses_nothing = target_bits and target_bits >= min(max(source_bits or 64, 32), bits(total) or 64)
        return to_total or bool(loses_nothing and is_float(total))
    if not is_int(source):  # it may be a float that the cast cuts
        return False
    if source_bits and target_bits and source_bits < target_bits and "uint" not in str(target):
        return True
    if operator.better:
        return target == "int64" and source != "uint64"
    # Integers wrap alike whether they are narrowed early or late.
    return to_total or (target_bits or 0) >= ((bits(total) or 64) if is_int(total) else 32)
