"""Compile-time arithmetic: when two expressions are equal, and what they come to."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, cast

from ascend_reduce_lint.host.arithmetic import compute
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.values import Global, Literal, Param, Value, origin

# A polynomial: a set of (monomial, coefficient). A monomial is a set of (atom, power).
Form = frozenset[tuple[frozenset[tuple[object, int]], Any]]
_MAX_DEPTH = 60
_MAX_TERMS = 32
_BRANCHES = (ops.PHI, ops.CHOICE)
# A row that stands for several functions, or whose arguments' order does not tell their roles.
_KEYWORDED = frozenset({ops.RANDOM, ops.SCAN, ops.REORDER, ops.SOFTMAX, ops.CONVERT, ops.CLAMP, ops.DOT, ops.VIEW})


def evaluate(value: Value, sizes: Mapping[str, Any] | None = None, cautious: bool = False) -> Any:
    """The number that `value` comes to, given its named sizes, or None.

    Sizes are upper bounds, so an undecided choice takes the larger, unless we are `cautious`.
    """
    known: dict[Value, Any] = {}

    def visit(value: Value, depth: int) -> Any:
        value = origin(value)
        if type(value) is Literal:
            return value.constant if isinstance(value.constant, int | float) else None
        if type(value) is Param:
            given = sizes.get(value.name) if sizes else None
            return given if isinstance(given, int | float) else None
        if type(value) is Global:
            return sizes.get(value.name, value.number) if sizes else value.number
        if value not in known:
            known[value] = derived(value, depth + 1) if depth < _MAX_DEPTH else None
        return known[value]

    def derived(value: Value, depth: int) -> Any:
        if value.op.fold:
            numbers = []
            for arg in value.args:
                if (found := visit(arg, depth)) is None:
                    return None
                numbers.append(found)
            # Python rounds a quotient down, and a tensor towards zero.
            if value.op in (ops.FLOOR_DIV, ops.MOD) and not value.static and min(numbers) < 0:
                return None
            return compute(value.op.fold, *numbers)
        if value.op in _BRANCHES:
            condition, then, otherwise = (visit(arg, depth) for arg in value.args)
            if condition is not None:
                return then if condition else otherwise
            if sizes is not None and not cautious and None not in (then, otherwise):
                return max(then, otherwise)
        return None

    return visit(value, 0)


def number(value: Value) -> Any:
    """The number that `value` always is, or None."""
    if type(value := origin(value)) is Literal:
        return value.constant if isinstance(value.constant, int | float) else None
    computed = not value.shape and (value.op.fold or value.op in _BRANCHES)
    return evaluate(value) if computed or type(value) is Global else None


def fill_of(value: Value) -> float | None:
    """The one number that every element of `value` is, or None."""
    value = origin(value)
    if value.op in (ops.ZEROS, ops.ZEROS_LIKE):
        return 0
    if value.op in (ops.FULL, ops.CAST, ops.EXPAND, ops.BROADCAST):
        fill = fill_of(value.args[0])
        return int(fill) if fill is not None and value.dtype.is_int and math.isfinite(fill) else fill
    if value.op in (ops.ADD, ops.SUB) and value.shape != () and (right := number(value.args[1])) is not None:
        return cast(
            "float | None", compute(value.op.fold, fill_of(value.args[0]), right)
        )  # tl.zeros(...) - float("inf")
    return cast("float | None", number(value))


def leaves(value: Value) -> Iterator[Param | Global]:
    """The parameters and globals that a compile-time value is made of."""
    seen, pending = set(), [value]
    while pending:
        value = origin(pending.pop())
        if value in seen:
            continue
        seen.add(value)
        if isinstance(value, Param | Global):
            yield value
        elif value.op in _BRANCHES:
            pending += value.args[1:]
        elif value.op.fold:
            pending += value.args


def trip_count(loop: Loop, numbers: Mapping[str, Any]) -> int | None:
    bounds = [evaluate(bound, numbers, cautious=True) for bound in loop.bounds or ()]
    if not bounds or not all(isinstance(bound, int) for bound in bounds) or not bounds[2]:
        return None
    start, stop, step = bounds
    return max(int(-((start - stop) // step)), 0)


def constant(number: Any) -> Form:
    return frozenset({(frozenset(), number)} if number else ())


def atom(part: object) -> Form:
    return frozenset({(frozenset({(part, 1)}), 1)})


def add(left: Form, right: Form, sign: int = 1) -> Form:
    terms = dict(left)
    for monomial, coefficient in right:
        terms[monomial] = terms.get(monomial, 0) + sign * coefficient
    return frozenset(term for term in terms.items() if term[1])


def multiply(left: Form, right: Form) -> Form:
    product: Form = frozenset()
    for first, a in left:
        for second, b in right:
            powers = dict(first)
            for part, power in second:
                powers[part] = powers.get(part, 0) + power
            product = add(product, frozenset({(frozenset(powers.items()), a * b)}))
    return product


def form_of(value: Value, depth: int = 0) -> Form:
    """A canonical form: values with equal forms are equal, however they were written."""
    if value.form is None:
        value.form = _form(origin(value), depth + 1)
    return value.form


def _form(value: Value, depth: int) -> Form:
    op = value.op
    if type(value) is Literal:
        return constant(value.constant) if isinstance(value.constant, int) else atom(repr(value.constant))
    if type(value) is Global:
        return constant(value.number) if isinstance(value.number, int) else atom(value.variable)
    if op is ops.DTYPE:
        return atom(value.dtype.known or value.dtype.token or value)
    if not (op.fold or op.pure or op is ops.CHOICE) or op in _KEYWORDED or depth > _MAX_DEPTH:
        return atom(value)
    forms = [form_of(arg, depth) for arg in value.args]
    if sum(map(len, forms)) > _MAX_TERMS:
        return atom(value)
    if not value.dtype.is_float:  # rounding spoils the algebra of floats
        if op is ops.ADD or op is ops.SUB:
            return add(forms[0], forms[1], 1 if op is ops.ADD else -1)
        if op is ops.NEG:
            return add(frozenset(), forms[0], -1)
        if op is ops.MUL:
            return multiply(*forms)
    if op.fold and None not in map(as_number, forms) and isinstance(folded := evaluate(value), int):
        return constant(folded)
    details = (getattr(value, name, None) for name in ("new_axes", "nan", "keep_dims", "indexed", "ties_left"))
    return atom((op, *details, *forms))


def as_number(form: Form) -> Any:
    if not form:
        return 0
    if len(form) == 1:
        ((monomial, coefficient),) = form
        return None if monomial else coefficient
    return None


def same(left: Value, right: Value) -> bool:
    return left is right or form_of(left) == form_of(right)


def split_linear(form: Form, variable: object) -> tuple[Form, Form]:
    """The `a` and `b` of `a * variable + b`."""
    factor = frozenset((monomial - {(variable, 1)}, c) for monomial, c in form if (variable, 1) in monomial)
    return factor, frozenset((monomial, c) for monomial, c in form if (variable, 1) not in monomial)


def mentions(part: object, variable: object) -> bool:
    if isinstance(part, frozenset | tuple):
        return any(mentions(item, variable) for item in part)
    return part is variable
