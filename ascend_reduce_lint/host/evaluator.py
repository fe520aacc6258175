"""Working out block sizes from host code without running it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from functools import reduce as fold
from typing import Any, NamedTuple

from ascend_reduce_lint.host import tensors
from ascend_reduce_lint.host.arithmetic import SYMBOLS
from ascend_reduce_lint.host.bounds import UNKNOWN, Bound, apply, as_bound, either, exactly
from ascend_reduce_lint.host.values import (
    Later,
    Names,
    combine,
    item_of,
    items_of,
    joined,
    library_call,
    now,
    unknown,
    unpack,
)
from ascend_reduce_lint.source.module import (
    Function,
    Scope,
    assigned_names,
    blocks_of,
    defaults,
    parameters,
    statements_in,
)
from ascend_reduce_lint.source.resolver import Resolver, Target, Variable

_MAX_STEPS = 50_000
_MAX_CALL_DEPTH = 4
_MAX_COPIED_NAMES = 100
_MUTATORS = ("append", "extend", "insert", "update", "setdefault")


class Closure(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    names: Names


class Frame:
    """One run through a function. If it is `watched`, it keeps what the names mean each time a statement is reached."""

    def __init__(self, scope: Scope, watched: bool = False) -> None:
        self.scope = scope
        self.watched = watched
        self.seen: dict[ast.stmt, list[Names]] = {}
        self.returns: list[Any] = []


class Host:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self._variables: dict[Variable, Any] = {}
        self._steps = 0
        self._call_depth = 0

    def restart(self) -> None:
        """Give the next question its own budget of steps."""
        self._steps = 0

    def constant(self, variable: Variable) -> Any:
        self.restart()
        bound = as_bound(self.variable(variable))
        return bound.low if bound.exact else None

    def variable(self, variable: Variable) -> Any:
        if variable not in self._variables:
            self._variables[variable] = UNKNOWN
            scope, name = variable
            value = fold(
                either,
                (self.value(b, scope, {}) if isinstance(b, ast.expr) else UNKNOWN for b in scope.bindings[name]),
            )
            escaped = re.escape(name)
            changes = rf"global\b.*\b{escaped}\b"
            if not isinstance(value, Bound):
                changes += rf"|{escaped}(\.({'|'.join(_MUTATORS)})\(|\[.*\]\s*=[^=])"
            self._variables[variable] = UNKNOWN if re.search(changes, scope.module.source.text) else value
        return self._variables[variable]

    def value(self, node: ast.expr, scope: Scope, names: Names) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            return UNKNOWN
        match node:
            case ast.Constant(value=constant):
                return constant if constant is None or isinstance(constant, str) else exactly(constant)
            case ast.Name(id=name) if name in names:
                return now(names[name])
            case ast.Attribute(value=owner, attr="value" | "kwargs"):
                return self.value(owner, scope, names)
            case ast.Attribute(ast.Attribute(attr="device") | ast.Name(id="device"), "type"):
                return tensors.DEVICE
            case ast.Attribute(attr="is_npu" | "is_cuda" as kind):
                return exactly(kind == "is_npu")
            case ast.Subscript() | ast.Call() if length := tensors.length_read_by(node, names):
                return length
            case ast.Name() | ast.Attribute():
                return fold(either, map(self._target, self.resolver.resolve(node, scope) or [""]))
            case ast.BinOp(left, op, right):
                return combine(SYMBOLS[type(op)], self.value(left, scope, names), self.value(right, scope, names))
            case ast.Compare(left, [op], [right]) if SYMBOLS.get(type(op), "is").startswith(("<", ">", "=", "!")):
                return combine(SYMBOLS[type(op)], self.value(left, scope, names), self.value(right, scope, names))
            case ast.UnaryOp(ast.USub() | ast.Not() as op, operand):
                return apply(SYMBOLS[type(op)], as_bound(self.value(operand, scope, names)))
            case ast.BoolOp(values=options):
                return fold(either, (self.value(option, scope, names) for option in options))
            case ast.IfExp(test, then, otherwise):
                arms = self._arms(test, scope, names)
                return fold(either, (self.value(then if taken else otherwise, scope, arm) for taken, arm in arms))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                values = [self.value(item, scope, names) for item in items]
                return tuple(values) if isinstance(node, ast.Tuple) else values
            case ast.Dict(keys, entries):
                pairs = zip((key and self.value(key, scope, names) for key in keys), entries, strict=True)
                return self._mapping(list(pairs), scope, names)
            case ast.Subscript(owner, index):
                return item_of(self.value(owner, scope, names), self.value(index, scope, names))
            case ast.ListComp(element, generators) | ast.GeneratorExp(element, generators):
                return [self.value(element, scope, each) for each in self._generated(generators, scope, names)]
            case ast.Lambda():
                return Closure(node, scope, names)
            case ast.Call():
                return self._call(node, scope, names)
        return UNKNOWN

    def later(self, node: ast.expr, scope: Scope, names: Names) -> Any:
        return Later(partial(self.value, node, scope, _needed(names, node)))

    def _target(self, target: Target) -> Any:
        if isinstance(target, Function):
            return Closure(target.node, target, {})
        return self.variable(target) if isinstance(target, Variable) else UNKNOWN

    def _mapping(self, pairs: list[tuple[Any, ast.expr]], scope: Scope, names: Names) -> Any:
        """A dict from its entries. The key None spreads another dict."""
        found: Names = {}
        for key, node in pairs:
            value = self.value(node, scope, names)
            if key is None and not isinstance(value, dict):
                return UNKNOWN
            found |= value if key is None else {key if isinstance(key, str) else f"#{len(found)}": value}
        return found

    def _generated(self, generators: list[ast.comprehension], scope: Scope, names: Names) -> Iterator[Names]:
        if not generators:
            yield names
            return
        first, *rest = generators
        for item in items_of(self.value(first.iter, scope, names)):
            inner = dict(names)
            unpack(first.target, item, inner)
            if self._steps > _MAX_STEPS:
                yield inner  # its element comes out unknown
                return
            if all(as_bound(self.value(test, scope, inner)).high for test in first.ifs):
                yield from self._generated(rest, scope, inner)

    def _call(self, node: ast.Call, scope: Scope, names: Names) -> Any:
        dotted = self.resolver.dotted(node.func, scope) or ""
        package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
        if integers := tensors.made_by(node, dotted):
            return integers
        known = package in ("builtins", "triton", "itertools")
        callee = None if known else self.value(node.func, scope, names)
        if not known and not isinstance(callee, Closure):
            return UNKNOWN
        if any(isinstance(arg, ast.Starred) for arg in node.args):
            return UNKNOWN
        args = [self.value(arg, scope, names) for arg in node.args]
        keywords = self._mapping([(keyword.arg, keyword.value) for keyword in node.keywords], scope, names)
        if not isinstance(keywords, dict):
            return UNKNOWN
        return self.call(callee, args, keywords) if isinstance(callee, Closure) else library_call(name, args, keywords)

    def call(self, callee: Closure, args: list[Any], keywords: Names) -> Any:
        if self._call_depth >= _MAX_CALL_DEPTH:
            return UNKNOWN
        self._call_depth += 1
        node, scope = callee.node, callee.scope
        own = [parameter.arg for parameter in parameters(node)]
        names = callee.names | {name: unknown() for name in own}
        names |= {name: self.value(default, scope, callee.names) for name, default in defaults(node).items()}
        names |= dict(zip(own, args, strict=False)) | keywords
        if isinstance(node, ast.Lambda):
            results = [self.value(node.body, scope, names)]
        else:
            frame = Frame(scope)
            self.run(node.body, frame, names)
            results = frame.returns or [UNKNOWN]
        self._call_depth -= 1
        return fold(either, results)

    def run(self, block: list[ast.stmt], frame: Frame, names: Names) -> Names | None:
        """Follow a block. Gives what the names mean after it, or None where it never ends."""
        after: Names | None = names
        for statement in block:
            if after is None:
                break
            if frame.watched:
                frame.seen.setdefault(statement, []).append(_needed(after, statement))
            after = self._statement(statement, frame, after)
        return after

    def _statement(self, statement: ast.stmt, frame: Frame, names: Names) -> Names | None:
        scope = frame.scope
        match statement:
            case ast.Assign(targets, value):
                result = self.later(value, scope, names)
                for target in targets:
                    unpack(target, result, names)
            case ast.AnnAssign(target, _, value) if value:
                unpack(target, self.value(value, scope, names), names)
            case ast.AugAssign(target, op, value):
                unpack(target, self.value(ast.BinOp(target, op, value), scope, names), names)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), method), args)) if method in _MUTATORS:
                grows = method == "append" and len(args) == 1 and isinstance(now(names.get(name)), list)
                names[name] = [*now(names[name]), self.value(args[0], scope, names)] if grows else UNKNOWN
            case ast.Return(value):
                if value and not frame.watched:
                    frame.returns.append(self.value(value, scope, names))
                return None
            case ast.Raise():
                return None
            case ast.Assert(test):
                return _narrowed(test, True, dict(names), self, scope)
            case ast.If(test, then, otherwise):
                arms = self._arms(test, scope, names)
                return joined([self.run(then if taken else otherwise, frame, arm) for taken, arm in arms])
            case ast.With(body=body):
                return self.run(body, frame, names | {name: unknown() for name in assigned_names(statement)})
            case ast.For(target, iterated, body) if not _jumps(statement):
                items = items_of(self.value(iterated, scope, names))
                if (
                    any(type(item) is Bound and not item.bounded for item in items)
                    or len(items) > 64
                    or self._steps > _MAX_STEPS
                ):
                    return self._unknown_flow(statement, frame, names)
                for item in items:
                    unpack(target, item, names)
                    names = self.run(body, frame, dict(names)) or names
            case ast.FunctionDef(name=name):
                names[name] = Closure(statement, scope.module.functions[statement], names)
            case ast.Expr() | ast.Import() | ast.ImportFrom() | ast.ClassDef():
                pass
            case _:
                return self._unknown_flow(statement, frame, names)
        return names

    def _unknown_flow(self, statement: ast.stmt, frame: Frame, names: Names) -> Names:
        """A loop or a `try`: whatever it changes is unknown on the way in and on the way out."""
        inside = list(statements_in([statement]))
        changed = [name for inner in inside for name in assigned_names(inner)]
        changed += [name for inner in inside if (name := _mutated(inner))]
        for block in blocks_of(statement):
            self.run(block, frame, names | {name: unknown() for name in changed})
        return names | {name: unknown() for name in changed}

    def _arms(self, test: ast.expr, scope: Scope, names: Names) -> list[tuple[bool, Names]]:
        decided = as_bound(self.value(test, scope, names))
        outcomes = [bool(decided.low)] if decided.exact and not decided.open else [True, False]
        return [(taken, _narrowed(test, taken, dict(names), self, scope)) for taken in outcomes]


def _narrowed(test: ast.expr, holds: bool, names: Names, host: Host, scope: Scope) -> Names:
    """Cap a name that the test compares with a limit, as in `if block > 4096: block = 4096`."""
    match test:
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as op], [right]):
            smaller, larger = (left, right) if isinstance(op, ast.Lt | ast.LtE) == holds else (right, left)
            limit = as_bound(host.value(larger, scope, names))
            if isinstance(smaller, ast.Name) and smaller.id in names and limit.bounded:
                old = as_bound(now(names[smaller.id]))
                capped = apply("minimum", old, Bound(limit.high, limit.high, limit.open))
                names[smaller.id] = capped._replace(identity=old.identity, covers=old.covers)
    return names


def _needed(names: Names, node: ast.AST) -> Names:
    """A copy that serves for one node. Copying a great many names for each would take quadratic time."""
    if len(names) <= _MAX_COPIED_NAMES:
        return dict(names)
    return {part.id: names[part.id] for part in ast.walk(node) if type(part) is ast.Name and part.id in names}


def _jumps(loop: ast.stmt) -> bool:
    return any(isinstance(statement, ast.Break | ast.Continue) for statement in statements_in([loop]))


def _mutated(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name)))) | ast.Assign([ast.Subscript(ast.Name(id=name))]):
            return name
    return None
