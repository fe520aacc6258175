"""Conditions that hold on a path through a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Block
from ascend_reduce_lint.ir.symbolic import Form, form_of
from ascend_reduce_lint.ir.values import Value, is_absent

_MAX_MERGES = 200


@dataclass(frozen=True)
class Fact:
    """Two facts are equal when their conditions are, however those were written."""

    form: Form
    holds: bool
    static: bool
    condition: Value = field(compare=False)

    @property
    def opposite(self) -> Fact:
        return Fact(self.form, not self.holds, self.static, self.condition)

    @property
    def is_mask(self) -> bool:
        """Whether it may hold in some lanes and not in others."""
        return not self.static and self.condition.shape != ()


Facts = frozenset[Fact]


def fact(condition: Value, holds: bool = True) -> Fact:
    while condition.op is ops.NOT:
        condition, holds = condition.args[0], not holds
    return Fact(form_of(condition), holds, condition.static, condition)


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """As the kernel tests them: a later one may only make sense where an earlier one holds."""
    return sorted(facts, key=lambda each: (each.condition.time, each.condition.node.lineno, each.holds))


def facts_of(block: Block, outer: Block | None = None) -> Facts:
    """What holds wherever a block runs, short of what holds in `outer`."""
    return frozenset(fact(each.condition, each.taken) for each in block.up_to(outer) if each.condition)


def _parts(whole: Fact) -> Iterator[Fact]:
    if whole.condition.op is (ops.AND if whole.holds else ops.OR):
        for side in whole.condition.args:
            yield from _parts(fact(side, whole.holds))
    else:
        yield whole


def flags_among(facts: Iterable[Fact]) -> Facts:
    """The compile-time conditions that these imply."""
    return frozenset(part for each in facts for part in _parts(each) if part.static)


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
