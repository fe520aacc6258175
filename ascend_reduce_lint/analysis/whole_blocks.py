"""Whether a mask can be off at all, given the loop, the asserts and the launcher's sizes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial

from ascend_reduce_lint.analysis.edges import LANE, Places, atoms, direction, substituted
from ascend_reduce_lint.analysis.facts import Facts
from ascend_reduce_lint.analysis.launchers import launches_of
from ascend_reduce_lint.analysis.trips import ceiling_division
from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.host.bounds import Bound
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import Form, add, as_number, atom, constant, evaluate, form_of, mentions, multiply
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Param, Value, origin

Given = dict[object, Form]
Reader = Callable[[ast.expr], Form | None]
Claim = tuple[Form, list[Form]]  # a size, and the forms that it may have
_POWER_OF_2, _SURPLUS = "a power of two", "no less than zero"  # atoms
_MAX_CASES = 64
_ANY_BLOCK = constant(2**20)  # a multiple of every block


class WholeBlocks:
    def __init__(self, trace: Trace, program: Program, assumed: Mapping[str, int], places: Places) -> None:
        self.trace, self.program, self.assumed, self.places = trace, program, assumed, places

    def may_cut(self, bound: Form, length: Value, facts: Facts) -> bool:
        """Whether some launch, in which the facts hold, has a block with lanes on both sides of the bound."""
        last = substituted(bound, {LANE: add(form_of(length), constant(-1))}) if direction(bound) > 0 else None
        loops = (part for part in atoms(bound) if type(part) is Loop)
        if last is not None and any(self._stops_short(loop, last, form_of(length)) for loop in loops):
            return False
        tests = [*self._asserted, *((each.condition.node, each.holds) for each in facts if not each.condition.inlined)]
        claims = [claim for test, holds in tests for claim in _claims(test, holds, self._in_kernel)]
        for sizes in self._settings(facts, bound, form_of(length)):
            given: Given = {self.trace.params[name]: _form(size) for name, size in sizes.items() if _is_named(size)}
            for launcher in self._launchers:
                # That a block is at least some size says nothing, and a least length is the weakest of claims.
                useful = (each for each in (*claims, *launcher) if not _is_least(each) or each[0] != form_of(length))
                for case in _cases(given, sorted(useful, key=_is_least)):
                    if _cuts(bound, form_of(length), case):
                        return True
        return False

    def allows(self, facts: Facts) -> bool:
        return any(True for _ in self._settings(facts))

    def _settings(self, facts: Facts, *forms: Form) -> Iterator[dict[str, Bound]]:
        """The sizes of each launch that does not contradict the facts."""
        forms += tuple(each.form for each in facts)
        names = [name for name, param in self.trace.params.items() if mentions(forms, param)]
        assumed = {name: Bound(size, size) for name, size in self.assumed.items() if name in names}
        for sizes in self.program.sizes(self.trace.function, names):
            numbers = {name: size.low for name, size in (sizes | assumed).items() if size.exact and not size.open}
            decided = ((evaluate(each.condition, numbers, cautious=True), each.holds) for each in facts)
            if all(found is None or bool(found) == holds for found, holds in decided):
                yield sizes | assumed

    def _stops_short(self, loop: Loop, last: Form, length: Form) -> bool:
        """As a loop over the whole blocks does, or one over the blocks before the program's own."""
        if not loop.bounds or not loop.index:
            return False
        index, start, stop, step = (self.places.of(each) or constant(0) for each in (loop.index, *loop.bounds))
        beyond = add(last, index, -1)
        if (margin := as_number(add(beyond, stop))) is not None:
            return bool(margin <= 0)
        end = add(start, length) if step and all(coefficient < 0 for _, coefficient in step) else stop
        limits = atoms(beyond) - atoms(length)
        unrelated = len(end) == 1 and not any(mentions(end, limit) or limit in atoms(end) for limit in limits)
        own_start = unrelated and len(atoms(end)) > 1 and not all(type(part) is Param for part in atoms(end))
        return own_start or _rounds_down(loop.bounds[1])

    @cached_property
    def _asserted(self) -> list[tuple[ast.AST, bool]]:
        own = (value for value in self.trace.values if not value.inlined)
        tests: list[ast.AST] = [s.test for s in self.trace.function.statements if type(s) is ast.Assert]
        tests += [value.args[0].node for value in own if value.op in (ops.STATIC_ASSERT, ops.ASSUME) and value.args]
        return [(test, True) for test in tests]

    def _in_kernel(self, node: ast.expr) -> Form | None:
        value = self.trace.at.get(node)
        return self.places.of(value) if value else None

    @cached_property
    def _launchers(self) -> list[list[Claim]]:
        """For each launch, what its function has checked, in the kernel's own names."""
        found = []
        for launch in launches_of(self.trace.function, self.program):
            read = partial(_looked_up, {ast.dump(arg): atom(self.trace.params[n]) for n, arg in launch.passed.items()})
            found.append([claim for test, holds in launch.checks() for claim in _claims(test, holds, read)])
        return found or [[]]


def _looked_up(forms: dict[str, Form], node: ast.expr) -> Form | None:
    return forms.get(ast.dump(node))


def _claims(test: ast.AST, holds: bool, read: Reader) -> Iterator[Claim]:
    def form(node: ast.expr) -> Form | None:
        match node:
            case ast.Constant(int(number)):
                return constant(number)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as op, right) if not read(node):
                if (a := form(left)) is None or (b := form(right)) is None:
                    return None
                return multiply(a, b) if type(op) is ast.Mult else add(a, b, 1 if type(op) is ast.Add else -1)
        return read(node)

    match test:
        case ast.BoolOp(op, parts) if isinstance(op, ast.And) == holds:
            for part in parts:
                yield from _claims(part, holds, read)
        case ast.UnaryOp(ast.Not(), inner):
            yield from _claims(inner, not holds, read)
        case ast.BinOp(left, ast.Mod(), right) if not holds and (size := form(left)):
            yield size, [multiply(form(right) or _ANY_BLOCK, atom(test))]
        case ast.BinOp(left, ast.BitAnd(), right) if not holds and (size := form(left) or form(right)):
            yield size, [multiply(_ANY_BLOCK, atom(_POWER_OF_2))]
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]) if isinstance(op, ast.Eq) == holds:
            for own, other in ((left, right), (right, left)):
                if form(other) == constant(0):
                    yield from _claims(own, False, read)
                elif (size := read(own)) and type(other) is ast.Call and "power_of_2" in ast.dump(other.func):
                    yield size, [multiply(_ANY_BLOCK, atom(_POWER_OF_2))]
                elif (size := read(own)) and (equal := form(other)):
                    yield size, [equal]
        case ast.Compare(left, [ast.GtE() | ast.LtE() | ast.Gt() | ast.Lt() as op], [right]):
            high, low = (left, right) if isinstance(op, ast.GtE | ast.Gt) == holds else (right, left)
            if (size := read(high)) and (least := form(low)):
                yield size, [add(least, atom(_SURPLUS))]
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.Tuple(items) | ast.List(items) | ast.Set(items)]):
            if isinstance(op, ast.In) == holds and (size := read(left)):
                yield size, [form(item) or _ANY_BLOCK for item in items]


def _is_least(claim: Claim) -> bool:
    return any(_SURPLUS in atoms(option) for option in claim[1])


def _cases(given: Given, claims: list[Claim]) -> list[Given]:
    cases = [given]
    for size, options in claims:
        for index, case in enumerate(list(cases)):
            parts = atoms(own := substituted(size, case))
            if len(parts) == 1 and own == atom(part := parts.pop()) and len(cases) < _MAX_CASES:
                each = [{part: substituted(option, case)} for option in options]
                refined = [{key: substituted(old, new) for key, old in case.items()} | new for new in each]
                cases[index], cases[len(cases) :] = (refined or [case])[0], refined[1:]
    return cases


def _is_named(size: Bound) -> bool:
    return (size.exact and type(size.low) is int) or size.identity is not None


def _form(size: Bound) -> Form:
    return _of_identity(size.low if size.exact else size.identity)


def _of_identity(identity: object) -> Form:
    match identity:
        case int():
            return constant(identity)
        case ("*", left, right):
            return multiply(_of_identity(left), _of_identity(right))
        case (str(name), *inner) if name in ("next_power_of_2", "minimum", "maximum"):
            return atom((ops.BY_NAME[name], *map(_of_identity, inner)))
    return atom(identity)


def _cuts(bound: Form, length: Form, case: Given) -> bool:
    edge, length = (_settled(_settled(form, case), case) for form in (substituted(bound, {LANE: constant(0)}), length))
    if direction(bound) < 0:  # the first live lane is `edge + 1`
        edge = add(edge, constant(1))
    if (start := as_number(edge)) is not None and (direction(bound) > 0 or start <= 0):
        lanes = as_number(length)
        return start != 0 and direction(bound) > 0 and (lanes is None or -start < lanes)
    spare = as_number(substituted(add(edge, length), {_SURPLUS: constant(0)}))
    capped = (part for part in atoms(length) if type(part) is tuple and part[0] is ops.MINIMUM)
    if _POWER_OF_2 in atoms(edge) or any(add(constant(0), edge, -1) in part for part in capped):
        return False
    if direction(bound) > 0 and spare is not None and spare <= 0:
        return False
    # A size that an assert speaks of, inside something like a `min`, may well be whole.
    claimed = [part for part, form in case.items() if any(isinstance(each, ast.AST) for each in atoms(form))]
    if any(type(part) is tuple and mentions(part, size) for part in atoms(edge) for size in claimed):
        return False
    if len(length) != 1:
        return True
    ((factors, multiple),) = length
    return any(coefficient % multiple or not factors <= monomial for monomial, coefficient in edge)


def _settled(form: Form, case: Given) -> Form:
    """With the sizes put in, also inside `min`, `cdiv` and the like."""
    inner: Given = {}
    for part in atoms(form):
        if type(part) is tuple and isinstance(part[0], ops.Op) and part[0].fold and part not in case:
            args = [_settled(each, case) for each in part if type(each) is frozenset]
            if None not in (numbers := [as_number(arg) for arg in args]):
                found = compute(part[0].fold, *numbers)
                inner |= {part: constant(found)} if isinstance(found, int) else {}
    return substituted(form, case | inner)


def _rounds_down(count: Value, depth: int = 0) -> bool:
    count = origin(count)
    if count.op in (ops.FLOOR_DIV, ops.MOD):
        return not ceiling_division(count) and (count.op is ops.MOD or origin(count.args[0]).op is not ops.SUB)
    inside = count.op in (ops.MUL, ops.SUB) and depth < 3
    return inside and any(_rounds_down(arg, depth + 1) for arg in count.args)
