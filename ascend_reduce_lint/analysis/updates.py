"""The normal form of a loop-carried variable: on every path through the body, `new = old (op) contributions`.

It comes from values alone. `slices.py` finds the values that take part. Here they are walked from the end of the body
back to its top, and each learns the paths on which it reaches the new total. The old total must do so exactly once,
whatever the conditions are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ascend_reduce_lint.analysis.facts import Facts, fact
from ascend_reduce_lint.analysis.slices import NotAnAccumulator, Slice
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import BY_COMBINE, OPPOSITE, SUM, Operator
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.values import SELECTIONS, Alias, Carried, Extremum, Reduce, Value, is_absent, origin

_MAX_PATHS = 32
_MAX_FINISHING_STEPS = 4


class Step(NamedTuple):
    """What `value` does to its argument `inner`, and can as well do once, after the loop."""

    value: Value
    inner: Value

    @property
    def scale(self) -> Value | None:
        return self.value.args[self.value.args[0] is self.inner] if self.value.op in (ops.MUL, ops.DIV) else None


class Path(NamedTuple):
    """One way in which a value reaches the new total."""

    operator: Operator  # a negation turns a maximum into a minimum
    facts: Facts = frozenset()
    steps: tuple[Step, ...] = ()  # from the value outwards
    subtracts: bool = False
    join: Value | None = None  # where it meets the old total


class Term(NamedTuple):
    """One contribution."""

    value: Value  # a reduction's operand if it is `deferred`, else what is added, or the factor
    path: Path
    join: Value
    deferred: bool = False  # then the first step is that reduction
    rescales: bool = False  # it multiplies a sum so far

    @property
    def reductions(self) -> list[Reduce]:
        return [step.value for step in self.path.steps if type(step.value) is Reduce]


class Update(NamedTuple):
    slice: Slice
    terms: list[Term]  # in the order in which they join

    @property
    def operator(self) -> Operator:
        return self.slice.operator


def update_of(
    carried: Carried,
    wanted: Callable[[Value], bool] = lambda reduction: False,
    invariant: Callable[[Value], bool] = lambda scale: False,
) -> Update | None:
    """None unless the loop only updates the variable. It is split down to the reductions that are `wanted`."""
    try:
        members = Slice(carried, wanted, invariant)
        return Update(members, sorted(_Walk(members).terms(), key=lambda term: (term.join.time, term.value.time)))
    except NotAnAccumulator:
        return None


class _Walk:
    def __init__(self, members: Slice) -> None:
        self.slice = members
        self.paths: dict[Value, list[Path]] = {members.carried.args[1]: [Path(members.operator)]}
        self.exits: dict[Value, list[Path]] = {members.carried: [Path(members.operator)]}

    def terms(self) -> Iterator[Term]:
        for value in reversed(self.slice.ordered):
            paths = _merged(self.paths.pop(value, []))
            if type(value) is Carried:
                self._top_of_loop(value, paths)
            elif value.op is ops.RESULT:
                self.exits[value.args[0]] = paths
                self.paths.setdefault(value.args[0].args[1], []).extend(paths)
            else:
                for path in paths:
                    yield from self._pass_on(value, path)
        for value, paths in self.paths.items():
            yield from (Term(value, path, path.join) for path in _merged(paths) if path.join)
            if not all(path.join for path in paths):
                raise NotAnAccumulator  # overwritten on some path

    def _top_of_loop(self, carried: Carried, paths: list[Path]) -> None:
        exits = self.exits.get(carried, [])
        if len(paths) != len(exits) or set(paths) != set(exits):
            raise NotAnAccumulator
        if carried is not self.slice.carried:
            self.paths.setdefault(carried.args[0], []).extend(exits)

    def _pass_on(self, value: Value, path: Path) -> Iterator[Term]:
        members = self.slice
        in_state, inputs = value in members.state, members.inputs[value]
        if not in_state and not path.join:
            raise NotAnAccumulator
        if in_state and (factor := members.factors.get(value)):
            yield Term(factor, path, value, rescales=True)
        own = value.operator if type(value) is Reduce else BY_COMBINE[value.op] if type(value) is Extremum else None
        if own and own is not path.operator:
            if type(value) is Extremum or inputs[0] in members.values or not path.join:
                raise NotAnAccumulator
            yield Term(value, path, path.join)
            return
        for position, inner in inputs.items():
            onward = self._through(value, position, inner, path)
            if onward is None:
                continue
            if in_state and inner not in members.state and value in members.joins:
                onward = onward._replace(join=value)
            if type(value) is Reduce and inner not in members.values and onward.join:
                yield Term(inner, onward, onward.join, deferred=True)
            else:
                self.paths.setdefault(inner, []).append(onward)

    def _through(self, value: Value, position: int, inner: Value, path: Path) -> Path | None:
        """The path of an argument, or None where its conditions contradict each other."""
        op, members = value.op, self.slice
        if op in SELECTIONS and value not in members.joins:
            holds = fact(value.args[0], position == 1, _tested_at(value))
            if holds.opposite in path.facts or (is_absent(inner) and path.join):
                return None
            return path._replace(facts=path.facts | {holds})
        if inner in members.state or (value in members.state and type(value) is not Reduce and op is not ops.SUB):
            return path
        if (op is ops.SUB and position == 1) or (op is ops.NEG and members.operator is SUM):
            return path._replace(subtracts=not path.subtracts)
        step = Step(value, inner)
        scales = op in (ops.MUL, ops.DIV) and op is not members.operator.combine
        if scales or op is ops.NEG or op in ops.REARRANGEMENTS or type(value) in (Reduce, Alias):
            flips = path.operator.better and (op is ops.NEG or (step.scale and number(step.scale) < 0))
            operator = OPPOSITE[path.operator] if flips else path.operator
            return path._replace(operator=operator, steps=(step, *path.steps))
        return path


def _tested_at(selection: Value) -> int:
    """The time of its `if`, which comes before that of any `if` inside it."""
    arms = (arm.block.start for arm in selection.args[1:] if arm.block.condition is selection.args[0])
    return min(arms, default=selection.time)


def _merged(paths: list[Path]) -> list[Path]:
    """Two paths that differ only in whether one condition holds are one path without it."""
    if len(paths) > _MAX_PATHS:
        raise NotAnAccumulator
    pending, settled = list(paths), list[Path]()
    while pending:
        path = pending.pop()
        twins = ((each, path._replace(facts=path.facts ^ {each, each.opposite})) for each in path.facts)
        if found := next(((each, twin) for each, twin in twins if twin in settled), None):
            settled.remove(found[1])
            pending.append(path._replace(facts=path.facts - {found[0]}))
        else:
            settled.append(path)
    return settled[::-1]


def lanes_reduced_by(reduction: Reduce) -> Update | None:
    """The lane accumulator that a reduction finishes: one that its loop updates with the same operator."""
    value = origin(reduction.args[0])
    for _ in range(_MAX_FINISHING_STEPS):
        if value.op is ops.CAST or (value.op in (ops.MUL, ops.DIV) and value.args[1].shape == ()):
            value = origin(value.args[0])
    carried = value.args[0] if value.op is ops.RESULT else None
    update = update_of(carried) if type(carried) is Carried else None
    return update if update and not update.slice.factors and update.operator is reduction.operator else None
