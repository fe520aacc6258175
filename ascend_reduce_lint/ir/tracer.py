"""Tracing a kernel's statements into the graph, the way Triton's front end would compile them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import reduce as fold
from typing import Any

from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.expressions import ExpressionTracer, merged
from ascend_reduce_lint.ir.structure import Block, Loop
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import ONE, ZERO, Bind, Carried, Literal, Phi, Result, Value, origin
from ascend_reduce_lint.source.module import Function, assigned_names, defaults, parameters, statements_in
from ascend_reduce_lint.source.resolver import LANGUAGE, Resolver, Variable

MAX_CALL_DEPTH = 6
# Helpers that call helpers can grow a trace exponentially. Past this, a call is not followed.
MAX_INLINED_VALUES = 20_000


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
        self._returned_in: Block | None = None
        self._retyped: dict[ast.stmt, set[str]] = {}
        self._changed: set[str] = set()

    def run(self) -> Trace:
        self.names = {name: self.emit(value) for name, value in self.trace.params.items()}
        self._block(self.function.node.body)
        self.trace.link_users()
        return self.trace

    def constant_of(self, variable: Variable) -> float | None:
        return self._constants(variable)  # type: ignore[no-any-return]

    def inline(self, helper: Function, positional: list[Value], keywords: dict[str, Value]) -> Value | None:
        if not self.resolver.is_jit(helper):
            return None
        arguments = dict(zip((p.arg for p in parameters(helper.node)), positional, strict=False)) | keywords
        inner = Tracer(self.trace, self.resolver, self._constants, self)
        inner.function, inner.inlined, inner.statement = helper, True, self.statement
        inner.names = {name: inner.value_of(default) for name, default in defaults(helper.node).items()} | arguments
        if not self.inlined:
            self.trace.helper_calls.append((helper, dict(inner.names)))
        if self._call_depth >= MAX_CALL_DEPTH or self._root._inlined_values > MAX_INLINED_VALUES:
            return None
        self._root._inlined_values += 4 * len(helper.statements)
        inner._block(helper.node.body)
        return fold(self._either, inner._returns) if inner._returns else Literal(None)

    def _either(self, first: Value, second: Value) -> Value:
        a, b = origin(first), origin(second)
        if a.op is b.op is ops.TUPLE:  # of two lengths, the caller unpacks the one that its arguments lead to
            shared = [self._either(*pair) for pair in zip(a.args, b.args, strict=False)]
            return self.emit(Value(ops.TUPLE, [*shared, *a.args[len(shared) :], *b.args[len(shared) :]]))
        condition = self.emit(Value(ops.UNKNOWN))
        return self.emit(Value(ops.CHOICE, (condition, first, second), *merged(condition, first, second)))

    def _block(self, statements: list[ast.stmt]) -> None:
        values = self.trace.values
        for statement in statements:
            handler = _HANDLERS.get(type(statement), Tracer._unmodelled)
            if not self.inlined:
                self.statement, start = statement, len(values)
                handler(self, statement)
                self.trace.spans[statement] = self.block, start, len(values)
            elif self._returned_in is not self.block:
                handler(self, statement)

    def _unmodelled(self, node: ast.stmt) -> None:
        self._spoil(self.opaque(node), [name for inner in statements_in([node]) for name in assigned_names(inner)])

    def _spoil(self, unknown: Value, names: list[str]) -> None:
        for name in names:
            self._set(self.emit(Bind(ops.BIND, name, (unknown,), None, dtypes.ANY), unknown.node))

    def _set(self, value: Bind | Phi | Result) -> None:
        self.names[value.name] = value
        self._changed.add(value.name)

    def _bind(self, target: ast.expr, value: Value, constexpr: bool = False) -> None:
        if isinstance(target, ast.Name):
            value = Literal(True) if target.id in self.trace.flags_on and not self.inlined else value
            # A plain assignment turns a number into a tensor. A dtype stays what it is.
            static, dtype = constexpr or (value.static and _is_dtype(value)), value.dtype
            if value.static and not dtype.known and (known := number(value)) is not None:
                dtype = dtypes.of_number(known)
            shape = () if constexpr and value.shape is None else value.shape
            self._set(self.emit(Bind(ops.BIND, target.id, (value,), shape, dtype, static), target))
        elif isinstance(target, ast.Tuple | ast.List) and not any(type(e) is ast.Starred for e in target.elts):
            for position, element in enumerate(target.elts):
                self._bind(element, self.item(value, Literal(position), element))
        else:
            unknown = self.emit(Value(ops.UNKNOWN, (value, self.opaque(target))), target)
            self._spoil(unknown, [node.id for node in ast.walk(target) if isinstance(node, ast.Name)])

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
        value = self.operation(node.op, self.value_of(node.target), self.value_of(node.value))
        self._bind(node.target, self.emit(value, node))

    def _expression(self, node: ast.Expr) -> None:
        self.emit(Value(ops.USE, (self.value_of(node.value),)), node)

    def _return(self, node: ast.Return) -> None:
        self._returned_in = self.block
        if node.value:
            self._returns.append(self.value_of(node.value))
            if not self.inlined:
                self.emit(Value(ops.USE, self._returns[-1:]), node)

    def _with(self, node: ast.With) -> None:
        for item in node.items:
            unknown = self.opaque(item.context_expr)
            if item.optional_vars:
                self._bind(item.optional_vars, unknown)
        outer, self.block, before, statement = self.block, Block(self.block), dict(self.names), self.statement
        self._block(node.body)
        self.block, self.statement = outer, statement
        for name, value in list(self.names.items()):
            if before.get(name) is not value:
                self._set(self.emit(Result(ops.RESULT, name, (value,), value.shape, value.dtype), node))

    def _if(self, node: ast.If) -> None:
        condition = self.value_of(node.test)
        if (known := self.decided(condition)) is not None:
            self._block(node.body if known else node.orelse)
            return
        start = self.emit(Value(ops.TEST, (condition,)), node).time
        outer, before, statement, changed_before = self.block, self.names, self.statement, self._changed
        arms = []
        self._changed = set()
        for taken, body in ((True, node.body), (False, node.orelse)):
            self.block, self.names = Block(outer, condition, taken, start), dict(before) if body else before
            self._block(body)
            arms.append(self.names)
        changed = sorted(self._changed)
        self.block, self.names, self.statement, self._changed = outer, before, statement, changed_before
        for name in changed:
            args = condition, *(arm.get(name) or Value(ops.UNDEFINED) for arm in arms)
            self._set(self.emit(Phi(ops.PHI, name, args, *merged(*args)), node))

    def _loop(self, node: ast.For | ast.While) -> None:
        inside = list(statements_in([node]))
        assigned = sorted({name for statement in inside for name in assigned_names(statement)})
        loop = Loop(node, self.block)
        loop.plain = not node.orelse and not any(type(s) in (ast.Break, ast.Continue, ast.Return) for s in inside)
        iterated = self._iterated(node.iter, loop) if isinstance(node, ast.For) else ()
        trace, statement = self.trace, self.statement
        starts = {name: self.names[name] for name in assigned if name in self.names}
        marks = len(trace.values), len(trace.loops), len(trace.helper_calls)
        retyped = self._retyped.setdefault(node, set())
        while True:
            self._body(loop, iterated, starts, retyped)
            # Only unrolling lets a variable change its type. Then the body was traced with a wrong one.
            changed = {name for name, carried in loop.carried.items() if loop.unrolled and _is_retyped(carried)}
            if not changed - retyped:
                break
            retyped |= changed if len(retyped) < 4 else set(assigned)
            del trace.values[marks[0] :], trace.loops[marks[1] :], trace.helper_calls[marks[2] :]
            self.names = {name: value for name, value in self.names.items() if name not in assigned}
            self.statement = statement
        self.block, self.statement = loop.block, statement
        for name in assigned:
            if last := loop.carried.get(name) or self.names.get(name):
                retypes = loop.unrolled and type(last) is Carried and not last.dtype.bases
                dtype = dtypes.merge(last.args[0].dtype, last.args[1].dtype) if retypes else last.dtype
                self._set(self.emit(Result(ops.RESULT, name, (last,), last.shape, dtype), node))
        self._block(node.orelse)

    def _iterated(self, node: ast.expr, loop: Loop) -> tuple[Value, ...]:
        target = (isinstance(node, ast.Call) and self.resolver.dotted(node.func, self.function)) or ""
        name = target.rpartition(".")[2] if target.startswith((LANGUAGE, "builtins.")) else ""
        if name not in ("range", "static_range") or not isinstance(node, ast.Call):
            loop.plain, loop.unrolled = False, True
            return (self.value_of(node),)
        loop.unrolled = name == "static_range"
        given = dict(zip(("arg1", "arg2", "step", *"abcdefg"), map(self.value_of, node.args), strict=False))
        given |= {keyword.arg or "": self.value_of(keyword.value) for keyword in node.keywords}
        if first := given.get("arg1"):
            second = given.get("arg2")
            loop.bounds = (first if second else ZERO, second or first, given.get("step") or ONE)
        return tuple(given.values())

    def _body(self, loop: Loop, iterated: tuple[Value, ...], starts: dict[str, Value], retyped: set[str]) -> None:
        node, values = loop.node, self.trace.values
        self.trace.loops.append(loop)
        self.block, loop.start = loop.body, len(values)
        for name, start in starts.items():
            shape, dtype = (None, dtypes.ANY) if name in retyped else (start.shape, start.dtype)
            if loop.unrolled:
                dtype = dtypes.ANY._replace(bases=dtype.bases) if dtypes.POINTER in dtype.options else dtypes.NUMBER
            carried = self.emit(Carried(ops.CARRIED, name, (start,), shape, dtype), node)
            self.names[name] = loop.carried[name] = carried
            carried.loop = loop
        if isinstance(node, ast.While):
            self.emit(Value(ops.TEST, (self.value_of(node.test),)), node)
        else:
            index = Value(ops.INDEX, iterated, *(((), dtypes.INDEX) if loop.bounds else (None, dtypes.ANY)))
            index.static = loop.unrolled and loop.bounds is not None
            loop.index = self.emit(index, node.target)
            self._bind(node.target, index, index.static)
        self._block(node.body)
        for name, carried in loop.carried.items():
            carried.args = (carried.args[0], self.names[name])
        loop.end = len(values)


def _is_retyped(carried: Carried) -> bool:
    end = carried.args[1]
    moved = dtypes.POINTER in end.dtype.options and not set(carried.dtype.bases) <= set(end.dtype.bases)
    return moved or (carried.shape is not None and not shapes.equal(carried.shape, end.shape))


def _is_dtype(value: Value) -> bool:
    value = origin(value)
    return value.op in (ops.DTYPE, ops.SYMBOL) or (value.op in (ops.CHOICE, ops.PHI) and _is_dtype(value.args[1]))


_HANDLERS: dict[type, Callable[[Tracer, Any], None]] = {
    ast.AnnAssign: Tracer._annotated,
    ast.Assign: Tracer._assign,
    ast.AugAssign: Tracer._augmented,
    ast.Expr: Tracer._expression,
    ast.For: Tracer._loop,
    ast.If: Tracer._if,
    ast.Pass: lambda tracer, node: None,
    ast.Return: Tracer._return,
    ast.While: Tracer._loop,
    ast.With: Tracer._with,
}
