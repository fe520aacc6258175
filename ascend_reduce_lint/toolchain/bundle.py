"""A kernel and all that it refers to, cut out of its package so that it compiles without importing any of it."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from ascend_reduce_lint.host.bounds import Bound
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.source.module import Function, parameters
from ascend_reduce_lint.source.resolver import Target, Variable
from ascend_reduce_lint.source.text import Source

# Functions, the kernel first. Each has its "name", its "source", and its "globals": for each dotted name that it
# reads, ["import", dotted name], ["function", position] or ["constant", value].
Bundle = list[dict[str, Any]]


def definition(source: Source, node: ast.FunctionDef) -> str:
    """A function's text from its `def` on, at no indentation."""
    return "".join(f"{line}\n" for line in source.rows(node).values())


def bundle_of(
    program: Program, kernel: Function, assumed: Mapping[str, Any], rewritten: Mapping[Function, Function] | None = None
) -> Bundle:
    """What cannot be resolved is left out. It only matters if the compiler reaches it."""
    resolver, functions = program.resolver, [kernel]

    def entry(target: Target) -> list[Any] | None:
        if isinstance(target, str):
            return None if target.startswith("builtins.") else ["import", target]
        if isinstance(target, Function) and resolver.is_jit(target):
            functions.extend([] if target in functions else [target])
            return ["function", functions.index(target)]
        if isinstance(target, Variable):
            value = assumed.get(target.name, program.host.variable(target))
            if isinstance(value, Bound):
                return ["constant", value.low] if value.exact else None
            return ["constant", value] if isinstance(value, str | int) else None
        return None

    bundle = []
    for original in functions:  # it grows as helpers turn up
        function = (rewritten or {}).get(original, original)
        names: dict[str, list[Any]] = {}
        for node in _outer_references(function):
            entries = [found for target in resolver.resolve(node, function.parent) if (found := entry(target))]
            if entries:
                # Of several imports, the first is what a `try` prefers. Else the last is the `else` of a switch.
                names[ast.unparse(node)] = entries[0 if all(kind == "import" for kind, _ in entries) else -1]
        bundle.append(
            {"name": function.name, "source": definition(function.module.source, function.node), "globals": names}
        )
    return bundle


def _outer_references(function: Function) -> Iterator[ast.expr]:
    """Each name and dotted name that is not the function's own, shorter ones first."""
    node = function.node
    annotations = [parameter.annotation for parameter in parameters(node)]
    parts = [*node.body, *annotations, *node.args.defaults, *node.args.kw_defaults, node.returns]
    for reference in reversed([inner for part in parts if part for inner in ast.walk(part)]):
        root = reference
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name) and root.id not in function.bindings and isinstance(reference, ast.expr):
            yield reference
