"""Tracing one expression into the graph."""

from __future__ import annotations

import ast
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from functools import reduce as fold
from typing import Any, TypeVar

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.host.arithmetic import SYMBOLS, compute
from ascend_reduce_lint.ir import dtypes, functions, ops, shapes
from ascend_reduce_lint.ir.dtypes import DType
from ascend_reduce_lint.ir.functions import Call, binary
from ascend_reduce_lint.ir.operators import BY_COMBINE, Operator
from ascend_reduce_lint.ir.ops import Op
from ascend_reduce_lint.ir.structure import Block
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import (
    NOWHERE,
    Alias,
    Bind,
    Global,
    Literal,
    Nan,
    Param,
    Reduce,
    Shape,
    Symbol,
    Value,
    is_absent,
    origin,
)
from ascend_reduce_lint.source.module import Function
from ascend_reduce_lint.source.resolver import LANGUAGE, Resolver, Target, Variable

MAX_DEPTH = 1000
OPERATORS: dict[type, Op] = {kind: ops.BY_NAME[name] for kind, name in SYMBOLS.items() if name in ops.BY_NAME}
_OUTSIDE = {"builtins.min": ops.MINIMUM, "builtins.max": ops.MAXIMUM, "builtins.abs": ops.ABS}
_OUTSIDE |= {"triton.cdiv": ops.CDIV, "triton.next_power_of_2": ops.NEXT_POWER_OF_2, "builtins.float": ops.FLOAT}
_PLAIN_PYTHON = ("triton.cdiv", "triton.next_power_of_2")
_INFINITIES = frozenset({"math.inf", "torch.inf", "numpy.inf"})
_Value = TypeVar("_Value", bound=Value)


@lru_cache(maxsize=1024)
def _function_named(dotted: str) -> Op | None:
    if not dotted.startswith((f"{LANGUAGE}.", "triton.extra.")):
        return _OUTSIDE.get(dotted)
    module, _, name = dotted.rpartition(".")
    if module.endswith(("math", "device")):  # libdevice's max and min are element-wise
        name = {"max": "maximum", "min": "minimum"}.get(name, name)
    return ops.BY_NAME.get(name)


def function_of(target: Target) -> Op | None:
    """The row of the function that `target` is."""
    return _function_named(target) if type(target) is str else None


class ExpressionTracer(ABC):
    def __init__(self, trace: Trace, resolver: Resolver, function: Function, block: Block) -> None:
        self.trace = trace
        self.resolver = resolver
        self.function = function
        self.block = block
        self.inlined = False
        self.names: dict[str, Value] = {}
        self.statement: ast.stmt = NOWHERE
        self._depth = 0

    @abstractmethod
    def inline(self, helper: Function, positional: list[Value], keywords: dict[str, Value]) -> Value | None:
        """Trace a call to another jit function, and give what it returns."""

    @abstractmethod
    def constant_of(self, variable: Variable) -> float | None:
        """The number that a variable outside the kernel holds."""

    def emit(self, value: _Value, node: ast.expr | ast.stmt = NOWHERE) -> _Value:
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
            return Literal(node.value, node)
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise SourceError(f"line {node.lineno}: an expression is nested more than {MAX_DEPTH} deep")
        value = _HANDLERS.get(kind, ExpressionTracer.opaque)(self, node)
        self._depth -= 1
        return value

    def decided(self, condition: Value) -> bool | None:
        """Whether only one arm of a branch is traced. In the kernel's own text both are, as both may be rewritten."""
        if self.inlined:
            known = number(condition) if condition.static else None
            return None if known is None else bool(known)
        flag = condition.args[0] if condition.op is ops.NOT else condition
        return flag is condition if type(flag) is Bind and flag.name in self.trace.flags_on else None

    def opaque(self, node: ast.expr | ast.stmt) -> Value:
        """Something that we do not model. It still reads every name that it mentions."""
        read = [self.value_of(child) for child in ast.walk(node) if type(child) is ast.Name]
        return self.emit(Value(ops.UNKNOWN, read), node)

    def _outer_name(self, node: ast.Name) -> Value:
        if node.id in self.function.bindings:  # a local that is read before it is assigned
            return Value(ops.UNDEFINED)
        return self._outer(self.resolver.lookup(node.id, self.function.parent), node)

    def _outer(self, targets: list[Target], node: ast.expr) -> Value:
        target = targets[0] if len(targets) == 1 else None
        value: Value
        if isinstance(target, Variable):
            value = Global(target, self.constant_of(target))
        elif not isinstance(target, str):
            value = Symbol(targets)
        elif (scalar := dtypes.BY_NAME.get(target.rpartition(".")[2])) and target.startswith(LANGUAGE):
            value = Value(ops.DTYPE, (), (), dtypes.only(scalar), True)
        else:
            value = Literal(math.inf) if target in _INFINITIES else Symbol(targets)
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
            if base.dtype.token is None and not base.dtype.known:
                base.dtype = base.dtype._replace(token=base)
            value = Value(ops.DTYPE, (base,), (), base.dtype, True)
        elif name in ("element_ty", "scalar") and origin(base).op is ops.DTYPE:
            # `x.type.element_ty` is the dtype of a tile, and what a single pointer points to.
            owner, of_pointer = origin(base).dtype, getattr(node.value, "attr", "") == "dtype" and name != "scalar"
            dtype = (
                dtypes.elements_of(owner) if of_pointer else dtypes.ANY if dtypes.POINTER in owner.options else owner
            )
            value = Value(ops.DTYPE, (base,), (), dtype, True)
        elif name == "shape":
            value = Value(ops.SHAPE, (base,), (), static=True)
        elif name == "T":
            value = functions.apply(Call(ops.PERMUTE, [base], {}))
        else:
            value = Value(ops.ATTRIBUTE, (base,), static=base.static)
        return self.emit(value, node)

    def _binary(self, node: ast.BinOp) -> Value:
        return self.emit(self.operation(node.op, self.value_of(node.left), self.value_of(node.right)), node)

    def operation(self, kind: ast.operator, left: Value, right: Value) -> Value:
        op = OPERATORS.get(type(kind))
        if op is None or left.op in (ops.TUPLE, ops.SHAPE) or right.op in (ops.TUPLE, ops.SHAPE):
            return Value(ops.UNKNOWN, (left, right))
        return binary(op, left, right)

    def _compare(self, node: ast.Compare) -> Value:
        op = OPERATORS.get(type(node.ops[0]))
        if op is None or len(node.ops) > 1:
            return self.opaque(node)
        return self.emit(binary(op, self.value_of(node.left), self.value_of(node.comparators[0])), node)

    def _boolean(self, node: ast.BoolOp) -> Value:
        op = OPERATORS[type(node.op)]
        value = fold(lambda left, right: self.emit(binary(op, left, right)), map(self.value_of, node.values))
        value.node = node
        return value

    def _unary(self, node: ast.UnaryOp) -> Value:
        operand = self.value_of(node.operand)
        if (op := OPERATORS.get(type(node.op))) is None:
            return operand
        if op is ops.NEG and type(operand) is Literal and (negated := compute(op.fold, operand.constant)) is not None:
            return Literal(negated, node)
        dtype = dtypes.BOOL if op is ops.NOT and operand.static else operand.dtype
        return self.emit(Value(op, (operand,), operand.shape, dtype, operand.static), node)

    def _choice(self, node: ast.IfExp) -> Value:
        condition, outer = self.value_of(node.test), self.block
        if (known := self.decided(condition)) is not None:
            return self.value_of(node.body if known else node.orelse)
        arms, start = [], len(self.trace.values)
        for taken, arm in ((True, node.body), (False, node.orelse)):
            self.block = Block(outer, condition, taken, start)
            arms.append(self.value_of(arm))
        self.block = outer
        return self.emit(Value(ops.CHOICE, (condition, *arms), *merged(condition, *arms)), node)

    def _tuple(self, node: ast.Tuple | ast.List) -> Value:
        if any(type(item) is ast.Starred for item in node.elts):
            return self.opaque(node)
        items = [self.value_of(item) for item in node.elts]
        return self.emit(Value(ops.TUPLE, items, static=all(item.static for item in items)), node)

    def _subscript(self, node: ast.Subscript) -> Value:
        base = self.value_of(node.value)
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        new_axes = tuple(i for i, index in enumerate(indices) if type(index) is ast.Constant and index.value is None)
        whole = sum(type(i) is ast.Slice and not (i.lower or i.upper or i.step) for i in indices)
        if len(new_axes) + whole == len(indices) and origin(base).op not in (ops.TUPLE, ops.SHAPE):
            return self.emit(functions.expanded(base, new_axes), node) if new_axes else base
        return self.item(base, self.value_of(node.slice), node)

    def item(self, base: Value, index: Value, node: ast.expr) -> Value:
        items, position, whole = shapes.elements(base), number(index), origin(base)
        if items is not None and isinstance(position, int) and -len(items) <= position < len(items):
            return self.emit(Alias((base,), items[position], base.static), node)
        value = Value(ops.ITEM, (base, index))
        if whole.op is ops.SPLIT or (type(whole) is Reduce and whole.indexed):
            is_index = whole.op is not ops.SPLIT and position
            value.shape, value.dtype = whole.shape, dtypes.only(dtypes.INT32) if is_index else whole.dtype
        elif type(whole) is Param and self.trace.launched and not whole.static:  # a tuple of pointers
            value.shape = ()
        return self.emit(value, node)

    def _call(self, node: ast.Call) -> Value:
        if any(type(arg) is ast.Starred for arg in node.args) or any(k.arg is None for k in node.keywords):
            return self.opaque(node)
        callee = node.func
        targets = self.resolver.resolve(callee, self.function.parent) if self._is_outer(callee) else []
        receiver = [] if targets else [self.value_of(callee.value if type(callee) is ast.Attribute else callee)]
        positional = receiver + [self.value_of(arg) for arg in node.args]
        keywords = {keyword.arg or "": self.value_of(keyword.value) for keyword in node.keywords}
        if len(targets) == 1:
            value = self._call_target(targets[0], positional, keywords)
        elif not targets and (op := ops.BY_NAME.get(getattr(callee, "attr", ""))) and op.method:
            value = self._function(Call(op, positional, keywords))
        elif not targets and len(positional) == 1 and origin(receiver[0]).op is ops.DTYPE:  # `x.dtype.is_fp16()`
            value = Value(ops.ATTRIBUTE, positional, (), dtypes.PYTHON_NUMBER, True)
        else:
            value = Value(ops.UNKNOWN, [*positional, *keywords.values()])
            results = [self._call_target(target, positional, keywords) for target in targets]
            if results and all(same(results[0], other) and other.dtype == results[0].dtype for other in results[1:]):
                value = results[0]  # one function, imported in several ways
            elif results:
                value.shape = fold(shapes.merge, (result.shape for result in results))
                value.dtype = fold(dtypes.merge, (result.dtype for result in results))
        if type(value) is Literal:
            value.node = node
            return value
        if not self.inlined:
            self.trace.at[node] = value
        return self.emit(value, node)

    def _call_target(self, target: Target, positional: list[Value], keywords: dict[str, Value]) -> Value:
        op, args = function_of(target), [*positional, *keywords.values()]
        if op is ops.FLOAT and len(args) == 1:
            if type(text := origin(args[0])) is Literal and (known := compute(float, text.constant)) is not None:
                return Literal(known)
            return Value(op, args, (), dtypes.PYTHON_FLOAT, True)
        if op and target in ("builtins.max", "builtins.min") and len(args) > 2 and not keywords:
            return functions.extremum(
                op, fold(lambda a, b: self.emit(functions.extremum(op, a, b)), args[:-1]), args[-1]
            )
        if op:
            value = self._function(Call(op, positional, keywords))
            value.static |= target in _PLAIN_PYTHON and all(arg.static for arg in args)
            return value
        if isinstance(target, Function) and (result := self.inline(target, positional, keywords)):
            return Alias([arg for arg in args if arg is not result], result, False)
        if target in ("builtins.int", "builtins.len"):
            return Value(ops.ATTRIBUTE, args, (), dtypes.INDEX, True)
        return Value(ops.UNKNOWN, args)

    def _function(self, call: Call) -> Value:
        if call.op is ops.FMA or call.op is ops.CONSTEXPR:
            args = [call.named[name] for name in call.op.parameters if name in call.named]
            if len(args) != len(call.op.parameters):
                return Value(ops.UNKNOWN, call.all)
            if call.op is ops.CONSTEXPR:
                return Alias((), args[0], True)
            return binary(ops.ADD, self.emit(binary(ops.MUL, args[0], args[1])), args[2])
        value = functions.apply(call)
        if call.op is ops.REDUCE and type(value) is Reduce:
            value.operator, value.nan = self._combined_by(call.named.get("combine_fn"))
        return value

    def _combined_by(self, combiner: Value | None) -> tuple[Operator | None, Nan]:
        """The operator that a `tl.reduce` combiner applies to its two arguments, if that is all it does."""
        match combiner:
            case Symbol(targets=[Function() as helper]):
                sides: list[Value] = [Param("left"), Param("right")]
                mark = len(self.trace.values)
                result = self.inline(helper, sides, {})
                acts = any(value.op.acts for value in self.trace.values[mark:])
                del self.trace.values[mark:]
                if result and not acts and {origin(arg) for arg in origin(result).args} == set(sides):
                    return BY_COMBINE.get(origin(result).op), getattr(origin(result), "nan", Nan.SKIPS)
        return None, Nan.SKIPS


def merged(condition: Value, then: Value, otherwise: Value) -> tuple[Shape | None, DType, bool]:
    """The shape and dtype of a value that is one of two, and whether it is a constexpr."""
    first, second = otherwise if is_absent(then) else then, then if is_absent(otherwise) else otherwise
    shape = shapes.merge(first.shape, second.shape)
    if shape is None and condition.static:
        shape = shapes.choose(condition, first.shape, second.shape)
    return shape, dtypes.merge(first.dtype, second.dtype), first.static and second.static and condition.static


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
