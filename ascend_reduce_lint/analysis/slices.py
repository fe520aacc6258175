"""The values that exist only to update one loop-carried variable.

The `state` is whatever depends on the old total. The rest of the slice is the partial results that flow into it and
nowhere else. If anything outside the slice reads the state, the variable is no accumulator.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from heapq import heappop, heappush

from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.operators import BY_COMBINE, MAX, MIN, PRODUCT, SUM, Operator
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.values import (
    SELECTIONS,
    Alias,
    Bind,
    Carried,
    Extremum,
    Nan,
    Reduce,
    Value,
    origin,
    readers,
)


class NotAnAccumulator(Exception):
    pass


class Treatment(Enum):
    """What an update of a maximum or minimum does with a NaN."""

    SKIPS = auto()  # tl.maximum(old, new): any number replaces it
    STRICT = auto()  # tl.where(new > old, new, old): a new one is skipped, and an old one stays
    FORGETS = auto()  # tl.where(old > new, old, new): a new one replaces the total
    PROPAGATES = auto()
    UNKNOWN = auto()


_TREATMENTS = {Nan.SKIPS: Treatment.SKIPS, Nan.PROPAGATES: Treatment.PROPAGATES, Nan.UNKNOWN: Treatment.UNKNOWN}
Inputs = dict[int, Value]  # the arguments whose values flow through, by position


class Slice:
    def __init__(self, carried: Carried, wanted: Callable[[Value], bool], invariant: Callable[[Value], bool]) -> None:
        self.carried, self.loop = carried, carried.loop
        self._wanted, self._invariant = wanted, invariant
        self.state = _dependents(carried)
        self.inputs: dict[Value, Inputs] = {}
        self.joins: set[Value] = set()  # where a contribution meets the state
        self.factors: dict[Value, Value] = {}  # the products that rescale a sum, each with its factor
        self.treatments: set[Treatment] = set()  # those of the joins
        self._operators: set[Operator] = set()
        self._comparing: set[Value] = set()  # what leads from a comparison with the total to its selection
        self._tests: set[Value] = set()
        for value in sorted(self.state, key=lambda value: -value.time):
            self.inputs[value] = self._state_inputs(value)
        self.operator = self._operator()
        self.values = self.state | self._partials()
        self.ordered = sorted(self.values, key=lambda value: value.time)
        if any(user not in self._comparing and not self._selects(user, v) for v in self._tests for user in readers(v)):
            raise NotAnAccumulator

    def _selects(self, user: Value, test: Value) -> bool:
        return user.op is ops.TEST or (user in self.joins and user.op in SELECTIONS and test not in user.args[1:])

    def is_wanted(self, reduction: Reduce) -> bool:
        folds = shapes.reduced_axes(reduction)
        shape = reduction.args[0].shape or ()
        if reduction.indexed or (folds is not None and all(shapes.is_one(shape[axis]) for axis in folds)):
            return False
        return not self._follows_inner_loop(reduction) and (reduction.inlined or self._wanted(reduction))

    def _follows_inner_loop(self, reduction: Reduce) -> bool:
        """Reducing an inner loop's lanes once it ends is the form that we recommend."""
        operand = origin(reduction.args[0])
        while operand.op is ops.CAST or (operand.op is ops.PHI and operand.args[0].static):
            arms = operand.args[:1] if operand.op is ops.CAST else operand.args[1:]
            operand = origin(arms[-1] if arms[0].op is ops.UNDEFINED else arms[0])
        return operand.op is ops.RESULT and self.loop.holds(operand)

    def _operator(self) -> Operator:
        if self._operators == {SUM, PRODUCT}:
            products = (value for value in self.state if value.op is ops.MUL)
            self.factors = {product: product.args[product.args[0] in self.state] for product in products}
            for product in self.factors:
                self.inputs[product] = self._of_state(product)
            return SUM
        if len(self._operators) != 1:
            raise NotAnAccumulator
        return next(iter(self._operators))

    def _of_state(self, value: Value) -> Inputs:
        return {position: arg for position, arg in enumerate(value.args) if arg in self.state}

    def _state_inputs(self, value: Value) -> Inputs:
        op, args, inside = value.op, value.args, self._of_state(value)
        if op is ops.TEST:
            if args[0] not in self._comparing or not isinstance(value.node, ast.If):
                raise NotAnAccumulator
            return {}
        if value in self._comparing:
            return {position: arg for position, arg in enumerate(args) if arg not in self.state}
        if type(value) is Carried or op is ops.RESULT:
            inner = value if type(value) is Carried else args[0]
            own = type(inner) is Carried and inner.name == self.carried.name and inner.loop.plain
            if not own or inner not in self.state or (inner is not self.carried and inner.args[0] not in self.state):
                raise NotAnAccumulator
            return {}
        if op in SELECTIONS:
            return self._compared(value) if args[0] in self.state else {1: args[1], 2: args[2]}
        if type(value) is Reduce:
            return self._folded(value)
        if op is ops.BIND or (op is ops.CAST and list(inside) == [0] and not _cuts(value)):
            return inside
        if len(inside) == 1 and (op in BY_COMBINE or (op is ops.SUB and 0 in inside)):
            self._operators.add(BY_COMBINE.get(op, SUM))
            self.joins.add(value)
            self.treatments |= {_TREATMENTS[value.nan]} if type(value) is Extremum else set()
            return dict(enumerate(args))
        raise NotAnAccumulator

    def _chain(self, value: Value) -> list[Value]:
        """A value, and those that it only gives another name to."""
        chain = [value]
        while type(chain[-1]) is Bind and self.loop.holds(chain[-1]):
            chain.append(chain[-1].args[0])
        return chain

    def _compared(self, selection: Value) -> Inputs:
        """`tl.where(new > old, new, old)`, or an `if` that does the same."""
        *names, comparison = self._chain(selection.args[0])
        arms = {position: selection.args[position] for position in (1, 2)}
        if comparison.op not in ops.MIRRORED or len(self._of_state(comparison)) != 1:
            raise NotAnAccumulator
        old_first, takes_new = comparison.args[0] in self.state, arms[2] in self.state
        old, new = comparison.args if old_first else comparison.args[::-1]
        kept, taken = arms[1 + takes_new], origin(arms[2 - takes_new])
        same_new = same(taken, new) or (taken.op is ops.CAST and same(taken.args[0], new))
        if self._chain(kept)[-1] is not self._chain(old)[-1] or arms[2 - takes_new] in self.state or not same_new:
            raise NotAnAccumulator
        greater = (ops.MIRRORED[comparison.op] if old_first else comparison.op) in (ops.GT, ops.GE)
        self._operators.add(MAX if greater == takes_new else MIN)
        self.treatments.add(Treatment.STRICT if takes_new else Treatment.FORGETS)
        self._comparing.update((*names, comparison))
        self._tests.update((*names, comparison))
        self.joins.add(selection)
        return arms

    def _folded(self, reduction: Reduce) -> Inputs:
        """`tl.max(tl.maximum(x, old))`"""
        *names, combined = self._chain(reduction.args[0])
        operator, inside = reduction.operator, self._of_state(combined)
        if not (operator and type(combined) is Extremum and combined.op is operator.combine and len(inside) == 1):
            raise NotAnAccumulator
        ((position, spread),) = inside.items()
        *more, behind = self._chain(spread)
        between = [*more, behind] if behind.op is ops.EXPAND else []
        old, tile = behind.args[0] if between else spread, combined.args[1 - position]
        # The total must reach each result from its own position, and from no other.
        aligned = spread.shape == () or shapes.equal(spread.shape, shapes.reduce(tile.shape, reduction.axis, True))
        private = all(len(readers(value)) == 1 for value in (*names, combined, *between))
        if not (aligned and private and shapes.equal(old.shape, reduction.shape) and self.is_wanted(reduction)):
            raise NotAnAccumulator
        self._operators.add(operator)
        self.treatments.add(_TREATMENTS[combined.nan])
        self._comparing.update((*names, combined, *between))
        self.joins.add(reduction)
        return {0: tile, 1: old}

    def _partials(self) -> set[Value]:
        """Those that nothing else reads, and that lead to a wanted reduction."""
        edges: Counter[Value] = Counter()
        heap: list[tuple[int, Value]] = []
        bound: dict[Value, Value] = {}  # the reduction or rearrangement that a value lies under

        def reach(value: Value, under: Value | None) -> None:
            for inner in self.inputs[value].values():
                if inner not in self.state and self.loop.holds(inner) and inner.block.loop is value.block.loop:
                    if not edges[inner]:
                        heappush(heap, (-inner.time, inner))
                    edges[inner] += 1
                    if under and type(bound.get(inner)) is not Reduce:
                        bound[inner] = under

        for value in self.state:
            if type(value) is not Reduce and not (value in self._comparing and value.op not in ops.MIRRORED):
                reach(value, None)
        owned = []
        while heap:
            _, value = heappop(heap)
            if edges[value] == len(readers(value)) and (inputs := self._partial_inputs(value, bound.get(value))):
                owned.append(value)
                self.inputs[value] = inputs
                reach(value, value if type(value) is Reduce or value.op in ops.REARRANGEMENTS else bound.get(value))
        found: set[Value] = set()
        for value in reversed(owned):
            overwrites = type(value) is Bind and value.name == self.carried.name and not value.inlined
            if type(value) is Reduce or overwrites or not found.isdisjoint(self.inputs[value].values()):
                found.add(value)
        return found

    def _partial_inputs(self, value: Value, under: Value | None) -> Inputs:
        """The arguments in which a partial result is linear, in the sense of the accumulator's operator."""
        op, args, operator = value.op, value.args, self.operator
        if type(value) is Reduce:
            matches = value.operator is operator or bool(operator.better and value.operator and value.operator.better)
            nested = type(under) is Reduce and under.operator is not value.operator
            return {0: args[0]} if matches and not nested and self.is_wanted(value) else {}
        if type(value) is Alias:
            called = value.inlined or self._wanted(value)
            return {len(args) - 1: value.target} if called and type(under) is not Reduce else {}
        if op is ops.BIND or op in ops.REARRANGEMENTS or (op is ops.CAST and not _cuts(value)):
            return {0: args[0]}
        linear = operator is SUM or operator.better
        if type(under) is Reduce:
            return {}
        if op is ops.NEG:
            return {0: args[0]} if linear else {}
        if op in (ops.MUL, ops.DIV) and linear:
            sides = (0, 1) if op is ops.MUL else (0,)
            return next(({side: args[side]} for side in sides if self._scales(args[1 - side])), {})
        inputs = {1: args[1], 2: args[2]} if op in SELECTIONS else dict(enumerate(args))
        combines = op in SELECTIONS or op is operator.combine or (op is ops.SUB and operator is SUM)
        combines |= bool(operator.better) and type(value) is Extremum  # a negation above may turn it round
        # A rearrangement is repeated on each input alone, so none of them may rely on broadcasting.
        alike = all(shapes.equal(arg.shape, value.shape) for arg in inputs.values())
        fits = not under or (alike and (op not in SELECTIONS or args[0].shape == ()))
        return inputs if combines and fits else {}

    def _scales(self, scale: Value) -> bool:
        if self.operator.better:  # only a factor of known sign keeps, or reverses, the order of values
            return 1e-30 < abs(number(scale) or 0) < 1e30 and self._invariant(scale)
        return self._invariant(scale)


_STRUCTURE = frozenset({ops.BIND, ops.PHI, ops.CHOICE, ops.CARRIED, ops.RESULT, ops.TEST, ops.EXPAND})


def _dependents(carried: Carried) -> set[Value]:
    state, pending = set[Value](), list[Value]([carried])
    while pending:
        value = pending.pop()
        if value in state or (value.op is ops.RESULT and value.args[0] is carried):
            continue
        flows = value.op.lanewise or value.op in _STRUCTURE or value.op in ops.REDUCTIONS
        if not flows or not carried.loop.holds(value) or value.inlined:
            raise NotAnAccumulator
        state.add(value)
        pending += readers(value)
    return state


def is_only_updated(carried: Carried) -> bool:
    """A quick first test: nothing is loaded or stored by it, or leaves the loop with it."""
    try:
        return carried.args[1] in _dependents(carried)
    except NotAnAccumulator:
        return False


def _cuts(cast: Value) -> bool:
    """A float cut to an integer, or anything cut to a bool, once a block is not the same as once in all."""
    source, target = cast.args[0].dtype, cast.dtype
    return (source.is_float and target.is_int) or (target.known is dtypes.INT1 and source.known is not dtypes.INT1)
