"""Finding an expression that gives a value at some other place of the kernel."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Callable, Iterable, Mapping

from ascend_reduce_lint.analysis.facts import Fact, facts_of, flags_among, flags_needed_by
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.expressions import OPERATORS
from ascend_reduce_lint.ir.structure import Place
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Alias, Bind, Global, Literal, Named, Reduce, Value
from ascend_reduce_lint.source.resolver import Resolver

_NODES = {op: kind for kind, op in OPERATORS.items()}
_COPIED = frozenset({ops.CHOICE, ops.DTYPE, ops.SHAPE, ops.TUPLE, ops.ATTRIBUTE, ops.ALIAS})
_MAX_NODES = 200


class Unavailable(Exception):
    """The value has no expression at that place."""


def in_statement(value: Value, place: Place) -> bool:
    """Whether the value's own text can stand at the place, whatever it reads."""
    own = value.statement is place.statement and not place.after and not value.inlined
    own &= value.block.loop is place.block.loop  # a loop's variable is not there before the loop
    return own and isinstance(value.node, ast.expr) and not isinstance(value, Named)


class Expressions:
    """`hoist` names a constexpr that the kernel had turned into a tensor by assigning it."""

    def __init__(
        self, trace: Trace, resolver: Resolver, hoist: Callable[[Bind, ast.expr], ast.expr] = lambda _, node: node
    ) -> None:
        self.trace, self.resolver, self.hoist = trace, resolver, hoist

    def at(
        self, value: Value, place: Place, facts: Iterable[Fact] = (), given: Mapping[Value, ast.expr] | None = None
    ) -> ast.expr:
        """`facts` hold there besides those of its block. `given` has expressions for some of the value's inputs."""
        self._place, self._given, self._budget = place, given or {}, _MAX_NODES
        self._facts = frozenset(facts)
        return self._node(value)

    def has(self, value: Value, place: Place, facts: Iterable[Fact] = (), given: Iterable[Value] = ()) -> bool:
        try:
            self.at(value, place, facts, dict.fromkeys(given, ast.Name("_")))
        except Unavailable:
            return False
        return True

    def _node(self, value: Value) -> ast.expr:
        self._budget -= 1
        if self._budget < 0:
            raise Unavailable
        if value in self._given:
            return self._given[value]
        if type(value) is Literal:
            return self._literal(value.constant)
        if isinstance(value, Named):
            return self._named(value)
        if not self._given and in_statement(value, self._place) and isinstance(value.node, ast.expr):
            return value.node
        if type(value) is Alias and value.static and value.target.static:
            return self._node(value.target)
        if value.time < 0 and value.op in (ops.GLOBAL, ops.SYMBOL, ops.DTYPE):
            return self._outer(value)
        if issubclass(kind := _NODES.get(value.op, ast.AST), ast.operator) and not isinstance(value.node, ast.Call):
            return ast.BinOp(self._node(value.args[0]), kind(), self._node(value.args[1]))
        if value.time < 0 and value.op is ops.CHOICE:
            return ast.IfExp(*map(self._node, value.args))
        if value.time < 0 and issubclass(kind, ast.cmpop):
            return ast.Compare(self._node(value.args[0]), [kind()], [self._node(value.args[1])])
        if not isinstance(value.node, ast.expr):
            raise Unavailable
        replaced: dict[ast.AST, ast.expr] = {}
        self._check_repeatable(value, replaced)
        return self._copied(value.node, replaced)  # type: ignore[return-value]

    def _named(self, value: Named) -> ast.expr:
        if not value.inlined and self.trace.meaning(value.name, self._place) is value:
            needed = flags_needed_by(value)
            if not needed or needed <= flags_among(self._facts | facts_of(self._place.block)):
                return ast.Name(value.name)
        if type(value) is not Bind:
            raise Unavailable
        node = self._node(value.args[0])
        return self.hoist(value, node) if value.args[0].static and not value.static else node

    def _literal(self, constant: object) -> ast.expr:
        if isinstance(constant, float) and not math.isfinite(constant):
            if self.trace.function.owner_of("float"):
                raise Refused(Refusal.SHADOWED)
            return ast.Call(ast.Name("float"), [ast.Constant(str(constant))], [])
        if isinstance(constant, int | float) and constant < 0:
            return ast.UnaryOp(ast.USub(), ast.Constant(-constant))
        return ast.Constant(constant)  # type: ignore[arg-type]

    def _outer(self, value: Value) -> ast.expr:
        """A helper's global may go by the same name here."""
        assert isinstance(value.node, ast.expr)
        own = [value.variable] if type(value) is Global else None
        if value.inlined and self.resolver.resolve(value.node, self.trace.function) != own:
            raise Unavailable
        return value.node

    def _check_repeatable(self, value: Value, replaced: dict[ast.AST, ast.expr]) -> None:
        """Its text must only compute. A reduction is only repeated on an operand that is given."""
        reduces = type(value) is Reduce and not self._given
        if value.inlined or reduces or not (value.op.pure or value.op in _COPIED) or value.op is ops.DOT:
            raise Unavailable
        for arg in value.args:
            if arg in self._given and not isinstance(arg, Named):
                replaced[arg.node] = self._given[arg]
            elif arg.time >= 0 and not isinstance(arg, Named) and arg.statement is value.statement:
                self._check_repeatable(arg, replaced)

    def _copied(self, part: object, replaced: dict[ast.AST, ast.expr]) -> object:
        if isinstance(part, list):
            return [self._copied(item, replaced) for item in part]
        if not isinstance(part, ast.expr | ast.keyword):
            return part
        if part in replaced:
            return replaced[part]
        if isinstance(part, ast.Name):
            return self._node(self.trace.at[part]) if part.id in self.trace.function.bindings else part
        twin = copy.copy(part)
        for name, child in ast.iter_fields(part):
            setattr(twin, name, self._copied(child, replaced))
        return twin
