"""Tracing one expression into the graph."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from functools import reduce as fold
from typing import Any

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir import functions as language
from ascend_reduce_lint.ir.symbolic import compute, number
from ascend_reduce_lint.ir.values import Block, Trace, Value, literal, origin
from ascend_reduce_lint.source.module import Function
from ascend_reduce_lint.source.resolver import LANGUAGE, Resolver, Target, Variable

MAX_DEPTH = 1000
OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is"},
    **{ast.IsNot: "is not", ast.And: "and", ast.Or: "or", ast.USub: "neg", ast.Not: "not", ast.Invert: "~"},
}
_BUILTINS = {"builtins.min": "minimum", "builtins.max": "maximum", "builtins.abs": "abs"}
_BUILTINS |= {"triton.cdiv": "cdiv", "triton.next_power_of_2": "next_power_of_2"}
_INFINITIES = frozenset({"math.inf", "torch.inf", "numpy.inf"})


@lru_cache(maxsize=1024)
def _function_named(dotted: str) -> str | None:
    if dotted.startswith((f"{LANGUAGE}.", "triton.extra.")):
        module, _, name = dotted.rpartition(".")
        # libdevice's max and min are element-wise.
        return {"max": "maximum", "min": "minimum"}.get(name, name) if module.endswith(("math", "device")) else name
    return _BUILTINS.get(dotted)


def language_function(target: Target) -> str | None:
    """The name of the Triton function that `target` is."""
    return _function_named(target) if type(target) is str else None


class ExpressionTracer(ABC):
    def __init__(self, trace: Trace, resolver: Resolver, function: Function, block: Block) -> None:
        self.trace = trace
        self.resolver = resolver
        self.function = function
        self.block = block
        self.inlined = False
        self.names: dict[str, Value] = {}
        self.statement: ast.stmt | None = None
        self._depth = 0

    @abstractmethod
    def inline(self, helper: Function, call: language.Call) -> Value | None:
        """Trace a call to another jit function, and give what it returns."""

    @abstractmethod
    def constant_of(self, variable: Variable) -> Any:
        """The number that a variable outside the kernel holds, or None."""

    def emit(self, value: Value, node: ast.AST | None = None) -> Value:
        values = self.trace.values
        value.node = node
        value.statement = self.statement
        value.block = self.block
        value.inlined = self.inlined
        value.time = len(values)
        values.append(value)
        return value

    def value_of(self, node: Any) -> Value:
        kind = type(node)
        if kind is ast.Name:
            value = self.names.get(node.id) or self._outer_name(node)
            if not self.inlined:
                self.trace.at[node] = value
            return value
        if kind is ast.Constant:
            return literal(node.value, node)
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise SourceError(f"line {node.lineno}: an expression is nested more than {MAX_DEPTH} deep")
        value = _HANDLERS.get(kind, ExpressionTracer.opaque)(self, node)
        self._depth -= 1
        return value

    def opaque(self, node: ast.AST) -> Value:
        """Something that we do not model. It still reads every name that it mentions."""
        read = [self.value_of(child) for child in ast.walk(node) if type(child) is ast.Name]
        return self.emit(Value("effect", read), node)

    def _outer_name(self, node: ast.Name) -> Value:
        if node.id in self.function.bindings:  # a local that is read before it is assigned
            return Value("undefined")
        return self._outer(self.resolver.lookup(node.id, self.function.parent), node)

    def _outer(self, targets: list[Target], node: ast.expr) -> Value:
        value = Value("symbol", (), None, None, targets, True)
        if len(targets) == 1 and isinstance(target := targets[0], Variable):
            known = self.constant_of(target)
            value = Value("global", (), (), literal(known).dtype, (target, known), True)
        elif len(targets) == 1 and isinstance(target, str):
            name = target.rpartition(".")[2]
            if name in dtypes.BITS and target.startswith(LANGUAGE):
                value = Value("dtype", (), (), name, None, True)
            elif target in _INFINITIES:
                value = literal(float("inf"))
            else:
                value.detail = target
        value.node, value.inlined = node, self.inlined
        return value

    def _is_outer(self, node: ast.expr) -> bool:
        while type(node) is ast.Attribute:
            node = node.value
        return type(node) is ast.Name and node.id not in self.function.bindings

    def _attribute(self, node: ast.Attribute) -> Value:
        if self._is_outer(node) and (targets := self.resolver.resolve(node, self.function.parent)):
            return self._outer(targets, node)
        base, name = self.value_of(node.value), node.attr
        if name == "value" and base.static:
            return base
        if name in ("dtype", "type"):
            value = Value("dtype", (base,), (), base.dtype, None, True)
            if not dtypes.is_definite(value.dtype):
                value.dtype = base.dtype if base.dtype in ("float", "int") else origin(base)
        elif name in ("element_ty", "scalar") and origin(base).op == "dtype" and origin(base).args:
            owner = origin(base).args[0]
            value = Value("dtype", (base,), (), language.element_type(owner) or owner.dtype, None, True)
        elif name == "shape":
            value = Value("shape_of", (base,), (), None, None, True)
        elif name == "T":
            value = language.apply(language.Call("permute", [base], {}))
        else:
            value = Value("attribute", (base,), None, None, name, base.static)
        return self.emit(value, node)

    def _binary(self, node: ast.BinOp) -> Value:
        op = OPERATORS[type(node.op)]
        left, right = self.value_of(node.left), self.value_of(node.right)
        if op == "@" or (left.op in ("tuple", "shape_of") or right.op in ("tuple", "shape_of")):
            return self.emit(Value("call", (left, right)), node)
        return self.emit(language.binary(op, left, right), node)

    def _compare(self, node: ast.Compare) -> Value:
        op = OPERATORS.get(type(node.ops[0]))
        if op is None or len(node.ops) > 1:
            return self.opaque(node)
        return self.emit(language.binary(op, self.value_of(node.left), self.value_of(node.comparators[0])), node)

    def _boolean(self, node: ast.BoolOp) -> Value:
        op = OPERATORS[type(node.op)]
        value = fold(lambda left, right: self.emit(language.binary(op, left, right)), map(self.value_of, node.values))
        value.node = node
        return value

    def _unary(self, node: ast.UnaryOp) -> Value:
        operand = self.value_of(node.operand)
        if (op := OPERATORS.get(type(node.op))) is None:
            return operand
        if op == "neg" and operand.op == "literal" and (negated := compute(op, operand.detail)) is not None:
            return literal(negated, node)
        dtype = "int1" if op == "not" else operand.dtype
        return self.emit(Value(op, (operand,), operand.shape, dtype, None, operand.static), node)

    def _choice(self, node: ast.IfExp) -> Value:
        condition, then, otherwise = self.value_of(node.test), self.value_of(node.body), self.value_of(node.orelse)
        return self.emit(merged("choice", then, otherwise, condition), node)

    def _tuple(self, node: ast.Tuple | ast.List) -> Value:
        if any(type(item) is ast.Starred for item in node.elts):
            return self.opaque(node)
        items = [self.value_of(item) for item in node.elts]
        return self.emit(Value("tuple", items, None, None, None, all(item.static for item in items)), node)

    def _subscript(self, node: ast.Subscript) -> Value:
        base = self.value_of(node.value)
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        new_axes = tuple(i for i, index in enumerate(indices) if type(index) is ast.Constant and index.value is None)
        whole = sum(type(i) is ast.Slice and not (i.lower or i.upper or i.step) for i in indices)
        if len(new_axes) + whole == len(indices) and origin(base).op not in ("tuple", "shape_of"):
            return self.emit(language.expanded(base, new_axes), node) if new_axes else base
        return self.item(base, self.value_of(node.slice), node)

    def item(self, base: Value, index: Value, node: ast.AST) -> Value:
        items, position, whole = shapes.elements(base), number(index), origin(base)
        if items is not None and isinstance(position, int) and -len(items) <= position < len(items):
            found = items[position]
            return self.emit(Value("call", (base,), found.shape, found.dtype, found, found.static), node)
        value = Value("item", (base, index), None, None, position)
        if whole.op == "split" or (whole.op == "reduce" and whole.detail.indexed):
            value.shape, value.dtype = whole.shape, "int32" if whole.op == "reduce" and position else whole.dtype
        elif whole.op == "param" and whole.shape == () and not whole.static:  # a launch passed a tuple of pointers
            value.shape = ()
        return self.emit(value, node)

    def _call(self, node: ast.Call) -> Value:
        if any(type(arg) is ast.Starred for arg in node.args) or any(k.arg is None for k in node.keywords):
            return self.opaque(node)
        callee = node.func
        targets: list[Target] = []
        receiver: list[Value] = []
        if self._is_outer(callee):
            targets = self.resolver.resolve(callee, self.function.parent)
        if not targets:
            receiver = [self.value_of(callee.value if type(callee) is ast.Attribute else callee)]
        call = language.Call(
            callee.attr if receiver and type(callee) is ast.Attribute else "",
            receiver + [self.value_of(arg) for arg in node.args],
            {keyword.arg or "": self.value_of(keyword.value) for keyword in node.keywords},
        )
        if not targets:
            method = not receiver[0].static
            value = self._builtin(call) if method else Value("call", call.all(), static=len(call.all()) == 1)
        elif len(targets) == 1:
            value = self._call_target(targets[0], call)
        else:
            results = [self._call_target(target, call) for target in targets]
            value = Value("call", call.all(), fold(shapes.merge, (result.shape for result in results)))
            value.dtype = fold(dtypes.merge, (result.dtype for result in results))
        if value.op == "literal":
            return literal(value.detail, node)
        if not self.inlined:
            self.trace.at[node] = value
        return self.emit(value, node)

    def _call_target(self, target: Target, call: language.Call) -> Value:
        if name := language_function(target):
            call.name = name
            return self._builtin(call)
        if isinstance(target, Function) and (result := self.inline(target, call)):
            return Value("call", call.all(), result.shape, result.dtype, result, result.static)
        if target == "builtins.float" and len(call.all()) == 1 and (text := origin(call.all()[0])).op == "literal":
            try:
                return literal(float(text.detail))
            except (TypeError, ValueError, OverflowError):
                pass
        scalar = target in ("builtins.float", "builtins.int") and all(arg.static for arg in call.all())
        return Value("call", call.all(), () if scalar else None, static=scalar)

    def _builtin(self, call: language.Call) -> Value:
        if call.name == "reduce" and (combiner := call.get(2, "combine_fn")) and combiner.op == "symbol":
            match combiner.detail:
                case [Function() as helper]:
                    sides = [Value("param", detail="left"), Value("param", detail="right")]
                    result = self.inline(helper, language.Call("", sides, {}))
                    combiner.detail = result and language.combiner_operator(result, *sides)
        return language.apply(call)


def is_absent(value: Value) -> bool:
    """Undefined or None: whoever computes with it has taken another path."""
    value = origin(value)
    return value.op == "undefined" or (value.op == "literal" and value.detail is None)


def merged(op: str, then: Value, otherwise: Value, condition: Value) -> Value:
    """A value that is one of two."""
    first, second = otherwise if is_absent(then) else then, then if is_absent(otherwise) else otherwise
    static = first.static and second.static and condition.static
    shape, dtype = shapes.merge(first.shape, second.shape), dtypes.merge(first.dtype, second.dtype)
    if shape is None and condition.static:
        shape = shapes.choose(condition, first.shape, second.shape)
    return Value(op, (then, otherwise, condition), shape, dtype, None, static)


_HANDLERS: dict[type, Callable[[ExpressionTracer, Any], Value]] = {
    ast.Attribute: ExpressionTracer._attribute,
    ast.BinOp: ExpressionTracer._binary,
    ast.BoolOp: ExpressionTracer._boolean,
    ast.Call: ExpressionTracer._call,
    ast.Compare: ExpressionTracer._compare,
    ast.IfExp: ExpressionTracer._choice,
    ast.List: ExpressionTracer._tuple,
    ast.Subscript: ExpressionTracer._subscript,
    ast.Tuple: ExpressionTracer._tuple,
    ast.UnaryOp: ExpressionTracer._unary,
}
