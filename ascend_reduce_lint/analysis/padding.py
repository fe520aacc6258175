"""Whether the lanes that a load's mask cuts off change a reduction."""

from __future__ import annotations

import ast
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ascend_reduce_lint.analysis.edges import (
    Across,
    Axis,
    Places,
    atoms,
    conjuncts,
    direction,
    follows,
    inner_axis,
    substituted,
    varies,
)
from ascend_reduce_lint.analysis.facts import Fact, Facts, fact, facts_of
from ascend_reduce_lint.analysis.launchers import launches_of, reads_no_negatives
from ascend_reduce_lint.analysis.masked import PASSING, Held, Lane, Path, Scenario, operands
from ascend_reduce_lint.analysis.signs import never_negative
from ascend_reduce_lint.analysis.uses import counts_something, floors_of, is_corrected, is_shift, is_visible
from ascend_reduce_lint.analysis.whole_blocks import WholeBlocks
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.operators import AND, MAX, SUM, Operator
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, constant, fill_of, form_of, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Carried, Param, Reduce, Transfer, Value, origin

_MAX_EDGES = 8
_MAX_TRIALS = 12
_NEGLIGIBLE = 1e-9
# Live data to hold against the padding. A sentinel such as -1 or 1e9 lies beyond them: its author knows the data.
_SIGNED, _UNSIGNED = (-0.9, 1.5, 0.4, -0.3), (0, 1.5, 1)
_ROUNDS = 6
# How flags are named. A flag's value comes from the host, where we can seldom follow it.
_MODE = re.compile("HAS_|IS_|USE_")
_TAIL = re.compile("EVEN|ODD|DIV|MASK|PAD|ALIGN|TAIL|BOUND|FULL|WHOLE|EXACT|MULTI|REM|RAGGED|PART|LAST|POW|EDGE|VAR")


class Edge(NamedTuple):
    """The end of a row, as some load's mask has it."""

    bound: Form  # below zero in the live lanes
    stated_by: Value  # a comparison or a block pointer
    load: Transfer
    axis: int  # of the load


class Leak(NamedTuple):
    reduction: Value
    operator: Operator
    axis: int
    edge: Edge
    lane: Lane
    path: list[Value]  # from what made the padding to the reduction's operand
    assumed: Facts


class PastEdge(Scenario):
    """A lane beyond one edge and within all others, in the first trip of each loop."""

    def __init__(self, padding: Padding, edge: Edge, assumed: Facts, others: Mapping[Value, float] = {}) -> None:
        super().__init__(assumed, padding.samples)
        self.padding, self.places, self.edge, self.others = padding, padding.places, edge, others

    def beyond(self, bound: Form) -> bool | None:
        return follows(bound, self.edge.bound)

    def derive(self, value: Value, axis: Axis) -> Held:
        op, args = value.op, value.args
        if axis is None or not varies(value, axis):
            return self._uniform(value)
        if op in PASSING:
            return self.of(args[0], inner_axis(value, axis))
        if type(value) is Transfer:
            return self.loaded(value, axis) if op is ops.LOAD and self._is_cut(value, axis) else None
        if op is ops.WHERE:
            return self._where(value, axis)
        if op in (ops.PHI, ops.CHOICE):
            return self.branch(value, axis)
        if op in (ops.CARRIED, ops.RESULT):
            return self.of(args[0], axis) if op is ops.CARRIED else self._after_loop(args[0], axis)
        if op is ops.PERMUTE or op is ops.DOT or type(value) is Reduce:
            return self._across(value, axis)
        if (bound := self.places.bound(value, axis)) is not None:
            return None if (holds := self.beyond(bound)) is None else Lane(holds)
        if (inputs := operands(value)) is None:
            return None
        lanes = [self.of(each, axis) for each in inputs]
        lane = self.computed(value, lanes)
        if lane and op in ops.COMPARISONS and not lane.number and self.may_hold(value, lanes):
            return lane._replace(number=True)
        # `(1 - mask) * LOW` is a sentinel that we cannot see.
        guessed = lane and not (lane.exact or lane.path) and (op in (ops.MUL, ops.DIV) or op in ops.COMPARISONS)
        return None if guessed else lane

    def loaded(self, load: Transfer, axis: int) -> Held:
        return Lane(self.others[load], True, Path(load, None)) if load in self.others else self.padding_of(load, axis)

    def _is_cut(self, load: Transfer, axis: int) -> bool:
        if any(follows(bound, self.edge.bound) is False for bound, _ in self.places.bounds_of(load, axis)):
            return True
        return bool(load.mask and (mask := self.of(load.mask, axis)) and mask.exact and not mask.number)

    def _uniform(self, value: Value) -> Held:
        if value.op in (ops.PHI, ops.CHOICE) and value.args[0].static and value.dtype.known is dtypes.INT1:
            return self.branch(value, None)
        if value.dtype.known is dtypes.INT1 or value.op in ops.COMPARISONS or value.static:
            if fact(value) in self.assumed or fact(value, False) in self.assumed:
                return Lane(fact(value) in self.assumed)
            if all((form_of(part), holds) in self.padding.masks for part, _, holds in conjuncts(value, None)):
                return Lane(True)
            if not value.static or value.op in ops.COMPARISONS:
                return None
        if value.op in PASSING or value.op in (ops.CAST, ops.NEG):
            lane = self.of(value.args[0], None)
            return lane and lane._replace(number=-lane.number if value.op is ops.NEG else lane.number)
        return self.sample(value)

    def select(self, value: Value, axis: Axis) -> Held:
        condition = self.of(value.args[0], axis)
        if condition and not condition.exact and not condition.path:  # a flag, or a run-time scalar
            self._known[value.args[0], axis] = None
        return super().select(value, axis)

    def branch(self, value: Value, axis: Axis) -> Held:
        """A run-time branch goes the way on which the masked load stands."""
        if (lane := super().branch(value, axis)) or value.args[0].static:
            return lane
        for taken, arm in zip((True, False), value.args[1:], strict=True):
            lane = self.of(arm, axis)
            if lane and lane.path and fact(value.args[0], taken) in facts_of(list(lane.path.values())[-1].block):
                return lane
        return None

    def _where(self, value: Value, axis: int) -> Held:
        lane = self.select(value, axis)
        if lane is None or lane.path:
            return lane
        # A number that replaces the padding is padding. A variable was chosen with the data in mind.
        return lane._replace(path=Path(value, None)) if lane.exact else None

    def _after_loop(self, last: Value, axis: int) -> Held:
        if type(last) is not Carried:
            return self.of(last, axis)
        start, end = (self.of(arg, axis) for arg in last.args)
        untouched = start and end and start.number == end.number and last.loop.holds(self.edge.stated_by)
        return start if untouched else end

    def _across(self, value: Value, axis: int) -> Held:
        """An operation that moves or folds the other axes."""
        operand, rank = value.args[0], len(shapes.exact(value.args[0].shape) or ())
        if value.op is ops.PERMUTE:
            dims = (shapes.elements(value.args[1]) or value.args[1:]) if value.args[1:] else ()
            inner = shapes.axis_of(dims[axis], rank) if len(dims) == rank > 0 else -1 - axis if rank == 2 else None
            return None if inner is None else self.of(operand, inner - rank)
        if type(value) is Reduce:
            folded = shapes.reduced_axes(value)
            if not folded or len(folded) > 1 or value.indexed or not value.operator:
                return None
            lane = self.of(operand, axis if value.keep_dims or folded[0] - rank < axis else axis - 1)
            return lane if value.operator.better else self._summed(value, lane)
        product = self._summed(value, self.of(value.args[axis == -1], axis)) if axis >= -2 else None
        starts = [self.of(arg, axis) for arg in value.args[2:] if arg.shape != () and not arg.static]
        if not starts or not product:
            return product
        start = starts[0]
        return start and Lane(product.number + start.number, product.exact and start.exact, product.path or start.path)

    def _summed(self, value: Value, lane: Held) -> Held:
        if not lane or lane.number == 0 or not math.isfinite(lane.number):
            return lane
        return lane._replace(number=lane.number * self.sample(value).number, exact=False) if lane.path else None

    def may_hold(self, comparison: Value, lanes: list[Held]) -> bool:
        """Whether a padding of 0 meets a comparison for some other value than our sample."""
        for own, other in ((0, 1), (1, 0)):
            lane, limit, data = lanes[own], lanes[other], comparison.args[own]
            if lane and lane.exact and lane.number == 0 and lane.path and limit and not limit.exact:
                signed = data.dtype.is_float or any(map(_pads_with_float, lane.path.values()))
                free = origin(comparison.args[other])
                may_be_negative = type(free) is Param or (free.op.lanewise and not never_negative(free))
                return comparison.op is ops.EQ or (signed and may_be_negative and not never_negative(data))
        return False


class WithinEdge(PastEdge):
    """The same lane, if the row were longer and held some data."""

    def __init__(self, past: PastEdge, data: tuple[float, ...], round_: int) -> None:
        super().__init__(past.padding, past.edge, past.assumed)
        self.data, self.round = data, round_

    def beyond(self, bound: Form) -> bool | None:
        return None if (holds := super().beyond(bound)) is None else not holds

    def loaded(self, load: Transfer, axis: int) -> Held:
        data = _UNSIGNED if load.dtype.is_int else self.data
        turn = self.round if self.round < 2 else zlib.crc32(f"{self.round} {load.time}".encode())
        return Lane(data[turn % len(data)], False, Path(load, None))

    def may_hold(self, comparison: Value, lanes: list[Held]) -> bool:
        return False


def _pads_with_float(value: Value) -> bool:
    return type(value) is Transfer and value.data is not None and value.data.dtype.is_float


def _pads_with_infinity(load: Transfer) -> bool:
    return load.data is not None and math.isinf(fill_of(load.data) or 0)


class Padding:
    """The leaks of one kernel."""

    def __init__(self, trace: Trace, program: Program, assumed: Mapping[str, int]) -> None:
        self.trace, self.program, self.places = trace, program, Places()
        self.blocks = WholeBlocks(trace, program, assumed, self.places)
        self.samples: dict[object, float] = {}
        self._scenarios: dict[tuple[Form, Facts], PastEdge] = {}
        self._loads: dict[Form, list[Transfer]] = {}
        self._handling: dict[Form, Facts] = {}

    @cached_property
    def _transfers(self) -> list[Transfer]:
        return [value for value in self.trace.values if type(value) is Transfer]

    @cached_property
    def masks(self) -> set[tuple[Form, bool]]:
        """The conditions that hold wherever the kernel loads or stores."""
        masks = (each.mask for each in self._transfers if each.mask)
        return {(form_of(part), holds) for mask in masks for part, _, holds in conjuncts(mask, None)}

    @cached_property
    def _edges(self) -> dict[Form, dict[Form, Edge]]:
        """By the length of the axis that they cut."""
        found: dict[Form, dict[Form, Edge]] = {}
        for load in (each for each in self._transfers if each.op is ops.LOAD and (each.mask or len(each.args) > 1)):
            for axis, length in enumerate(shape := shapes.exact(load.shape) or (), -len(shape)):
                for bound, value in self.places.bounds_of(load, axis) if varies(load, axis) else ():
                    if direction(bound) and not any(type(part) is Across for part in atoms(bound)):
                        self._loads.setdefault(bound, []).append(load)
                        edges = found.setdefault(form_of(length), {})
                        if len(edges) < _MAX_EDGES * 4:
                            edges.setdefault(bound, Edge(bound, value, load, axis))
        return found

    @cached_property
    def _folds(self) -> list[tuple[Value, Operator, list[int]]]:
        found: list[tuple[Value, Operator, list[int]]] = []
        for value in self.trace.values:
            if type(value) is Reduce and value.operator and (axes := shapes.reduced_axes(value)):
                found.append((value, value.operator, [axis - len(value.args[0].shape or ()) for axis in axes]))
            elif value.op is ops.SOFTMAX and len(shapes.exact(value.shape) or ()) == 1:
                found.append((value, MAX, [-1]))
        return found

    @cached_property
    def leaks(self) -> list[Leak]:
        found = (next(self._leaks_into(*fold), None) for fold in self._folds)
        return [leak for leak in found if leak]

    def _leaks_into(self, reduction: Value, operator: Operator, axes: list[int]) -> Iterator[Leak]:
        operand = reduction.args[0]
        for axis in axes:
            length = (operand.shape or ())[axis]
            edges = [edge for edge in self._edges.get(form_of(length), {}).values() if edge.load.time < reduction.time]
            for edge in edges[-_MAX_EDGES:]:
                for scenario in self._scenarios_for(reduction, axis, edge):
                    lane = scenario.of(operand, axis)
                    if lane and lane.path and _harms(scenario, reduction, operator, axis) and is_visible(reduction):
                        path = list(dict.fromkeys(lane.path.values()))[::-1]
                        assumed = scenario.assumed | {each for value in path for each in facts_of(value.block)}
                        consistent = not any(each.opposite in assumed for each in assumed)
                        # A lane that any earlier block has filled is no longer empty.
                        trips = [part for part in atoms(edge.bound) if type(part) is Loop and lane.emptied]
                        bound = substituted(edge.bound, dict.fromkeys(trips, constant(0)))
                        if consistent and self.blocks.may_cut(bound, length, assumed):
                            yield Leak(reduction, operator, axis, edge, lane, path, scenario.assumed)

    def _scenarios_for(self, reduction: Value, axis: int, edge: Edge) -> Iterator[PastEdge]:
        """One for each setting of the flags that decide the lane."""
        pending = [facts_of(reduction.block) | self._handled_under(edge)]
        for assumed in pending:  # it grows
            if (edge.bound, assumed) not in self._scenarios:
                self._scenarios[edge.bound, assumed] = PastEdge(self, edge, assumed)
            scenario = self._scenarios[edge.bound, assumed]
            lane, flag = scenario.of(reduction.args[0], axis), scenario.open_flags.get((reduction.args[0], axis))
            if lane:
                yield scenario
            # A factor of zero cancels whatever the flag chooses, except an infinity.
            if (
                flag
                and len(pending) < _MAX_TRIALS
                and (not lane or any(map(_pads_with_infinity, self._loads[edge.bound])))
            ):
                pending += [assumed | {flag}, assumed | {flag.opposite}]

    @cached_property
    def _guarded_masks(self) -> list[tuple[Form, Facts]]:
        """The bounds that some `tl.where` applies only under a condition."""
        found = []
        for value in self.trace.values:
            if value.op is ops.WHERE and (facts := facts_of(value.block)):
                axes = range(-len(value.shape or ()), 0)
                parts = (part for axis in axes for on in (True, False) for part in conjuncts(value.args[0], axis, on))
                found += [(bound, facts) for part in parts if part[1] and (bound := self.places.bound(*part))]
        return found

    def _handled_under(self, edge: Edge) -> Facts:
        """Code that masks the tail only under a condition, such as `not EVEN`, is taken to run when there is one."""
        if edge.bound not in self._handling:
            own = (facts for bound, facts in self._guarded_masks if follows(bound, edge.bound) is not None)
            handled = frozenset(each for facts in own for each in facts if not self._is_mode(each))
            # A load that is masked under the opposite condition shows that there is a tail there too.
            tailed = handled.union(*(facts_of(load.block) for load in self._loads[edge.bound] if handled))
            self._handling[edge.bound] = frozenset(each for each in handled if each.opposite not in tailed)
        return self._handling[edge.bound]

    def _is_mode(self, condition: Fact) -> bool:
        """Whether it plainly chooses what to compute, and says nothing of a tail. In doubt, it is not."""
        test = origin(condition.condition)
        if type(test) is not Param:
            return test.op in (ops.IS, ops.IS_NOT) and origin(test.args[0]).dtype.known is not dtypes.INT1
        if not _MODE.match(test.name) or _TAIL.search(test.name):
            return False
        passed = [each.passed.get(test.name) for each in launches_of(self.trace.function, self.program)]
        code = (ast.unparse(node) for node in (*passed, *self.trace.function.node.decorator_list) if node)
        return not any("%" in each for each in code)

    def is_repaired_by(self, leak: Leak, other: float) -> bool:
        """Whether that `other`, in the load that made the padding, suits every reduction that it reaches."""
        # What is compared may be integers, which cannot hold an infinity.
        if any(_may_flip(value) or (value.op in ops.COMPARISONS and math.isinf(other)) for value in leak.path):
            return False
        scenario = PastEdge(self, leak.edge, leak.assumed, {leak.path[0]: other})
        own = scenario.of(leak.reduction.args[0], leak.axis)
        reached = ((value, operator, axis) for value, operator, axes in self._folds for axis in axes)
        return own is not None and not any(_harms(scenario, *each) for each in reached)


def _may_flip(value: Value) -> bool:
    """Whether it brings in a factor whose sign we only guess."""
    scales = value.op in (ops.MUL, ops.DIV) and not same(*value.args) and all(fill_of(a) is None for a in value.args)
    return scales or value.op in (ops.DOT, ops.POWER, ops.POW)


def _harms(scenario: PastEdge, reduction: Value, operator: Operator, axis: int) -> bool:
    operand = reduction.args[0]
    lane = scenario.of(operand, axis)
    if not lane or not lane.path:
        return False
    held = lane.number
    if lane.undefined:
        return True
    if held != held:
        return not operator.better or reduction.op is ops.SOFTMAX
    if reduction.op is ops.SOFTMAX:
        return held > -100
    if not operator.better:
        differs = held == 0 if operator is AND else abs(held - operator.identity) > _NEGLIGIBLE
        return differs and not (operator is SUM and is_corrected(reduction))
    sign = 1 if operator is MAX else -1
    if held == operator.identity or any(sign * floor >= sign * held for floor in floors_of(reduction, operator)):
        return False
    if math.isfinite(held) and is_shift(reduction):
        return False

    def beats(data: tuple[float, ...]) -> bool:
        live = (WithinEdge(scenario, data, round_).of(operand, axis) for round_ in range(_ROUNDS))
        return any(each and sign * (held - each.number) > _NEGLIGIBLE for each in live)

    if not beats(_SIGNED):
        return False
    loads = [value for value in lane.path.values() if type(value) is Transfer]
    trace, program = scenario.padding.trace, scenario.padding.program
    counts = operand.dtype.is_int or any(map(counts_something, [reduction, *loads]))
    return beats(_UNSIGNED) or not (counts or any(reads_no_negatives(x, trace.function, program) for x in loads))
