"""Loop-carried variables that a loop only updates, and never otherwise reads."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ascend_reduce_lint.ir import shapes
from ascend_reduce_lint.ir.operators import BY_COMBINE, MAX, MIN, PRODUCT, SUM, Operator
from ascend_reduce_lint.ir.values import Loop, Value, origin, readers

MIRRORED = {">": "<", "<": ">", ">=": "<=", "<=": ">="}
_PASSES_ON = frozenset({*BY_COMBINE, *MIRRORED, "-", "fma", "where", "choice", "cast", "expand", "reduce", "bind"})


class Step(NamedTuple):
    """One thing done to the accumulator."""

    operator: Operator
    value: Value
    inverse: bool = False
    form: str = "plain"
    # plain     total + value, tl.maximum(total, value)
    # nan       tl.maximum(..., propagate_nan=ALL)
    # strict    tl.where(value > total, value, total), or an `if` that does the same
    # forgets   tl.where(total > value, total, value): a NaN value replaces the total
    # gated     tl.where(condition, total + value, total)
    # folded    tl.max(tl.maximum(value, total)); `fold` is that reduction
    fold: Value | None = None
    extra_reader: Value | None = None  # the comparison, which reads the value a second time
    cast: Value | None = None  # a cast of the comparison's winner


class Update(NamedTuple):
    """An assignment that makes a new version of the accumulator."""

    bind: Value
    steps: list[Step]
    statement: ast.stmt  # the assignment, or the `if` that holds only it
    casts: list[Value]  # casts of the new total


class Accumulator(NamedTuple):
    name: str
    loop: Loop
    state: set[Value]  # every value that depends on it inside the loop
    updates: list[Update]
    comparisons: list[Value]  # assignments such as `better = value > total`
    tangled: bool  # an update is assigned in one block and takes effect in another

    @property
    def start(self) -> Value:
        return self.loop.carried[self.name].args[0]

    @property
    def steps(self) -> list[Step]:
        return [step for update in self.updates for step in update.steps]


class _Read(Exception):
    """The loop needs the accumulator's value for something besides updating it."""


def accumulator_of(loop: Loop, name: str) -> Accumulator | None:
    try:
        return _Parser(loop, name).parse()
    except _Read:
        return None


class _Parser:
    def __init__(self, loop: Loop, name: str) -> None:
        self.loop = loop
        self.name = name
        self.state = self._dependents()
        self.matched: set[Value] = set()
        self.casts: list[Value] = []

    def _dependents(self) -> set[Value]:
        state, pending = set(), [self.loop.carried[self.name]]
        while pending:
            value = pending.pop()
            if value in state or not self.loop.holds(value):
                continue
            state.add(value)
            if value.op == "effect" and isinstance(value.node, ast.If):
                continue
            own = value.op in ("phi", "carried", "result") and value.detail == self.name
            users = readers(value)
            if not (own or value.op in _PASSES_ON) or value.inlined or not users:
                raise _Read
            pending += users
        return state

    def parse(self) -> Accumulator:
        carried = self.loop.carried[self.name]
        ordered = sorted(self.state, key=lambda value: value.time)
        updates, comparisons, tangled = [], [], False
        for value in ordered:
            if value.op == "bind":
                if origin(value).op in MIRRORED:
                    comparisons.append(value)
                    continue
                self.casts = []
                updates.append(Update(value, self._steps(value.args[0]), value.statement, self.casts))
                tangled |= value.detail != self.name and any(u.block is not value.block for u in readers(value))
            elif value.op == "phi" and value.args[2] in self.state:
                updates.append(self._guarded_assignment(value))
            elif value.op in ("phi", "carried"):
                inputs = value.args[1:] if value is carried else value.args[:2]
                if not all(arg in self.state for arg in inputs):
                    raise _Read  # overwritten on some path
        if any(v.op in (*MIRRORED, "effect") and v not in self.matched for v in ordered):
            raise _Read
        return Accumulator(self.name, self.loop, self.state, updates, comparisons, tangled)

    def _is_version(self, value: Value) -> bool:
        return (
            value in self.state
            and value.op in ("bind", "phi", "carried", "result")
            and origin(value).op not in MIRRORED
        )

    def _steps(self, value: Value) -> list[Step]:
        """What one expression does to the accumulator, from the inside out."""
        if self._is_version(value):
            return []
        op, args = value.op, value.args
        inside = [arg in self.state for arg in args]
        if op in ("where", "choice"):
            return self._selection(*(args if op == "where" else (args[2], *args[:2])))
        if op == "cast" and inside[0]:
            self.casts.append(value)
            return self._steps(args[0])
        if op == "reduce":
            return [self._folded(value)]
        if op == "fma" and inside.count(True) == 1 and not inside[2]:
            total, factor = args[:2] if inside[0] else args[1::-1]
            return [*self._steps(total), Step(PRODUCT, factor), Step(SUM, args[2])]
        if op == "-" and inside == [True, False]:
            return [*self._steps(args[0]), Step(SUM, args[1], inverse=True)]
        if op in BY_COMBINE and inside.count(True) == 1:
            total, other = args if inside[0] else args[::-1]
            return [*self._steps(total), Step(BY_COMBINE[op], other, form="nan" if value.detail else "plain")]
        raise _Read

    def _compared(self, condition: Value, total: Value, value: Value, takes_value: bool) -> Step:
        """`value` replaces `total` when the condition is `takes_value`."""
        comparison = origin(condition)
        if comparison.op not in MIRRORED or not self._is_version(total) or total not in comparison.args:
            raise _Read
        total_first = comparison.args[0] is total
        compared = comparison.args[total_first]
        cast = value if value.op == "cast" and value.args[0] is compared else None
        if compared in self.state or (value is not compared and not cast):
            raise _Read
        self.matched.add(comparison)
        value_is_greater = (MIRRORED[comparison.op] if total_first else comparison.op).startswith(">")
        operator = MAX if value_is_greater == takes_value else MIN
        return Step(operator, compared, False, "strict" if takes_value else "forgets", None, comparison, cast)

    def _selection(self, condition: Value, then: Value, otherwise: Value) -> list[Step]:
        if condition in self.state:
            takes_value = otherwise in self.state
            total, value = (otherwise, then) if takes_value else (then, otherwise)
            return [self._compared(condition, total, value, takes_value)]
        if then not in self.state or otherwise not in self.state or condition.shape != ():
            raise _Read
        return [step._replace(form="gated") for step in self._steps(then) + self._steps(otherwise)]

    def _guarded_assignment(self, phi: Value) -> Update:
        """`if value > total: total = value`"""
        assignment, total, condition = phi.args
        branch = phi.node
        if assignment.op != "bind" or branch.orelse or branch.body != [assignment.statement]:
            raise _Read
        if not isinstance(assignment.statement, ast.Assign) or assignment.statement.targets != [assignment.node]:
            raise _Read
        self.matched.update(user for user in condition.users if user.node is branch)
        return Update(phi, [self._compared(condition, total, assignment.args[0], True)], branch, [])

    def _folded(self, reduction: Value) -> Step:
        """`tl.max(tl.maximum(x, total))`"""
        combined, detail = reduction.args[0], reduction.detail
        operator = detail.operator
        inside = [arg in self.state for arg in combined.args]
        if operator not in (MAX, MIN) or combined.op != operator.combines[0] or inside.count(True) != 1:
            raise _Read
        total, operand = combined.args if inside[0] else combined.args[::-1]
        version = total.args[0] if total.op == "expand" else total
        # The total must reach each result from its own position, and from no other.
        aligned = total.shape == () or shapes.equal(total.shape, shapes.reduce(operand.shape, detail.axis, True))
        if not self._is_version(version) or not aligned or not shapes.equal(version.shape, reduction.shape):
            raise _Read
        if detail.indexed or detail.propagates_nan or combined.detail:
            raise _Read
        return Step(operator, operand, form="folded", fold=reduction)


def lanes_reduced_by(reduction: Value) -> Accumulator | None:
    """The lane accumulator that a reduction finishes: one that its loop updates with the same operator."""
    value = origin(reduction.args[0])
    while value.op == "cast" or (value.op in ("*", "/") and value.args[1].shape == ()):
        value = origin(value.args[0])
    carried = value.args[0] if value.op == "result" else value
    if value.op != "result" or carried.op != "carried" or value.inlined or not carried.block.loop:
        return None
    accumulator = accumulator_of(carried.block.loop, carried.detail)
    steps = accumulator.steps if accumulator else []
    return accumulator if steps and all(step.operator is reduction.detail.operator for step in steps) else None
