"""Conditions that hold on a path through a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.functions import binary
from ascend_reduce_lint.ir.structure import Block, Loop
from ascend_reduce_lint.ir.symbolic import Form, form_of, number
from ascend_reduce_lint.ir.values import ZERO, Value, is_absent

_MAX_MERGES = 200


@dataclass(frozen=True)
class Fact:
    """Two facts are equal when their conditions are, however those were written."""

    form: Form
    holds: bool
    static: bool
    condition: Value = field(compare=False)
    time: int = field(compare=False)  # when the kernel comes to test it

    @property
    def opposite(self) -> Fact:
        return Fact(self.form, not self.holds, self.static, self.condition, self.time)

    @property
    def is_mask(self) -> bool:
        """Whether it may hold in some lanes and not in others."""
        return not self.static and self.condition.shape != ()


Facts = frozenset[Fact]


def is_truth(value: Value) -> bool:
    """Whether `not` negates it. On a tensor of numbers Triton's `not` works bit by bit."""
    return value.static or value.dtype.known is dtypes.INT1


def fact(condition: Value, holds: bool = True, time: int | None = None) -> Fact:
    while condition.op is ops.NOT and is_truth(condition.args[0]):
        condition, holds = condition.args[0], not holds
    return Fact(form_of(condition), holds, condition.static, condition, condition.time if time is None else time)


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """As the kernel tests them: a later one may only make sense where an earlier one holds."""
    return sorted(facts, key=lambda each: (each.time, each.condition.time, each.condition.node.lineno, each.holds))


def facts_of(block: Block, outer: Block | None = None) -> Facts:
    """What holds wherever a block runs, short of what holds in `outer`."""
    return frozenset(fact(each.condition, each.taken, each.start) for each in block.up_to(outer) if each.condition)


def _parts(whole: Fact) -> Iterator[Fact]:
    if whole.condition.op is (ops.AND if whole.holds else ops.OR):
        for side in whole.condition.args:
            yield from _parts(fact(side, whole.holds, whole.time))
    else:
        yield whole


def flags_among(facts: Iterable[Fact]) -> Facts:
    """The compile-time conditions that these imply."""
    return frozenset(part for each in facts for part in _parts(each) if part.static)


def runs(loop: Loop, ascends: bool = False) -> Fact | None:
    """That a loop runs at all, where it has a range."""
    if loop.bounds is None:
        return None
    start, stop, step = loop.bounds
    if ascends or number(step):
        return fact(binary(ops.GT if ascends or number(step) > 0 else ops.LT, stop, start), time=loop.start)
    span = stop if number(start) == 0 else binary(ops.SUB, stop, start)
    return fact(binary(ops.GT, binary(ops.MUL, span, step), ZERO), time=loop.start) if step.static else None


def compiled_under(block: Block) -> Facts:
    """The flags around a block. An unrolled loop that does not run is not compiled either."""
    loops = block.loop.nest() if block.loop else ()
    entries = (entry for loop in loops if loop.unrolled and (entry := runs(loop)))
    return flags_among(facts_of(block)) | {entry for entry in entries if number(entry.condition) is None}


def flags_needed_by(value: Value) -> Facts:
    """The conditions under which a name exists and is not None, where it does not always."""
    needed = []
    for _ in range(_MAX_MERGES):
        if value.op in (ops.CARRIED, ops.RESULT, ops.BIND):
            value = value.args[0]
        elif value.op in (ops.PHI, ops.CHOICE):
            condition, then, otherwise = value.args
            if is_absent(then) or is_absent(otherwise):
                needed.append(fact(condition, is_absent(otherwise)))
            deeper = then.op is ops.PHI and otherwise.op is not ops.PHI
            value = then if is_absent(otherwise) or (deeper and not is_absent(then)) else otherwise
        else:
            break
    return frozenset(part for each in needed for part in _parts(each))
