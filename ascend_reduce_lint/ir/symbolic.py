"""Compile-time arithmetic: when two expressions are equal, and what they come to."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ascend_reduce_lint.ir.values import Value, origin

# A polynomial: a set of (monomial, coefficient). A monomial is a set of (atom, power).
Form = frozenset[tuple[frozenset[tuple[object, int]], Any]]
_MAX_DEPTH = 60
_MAX_TERMS = 32
_MAX_MAGNITUDE = 2**128


def next_power_of_2(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


def _limited(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda base, exponent: function(base, exponent) if abs(exponent) <= 128 else None


PYTHON: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "**": _limited(operator.pow), "<<": _limited(operator.lshift), ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "neg": operator.neg, "not": operator.not_},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq},
    **{"!=": operator.ne, "is": operator.eq, "is not": operator.ne, "minimum": min, "maximum": max},
    **{"and": lambda a, b: a and b, "or": lambda a, b: a or b, "cdiv": lambda a, b: -(-a // b)},
    "next_power_of_2": next_power_of_2,
}
_STRUCTURAL = frozenset({*PYTHON, "arange", "expand", "cast", "choice"})


def compute(op: str, *numbers: Any) -> Any:
    """Apply an operator as Python would, or give None."""
    try:
        result = PYTHON[op](*numbers)
    except (ArithmeticError, TypeError, ValueError, AttributeError):
        return None
    too_large = isinstance(result, int) and abs(result) > _MAX_MAGNITUDE
    return result if isinstance(result, int | float) and not too_large else None


def evaluate(value: Value, sizes: Mapping[str, Any] | None = None, cautious: bool = False) -> Any:
    """The number that `value` comes to, given its named sizes, or None.

    Sizes are upper bounds, so an undecided choice takes the larger, unless we are `cautious`.
    """
    known: dict[Value, Any] = {}

    def visit(value: Value, depth: int) -> Any:
        value = origin(value)
        if value.op == "literal":
            return value.detail if isinstance(value.detail, int | float) else None
        if value.op == "param":
            given = sizes.get(value.detail) if sizes else None
            return given if isinstance(given, int | float) else None
        if value.op == "global":
            variable, number = value.detail
            return sizes.get(variable.name, number) if sizes else number
        if value not in known:
            known[value] = derived(value, depth + 1) if depth < _MAX_DEPTH else None
        return known[value]

    def derived(value: Value, depth: int) -> Any:
        if value.op in PYTHON:
            numbers = [visit(arg, depth) for arg in value.args]
            return None if None in numbers else compute(value.op, *numbers)
        if value.op in ("phi", "choice") and len(value.args) == 3:
            then, otherwise, condition = (visit(arg, depth) for arg in value.args)
            if condition is not None:
                return then if condition else otherwise
            return (
                max(then, otherwise) if sizes is not None and not cautious and None not in (then, otherwise) else None
            )
        return None

    return visit(value, 0)


def number(value: Value) -> Any:
    """The number that `value` always is, or None."""
    return value.detail if value.op == "literal" and isinstance(value.detail, int | float) else evaluate(value)


def leaves(value: Value) -> Iterator[Value]:
    """The parameters and globals that a compile-time value is made of."""
    seen, pending = set(), [value]
    while pending:
        value = origin(pending.pop())
        if value in seen:
            continue
        seen.add(value)
        if value.op in ("param", "global"):
            yield value
        elif value.op in ("phi", "choice"):
            pending += value.args[:2]
        elif value.op in PYTHON:
            pending += value.args


def name_of(leaf: Value) -> str:
    return str(leaf.detail if leaf.op == "param" else leaf.detail[0].name)


def constant(number: Any) -> Form:
    return frozenset({(frozenset(), number)} if number else ())


def _atom(atom: object) -> Form:
    return frozenset({(frozenset({(atom, 1)}), 1)})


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
            for atom, power in second:
                powers[atom] = powers.get(atom, 0) + power
            product = add(product, frozenset({(frozenset(powers.items()), a * b)}))
    return product


def form_of(value: Value, depth: int = 0) -> Form:
    """A canonical form: values with equal forms are equal, however they were written."""
    if value.form is None:
        value.form = _form(origin(value), depth + 1)
    return value.form  # type: ignore[no-any-return]


def _form(value: Value, depth: int) -> Form:
    op = value.op
    if op == "literal":
        return constant(value.detail) if isinstance(value.detail, int) else _atom(repr(value.detail))
    if op == "global":
        variable, known = value.detail
        return constant(known) if isinstance(known, int) else _atom(variable)
    if op == "dtype":
        return _atom(value.dtype)
    if op not in _STRUCTURAL or depth > _MAX_DEPTH:
        return _atom(value)
    forms = [form_of(arg, depth) for arg in value.args]
    if sum(map(len, forms)) > _MAX_TERMS:
        return _atom(value)
    if op in ("+", "-"):
        return add(forms[0], forms[1], 1 if op == "+" else -1)
    if op == "neg":
        return add(frozenset(), forms[0], -1)
    numbers = [as_number(form) for form in forms]
    if op in PYTHON and None not in numbers:
        folded = compute(op, *numbers)
        return constant(folded) if isinstance(folded, int) else _atom(value)
    if op == "*":
        return multiply(*forms)
    return _atom((op, value.detail if op == "expand" else None, *forms))


def as_number(form: Form) -> Any:
    if not form:
        return 0
    if len(form) == 1:
        ((monomial, coefficient),) = form
        return None if monomial else coefficient
    return None


def same(left: Value, right: Value) -> bool:
    return left is right or form_of(left) == form_of(right)


def split_linear(form: Form, variable: Value) -> tuple[Form, Form]:
    """The `a` and `b` of `a * variable + b`."""
    factor = frozenset((monomial - {(variable, 1)}, c) for monomial, c in form if (variable, 1) in monomial)
    return factor, frozenset((monomial, c) for monomial, c in form if (variable, 1) not in monomial)


def mentions(part: object, variable: Value) -> bool:
    if isinstance(part, frozenset | tuple):
        return any(mentions(item, variable) for item in part)
    return part is variable
