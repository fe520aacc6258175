"""A file's jit functions as they are written, for the questions that need no analysis."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.reading import may_hold_kernel, refuse_if_large
from ascend_reduce_lint.source.text import decode, parse

_JIT_ALIAS = re.compile(r"jit as (\w+)|\b(\w+) *= *triton\.jit")
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for block in _BLOCKS:
        for inner in getattr(node, block, ()):
            yield inner
            yield from _statements(inner)


def jit_functions(code: str) -> list[ast.FunctionDef]:
    """In the order of their rows."""
    names = {"jit", *(imported or assigned for imported, assigned in _JIT_ALIAS.findall(code))}

    def is_jit(decorator: ast.expr) -> bool:
        callee = getattr(decorator, "func", decorator)
        return getattr(callee, "attr", getattr(callee, "id", None)) in names

    functions = (node for node in _statements(parse(code)) if isinstance(node, ast.FunctionDef))
    return [function for function in functions if any(map(is_jit, function.decorator_list))]


def kernels_of(path: str, data: bytes) -> tuple[str, list[ast.FunctionDef]]:
    """A file's Python and its jit functions. A file that cannot be parsed has none."""
    try:
        code = document_of(path, decode(data, path)[0]).code if may_hold_kernel(data) else ""
        refuse_if_large(len(code))
        return code, jit_functions(code)
    except SourceError:
        return "", []


def inputs_of(function: ast.FunctionDef) -> set[str]:
    """Its parameters, and the globals that it reads."""
    names = [node for statement in function.body for node in ast.walk(statement) if isinstance(node, ast.Name)]
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return parameters | ({name.id for name in names} - assigned)
