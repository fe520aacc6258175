"""Tracing a kernel's statements into the graph, the way Triton's front end would compile them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import reduce as fold
from typing import Any

from ascend_reduce_lint.ir import functions as language
from ascend_reduce_lint.ir import shapes
from ascend_reduce_lint.ir.expressions import OPERATORS, ExpressionTracer, language_function, merged
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.values import ONE, ZERO, Block, Loop, Trace, Value, literal, origin
from ascend_reduce_lint.source.module import Function, assigned_names, defaults, parameters, statements_in
from ascend_reduce_lint.source.resolver import Resolver, Variable

_MAX_CALL_DEPTH = 5
# Helpers that call helpers can grow a trace exponentially.
_MAX_INLINED_VALUES = 20_000


def is_constexpr(annotation: ast.expr | None) -> bool:
    name = getattr(annotation, "attr", None) or getattr(annotation, "id", None) or getattr(annotation, "value", "")
    return isinstance(name, str) and name.endswith("constexpr")


class Tracer(ExpressionTracer):
    def __init__(
        self, trace: Trace, resolver: Resolver, constants: Callable[[Variable], Any], caller: Tracer | None = None
    ) -> None:
        super().__init__(trace, resolver, trace.function, caller.block if caller else Block(None))
        self._constants = constants
        self._root: Tracer = caller._root if caller else self
        self._call_depth: int = caller._call_depth + 1 if caller else 0
        self._inlined_values = 0
        self._returns: list[Value] = []
        self._reshaped: dict[ast.stmt, set[str]] = {}
        self._changed: set[str] = set()

    def run(self) -> Trace:
        self.names = {name: self.emit(value) for name, value in self.trace.params.items()}
        self._block(self.function.node.body)
        self.trace.link_users()
        return self.trace

    def constant_of(self, variable: Variable) -> Any:
        return self._constants(variable)

    def inline(self, helper: Function, call: language.Call) -> Value | None:
        if not self.resolver.is_jit(helper):
            return None
        names = [parameter.arg for parameter in parameters(helper.node)]
        arguments = dict(zip(names, call.positional, strict=False)) | call.keywords
        inner = Tracer(self.trace, self.resolver, self._constants, self)
        inner.function, inner.inlined, inner.statement = helper, True, self.statement
        inner.names = {name: inner.value_of(default) for name, default in defaults(helper.node).items()} | arguments
        if not self.inlined:
            self.trace.helper_calls.append((helper, dict(inner.names)))
        if self._call_depth >= _MAX_CALL_DEPTH or self._root._inlined_values > _MAX_INLINED_VALUES:
            return None
        before = len(self.trace.values)
        inner._block(helper.node.body)
        self._root._inlined_values += len(self.trace.values) - before + 1
        return fold(self._either, inner._returns) if inner._returns else None

    def _either(self, first: Value, second: Value) -> Value:
        a, b = origin(first), origin(second)
        if a.op == b.op == "tuple":  # of two lengths, the caller unpacks the one that its arguments lead to
            shared = [self._either(*pair) for pair in zip(a.args, b.args, strict=False)]
            return Value("tuple", [*shared, *a.args[len(shared) :], *b.args[len(shared) :]])
        return merged("choice", first, second, Value("undefined"))

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if not self.inlined:
                self.statement = statement
            _HANDLERS.get(type(statement), Tracer._unmodelled)(self, statement)

    def _unmodelled(self, node: ast.stmt) -> None:
        effect = self.opaque(node)
        for statement in statements_in([node]):
            for name in assigned_names(statement):
                self._set(name, effect)

    def _set(self, name: str, value: Value) -> None:
        self.names[name] = value
        self._changed.add(name)

    def _bind(self, target: ast.expr, value: Value, constexpr: bool = False) -> None:
        if isinstance(target, ast.Name):
            # A plain assignment turns a number into a tensor. A dtype stays what it is.
            static = constexpr or (value.static and _is_dtype(value))
            bound = Value("bind", (value,), value.shape, value.dtype, target.id, static)
            self._set(target.id, self.emit(bound, target))
        elif isinstance(target, ast.Tuple | ast.List) and not any(type(e) is ast.Starred for e in target.elts):
            for position, element in enumerate(target.elts):
                self._bind(element, self.item(value, literal(position), element))
        else:
            effect = self.emit(Value("effect", (value, self.opaque(target))))
            for name in (node.id for node in ast.walk(target) if isinstance(node, ast.Name)):
                self._set(name, effect)

    def _assign(self, node: ast.Assign) -> None:
        match node:
            case ast.Assign(targets=[ast.Name() as target]):
                self._bind(target, self.value_of(node.value))
            case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=sources)) if len(targets) == len(sources):
                for element, value in zip(targets, [self.value_of(source) for source in sources], strict=True):
                    self._bind(element, value)
            case ast.Assign(targets=[whole]):
                self._bind(whole, self.value_of(node.value))
            case _:
                self._unmodelled(node)

    def _annotated(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._bind(node.target, self.value_of(node.value), is_constexpr(node.annotation))

    def _augmented(self, node: ast.AugAssign) -> None:
        value = language.binary(OPERATORS[type(node.op)], self.value_of(node.target), self.value_of(node.value))
        self._bind(node.target, self.emit(value, node))

    def _expression(self, node: ast.Expr) -> None:
        self.emit(Value("effect", (self.value_of(node.value),)), node)

    def _return(self, node: ast.Return) -> None:
        if node.value:
            self._returns.append(self.value_of(node.value))
            if not self.inlined:
                self.emit(Value("effect", self._returns[-1:]), node)

    def _with(self, node: ast.With) -> None:
        for item in node.items:
            effect = self.opaque(item.context_expr)
            if item.optional_vars:
                self._bind(item.optional_vars, effect)
        outer, self.block = self.block, Block(self.block)
        self._block(node.body)
        self.block = outer

    def _if(self, node: ast.If) -> None:
        condition = self.value_of(node.test)
        if self.inlined and condition.static and (known := number(condition)) is not None:
            self._block(node.body if known else node.orelse)
            return
        self.emit(Value("effect", (condition,)), node)
        outer, before, statement, changed_before = self.block, self.names, self.statement, self._changed
        arms = []
        self._changed = set()
        for taken, body in ((True, node.body), (False, node.orelse)):
            self.block, self.names = Block(outer, condition, taken), dict(before) if body else before
            self._block(body)
            arms.append(self.names)
        changed = sorted(self._changed)
        self.block, self.names, self.statement, self._changed = outer, before, statement, changed_before
        for name in changed:
            then, otherwise = (arm.get(name) or Value("undefined") for arm in arms)
            phi = merged("phi", then, otherwise, condition)
            phi.detail = name
            self._set(name, self.emit(phi, node))

    def _loop(self, node: ast.For | ast.While) -> None:
        inside = list(statements_in([node]))
        assigned = {name for statement in inside for name in assigned_names(statement)}
        loop = Loop(node, self.block, dict(self.names), assigned)
        loop.plain = not node.orelse and not any(type(s) in (ast.Break, ast.Continue, ast.Return) for s in inside)
        iterated = self._iterated(node.iter, loop) if isinstance(node, ast.For) else ()
        trace, statement = self.trace, self.statement
        marks = len(trace.values), len(trace.loops), len(trace.helper_calls)
        reshaped = self._reshaped.setdefault(node, set())
        while True:
            self._body(loop, iterated, reshaped)
            # Only unrolling lets a variable change its shape. Then the body was traced with a wrong one.
            changed = {
                name
                for name, carried in loop.carried.items()
                if loop.unrolled
                and carried.shape is not None
                and not shapes.equal(carried.shape, carried.args[1].shape)
            }
            if not changed:
                break
            reshaped |= changed if len(reshaped) < 4 else assigned
            del trace.values[marks[0] :], trace.loops[marks[1] :], trace.helper_calls[marks[2] :]
        self.block, self.statement = loop.block, statement
        for name in sorted(assigned):
            if last := loop.carried.get(name) or self.names.get(name):
                self._set(name, self.emit(Value("result", (last,), last.shape, last.dtype, name), node))
        self._block(node.orelse)

    def _iterated(self, node: ast.expr, loop: Loop) -> tuple[Value, ...]:
        target = self.resolver.dotted(node.func, self.function) if isinstance(node, ast.Call) else None
        name = "range" if target == "builtins.range" else target and language_function(target)
        if name not in ("range", "static_range") or not isinstance(node, ast.Call):
            loop.plain, loop.unrolled = False, True
            return (self.value_of(node),)
        loop.unrolled = name == "static_range"
        keywords = {keyword.arg or "": self.value_of(keyword.value) for keyword in node.keywords}
        call = language.Call(name, [self.value_of(arg) for arg in node.args], keywords)
        first, second = call.get(0, "arg1"), call.get(1, "arg2")
        if first:
            loop.bounds = (first if second else ZERO, second or first, call.get(2, "step") or ONE)
        return tuple(call.all())

    def _body(self, loop: Loop, iterated: tuple[Value, ...], reshaped: set[str]) -> None:
        node, values = loop.node, self.trace.values
        self.trace.loops.append(loop)
        self.block, self.names, loop.start = loop.body, dict(loop.entry), len(values)
        for name in sorted(loop.assigned):
            if start := loop.entry.get(name):
                shape = None if name in reshaped else start.shape
                carried = Value("carried", (start,), shape, None if loop.unrolled else start.dtype, name)
                self.names[name] = loop.carried[name] = self.emit(carried, node)
        if isinstance(node, ast.While):
            self.emit(Value("effect", (self.value_of(node.test),)), node)
        else:
            scalar = loop.bounds is not None
            index = Value("index", iterated, () if scalar else None, "int" if scalar else None, None, loop.unrolled)
            loop.index = self.emit(index, node.target)
            self._bind(node.target, index, loop.unrolled)
        self._block(node.body)
        for name, carried in loop.carried.items():
            carried.args = (carried.args[0], self.names[name])
        loop.end = len(values)


def _is_dtype(value: Value) -> bool:
    value = origin(value)
    return value.op in ("dtype", "symbol") or (value.op in ("choice", "phi") and _is_dtype(value.args[0]))


_HANDLERS: dict[type, Callable[[Tracer, Any], None]] = {
    ast.AnnAssign: Tracer._annotated,
    ast.Assign: Tracer._assign,
    ast.AugAssign: Tracer._augmented,
    ast.Expr: Tracer._expression,
    ast.For: Tracer._loop,
    ast.If: Tracer._if,
    ast.Return: Tracer._return,
    ast.While: Tracer._loop,
    ast.With: Tracer._with,
}
