"""Writing values back as code, in the file's own names."""

from __future__ import annotations

import ast
import copy
import math
from functools import cached_property
from typing import Any

from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.ir import functions as language
from ascend_reduce_lint.ir.expressions import OPERATORS, is_absent
from ascend_reduce_lint.ir.symbolic import PYTHON
from ascend_reduce_lint.ir.values import NAMED, Loop, Shape, Trace, Value
from ascend_reduce_lint.source.module import Import, Scope
from ascend_reduce_lint.source.resolver import LANGUAGE, Resolver

_NODES = {op: kind for kind, op in OPERATORS.items()}
_PURE = frozenset(
    {*PYTHON, *language.FLOAT_MATH, "~", "abs", "cast", "expand", "choice", "where", "dtype", "shape_of", "tuple"}
)
_MAX_SPELLED_NODES = 200
_PRIMARY = (ast.Name, ast.Call, ast.Attribute, ast.Subscript)


class Unspellable(Exception):
    """The value has no expression at that place."""


class Speller:
    def __init__(self, trace: Trace, resolver: Resolver) -> None:
        self.trace = trace
        self.function = trace.function
        self.source = trace.function.module.source
        self.resolver = resolver
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._budget = 0
        self._index: Value | None = None

    @cached_property
    def indent(self) -> str:
        node = self.function.node
        return self.source.indent(node.body[-1].lineno).removeprefix(self.source.indent(node.lineno)) or "    "

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken or self.function.owner_of(name):
            self._numbers[stem] = self._numbers.get(stem, 1) + 1
            name = f"{stem}{self._numbers[stem]}"
        self._taken.add(name)
        return name

    @cached_property
    def _imported(self) -> dict[str, str]:
        """The name under which the kernel sees each part of Triton."""
        found: dict[str, str] = {}
        scope: Scope | None = self.function.parent
        while scope:
            for name, bindings in scope.bindings.items():
                if self.function.owner_of(name) is scope and any(_may_be_triton(name, b) for b in bindings):
                    found.setdefault(self.resolver.dotted(ast.Name(name), self.function) or "", name)
            scope = scope.parent
        return found

    def tl(self, member: str) -> str:
        """`tl.zeros`, by whatever name this file has for it."""
        first, dot, rest = member.partition(".")
        if self.resolver.dotted(ast.Name("tl"), self.function) == LANGUAGE:
            return f"tl.{member}"
        if module := self._imported.get(LANGUAGE):
            return f"{module}.{member}"
        if direct := self._imported.get(f"{LANGUAGE}.{first}"):
            return direct + dot + rest
        if self.resolver.dotted(ast.Name(first), self.function) == f"{LANGUAGE}.{first}":
            return member
        if package := self._imported.get("triton"):
            return f"{package}.language.{member}"
        raise Refused(Refusal.NO_LANGUAGE)

    def infinity(self, value: float) -> str:
        if self.function.owner_of("float"):
            raise Refused(Refusal.SHADOWED)
        return f'float("{value}")'

    def when(self, conditions: list[str], lines: list[str]) -> list[str]:
        """Nested `if`s, because triton-ascend 3.2.0 cannot join every compile-time condition with `and`."""
        for condition in reversed(conditions):
            lines = [f"if {condition}:", *map(self.indented, lines)]
        return lines

    def indented(self, code: str) -> str:
        return "\n".join(self.indent + line if line else line for line in code.split("\n"))

    def text(self, value: Value, loop: Loop) -> str:
        """Code that gives `value` both just before and just after the loop."""
        return ast.unparse(self.node(value, loop))

    def can_spell(self, value: Value, loop: Loop) -> bool:
        try:
            self.node(value, loop)
        except Unspellable:
            return False
        return True

    def shape(self, shape: Shape, loop: Loop) -> str:
        try:
            return ast.unparse(ast.Tuple([self.node(dim, loop) for dim in shape]))
        except Unspellable:
            raise Refused(Refusal.SHAPE_NOT_BEFORE_LOOP) from None

    def node(self, value: Value, loop: Loop, index: Value | None = None) -> ast.expr:
        """With `index`, the value in the iteration whose loop variable is that."""
        self._budget, self._index = _MAX_SPELLED_NODES, index
        return self._node(value, loop)

    def _node(self, value: Value, loop: Loop) -> ast.expr:
        self._budget -= 1
        op = value.op
        if self._budget < 0:
            raise Unspellable
        if op == "literal":
            return self._literal(value)
        if value is loop.index and self._index:
            return self._node(self._index, loop)
        if op in NAMED and not value.inlined:
            name = value.detail
            if loop.entry.get(name) is value and name not in loop.assigned and not conditions_of(value):
                return ast.Name(name)
        if op == "bind" or (op == "call" and value.detail is not None and value.static):
            return self._node(value.args[0] if op == "bind" else value.detail, loop)
        if value.time < 0 and op in ("global", "symbol", "dtype"):
            return self._outer(value)
        kind = _NODES.get(op)
        if kind and issubclass(kind, ast.operator):
            return ast.BinOp(self._node(value.args[0], loop), kind(), self._node(value.args[1], loop))
        if op == "choice":
            then, otherwise, condition = (self._node(arg, loop) for arg in value.args)
            return ast.IfExp(condition, then, otherwise)
        if op in _PURE and not value.inlined and isinstance(value.node, ast.expr):
            self._check_pure(value)
            return self._substituted(value.node, loop)
        raise Unspellable

    def _literal(self, value: Value) -> ast.expr:
        number = value.detail
        if isinstance(number, float) and not math.isfinite(number):
            return ast.parse(self.infinity(number), mode="eval").body
        if isinstance(number, int | float) and number < 0:
            return ast.UnaryOp(ast.USub(), ast.Constant(-number))
        return ast.Constant(number)

    def _outer(self, value: Value) -> ast.expr:
        """A helper's global may go by the same name here."""
        if value.inlined and (
            value.op != "global" or self.resolver.resolve(value.node, self.function) != [value.detail[0]]
        ):
            raise Unspellable
        return value.node  # type: ignore[no-any-return]

    def _check_pure(self, value: Value) -> None:
        for arg in value.args:
            if arg.time >= 0 and arg.op not in NAMED:
                if arg.op not in _PURE and not arg.static:
                    raise Unspellable
                self._check_pure(arg)

    def _substituted(self, node: ast.expr, loop: Loop) -> ast.expr:
        node = copy.copy(node)
        for field, child in ast.iter_fields(node):
            if isinstance(child, list):
                setattr(node, field, [self._part(item, loop) for item in child])
            else:
                setattr(node, field, self._part(child, loop))
        return node

    def _part(self, part: object, loop: Loop) -> object:
        if isinstance(part, ast.Name):
            return self._node(self.trace.at[part], loop) if part.id in self.function.bindings else part
        return self._substituted(part, loop) if isinstance(part, ast.expr | ast.keyword) else part  # type: ignore[arg-type]

    def reduced(self, reduction: Value, operand: ast.expr, loop: Loop) -> ast.expr:
        """The user's reduction call on another operand, for after the loop."""
        call, self._budget, self._index = reduction.node, _MAX_SPELLED_NODES, None
        method = isinstance(call.func, ast.Attribute) and not self.resolver.resolve(call.func, self.function)
        callee = ast.Attribute(operand, call.func.attr) if method else call.func
        # The lanes already have the dtype that `tl.sum(dtype=...)` asked for.
        args = call.args[: 3 - method] if reduction.detail.dtype else call.args

        def part(node: ast.expr, is_operand: bool) -> Any:
            return operand if is_operand and not method else self._part(node, loop)

        try:
            keywords = [ast.keyword(k.arg, part(k.value, k.arg == "input")) for k in call.keywords if k.arg != "dtype"]
            return ast.Call(callee, [part(arg, place == 0) for place, arg in enumerate(args)], keywords)
        except Unspellable:
            raise Refused(Refusal.ARGUMENT) from None

    def read(self, value: Value, tight: bool = False) -> str:
        """The user's own text for a value, in the statement that read it.

        `tight` makes it fit to stand before `.to(...)` or beside `*`.
        """
        if value.op in NAMED:
            return str(value.detail)
        if not isinstance(node := value.node, ast.expr):
            raise Refused(Refusal.TANGLED)
        text = self.source.code(node)
        if isinstance(node, ast.Name | ast.Constant) or (isinstance(node, ast.Call) and _opens_on_first_row(node)):
            return text
        if "\n" in text:
            return f"(\n{self.indented(text)}\n)"
        return f"({text})" if tight and not isinstance(node, _PRIMARY) else text


def _opens_on_first_row(call: ast.Call) -> bool:
    return call.func.end_lineno == call.lineno


def _may_be_triton(name: str, binding: object) -> bool:
    if isinstance(binding, Import):
        return "triton" in binding.module or binding.name in ("tl", "triton")
    return isinstance(binding, ast.Attribute) and binding.attr == "language"


def conditions_of(value: Value) -> list[tuple[Value, bool]]:
    """The conditions under which a name exists, where it does not always."""
    found: list[tuple[Value, bool]] = []
    for _ in range(_MAX_SPELLED_NODES):
        if value.op in ("carried", "result", "bind"):
            value = value.args[0]
        elif value.op == "choice" and is_absent(value.args[1]):  # `tl.zeros(...) if FLAG else None`
            return [*found, (value.args[2], True)]
        elif value.op == "phi":
            then, otherwise, condition = value.args
            if is_absent(then) or is_absent(otherwise):
                found.append((condition, is_absent(otherwise)))
            value = then if is_absent(otherwise) or (then.op == "phi" and otherwise.op != "phi") else otherwise
        else:
            break
    return found


def unparsed(node: ast.expr) -> str:
    """With double quotes, as formatters write strings."""
    code = ast.unparse(node)
    return code if '"' in code or "\\" in code else code.replace("'", '"')


def with_new_axes(node: ast.expr, new_axes: tuple[int, ...], rank: int) -> ast.expr:
    """`node[:, None]`, of the given rank."""
    indices: list[ast.expr] = [ast.Constant(None) if axis in new_axes else ast.Slice() for axis in range(rank)]
    return ast.Subscript(node, ast.Tuple(indices) if rank > 1 else indices[0])


def expanded(code: str, axis: int, rank: int) -> str:
    """Code for a reduction's result with its axis put back, so that it broadcasts over the lanes."""
    return code + ast.unparse(with_new_axes(ast.Name(""), (axis,), rank)) if rank > 1 else code
