"""The names that a Python file binds, read from its syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ascend_reduce_lint.source.text import Source, parse


class Import(NamedTuple):
    """`import module`, or `from module import name`."""

    module: str
    name: str | None = None
    level: int = 0


# None stands for a value that the file's text does not give, such as a parameter.
Binding = Import | ast.FunctionDef | ast.expr | None


def blocks_of(statement: ast.AST) -> Iterator[list[ast.stmt]]:
    for field in ("body", "orelse", "finalbody"):
        if block := getattr(statement, field, None):
            yield block
    for clause in getattr(statement, "handlers", None) or getattr(statement, "cases", ()):
        yield clause.body


_SIMPLE = frozenset({ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return})
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def statements_in(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Every statement of one scope, in order, however deeply its blocks nest."""
    for statement in block:
        yield statement
        if type(statement) not in _SIMPLE and not isinstance(statement, _DEFINITIONS):
            for inner in blocks_of(statement):
                yield from statements_in(inner)


def assigned_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AugAssign | ast.AnnAssign | ast.For):
        targets = [statement.target]
    elif isinstance(statement, ast.With):
        targets = [item.optional_vars for item in statement.items if item.optional_vars]
    else:
        return []
    if len(targets) == 1 and type(targets[0]) is ast.Name:
        return [targets[0].id]
    names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def parameters(node: ast.FunctionDef | ast.Lambda) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def defaults(node: ast.FunctionDef | ast.Lambda) -> dict[str, ast.expr]:
    positional = [*node.args.posonlyargs, *node.args.args]
    pairs = [
        *zip(reversed(positional), reversed(node.args.defaults), strict=False),
        *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default is not None}


class Scope:
    """A module or a function, with every binding that each of its names gets."""

    def __init__(self, node: ast.Module | ast.FunctionDef, module: Module, parent: Scope | None) -> None:
        self.node = node
        self.module = module
        self.parent = parent

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(statements_in(self.node.body))

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """Star imports are listed under "*"."""
        found: dict[str, list[Binding]] = {}
        if isinstance(self.node, ast.FunctionDef):
            found = {parameter.arg: [None] for parameter in parameters(self.node)}
        for statement in self.statements:
            for name, binding in _bindings_of(statement):
                found.setdefault(name, []).append(binding)
        return found

    def owner_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.bindings:
            scope = scope.parent
        return scope


def _bindings_of(statement: ast.stmt) -> list[tuple[str, Binding]]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(ast.Name(id=name), value=value):
            return [(name, value)] if value else []
        case ast.Assign(targets, value) if all(type(target) is ast.Name for target in targets):
            return [(name, value) for name in assigned_names(statement)]
        case ast.Import(names=aliases):
            roots = [(alias, alias.name.partition(".")[0]) for alias in aliases]
            return [(alias.asname or root, Import(alias.name if alias.asname else root)) for alias, root in roots]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            return [(alias.asname or alias.name, Import(module or "", alias.name, level)) for alias in aliases]
        case ast.FunctionDef(name=name):
            return [(name, statement)]
        case ast.ClassDef(name=name) | ast.AsyncFunctionDef(name=name):
            return [(name, None)]
    return [(name, None) for name in assigned_names(statement)]


class Function(Scope):
    node: ast.FunctionDef
    parent: Scope

    @property
    def name(self) -> str:
        return self.node.name


class Module:
    def __init__(self, text: str, path: str | None) -> None:
        self.source = Source(text)
        self.path = path
        self.scope = Scope(parse(text), self, None)

    @cached_property
    def functions(self) -> dict[ast.FunctionDef, Function]:
        found: dict[ast.FunctionDef, Function] = {}

        def collect(statements: list[ast.stmt], scope: Scope) -> None:
            for statement in statements:
                if type(statement) is ast.FunctionDef:
                    function = found[statement] = Function(statement, self, scope)
                    collect(function.statements, function)
                elif type(statement) is ast.ClassDef:
                    collect(list(statements_in(statement.body)), scope)

        collect(self.scope.statements, self.scope)
        return found
