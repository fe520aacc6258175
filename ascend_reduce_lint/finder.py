"""The libcst visitor that finds the candidates: the calls in a kernel's loops that reduce. Only those are judged.

libcst is slow. It is given one loop at a time, only a loop that carries a value, and of its body only the statements
whose text may call a reduction.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

import libcst as cst

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.expressions import function_of
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Value
from ascend_reduce_lint.source.module import Function, blocks_of, statements_in
from ascend_reduce_lint.source.resolver import Target
from ascend_reduce_lint.source.text import Source, last_row

_HOLD_NO_CALL = frozenset({cst.Name, cst.Integer, cst.Float, cst.Comma, cst.AssignEqual, cst.FormattedString})


class ReductionFinder(cst.CSTVisitor):
    """Numbers the calls as it leaves them, and keeps those that reduce: under whatever name, or as a method."""

    def __init__(self, kernel: Function, program: Program) -> None:
        self.kernel, self.program = kernel, program
        self.found: list[int] = []
        self._calls = 0
        self._loop_bodies = 0

    def on_visit(self, node: cst.CSTNode) -> bool:
        return type(node) not in _HOLD_NO_CALL

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        if attribute == "body" and type(node) in (cst.For, cst.While):
            self._loop_bodies += 1

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        if attribute == "body" and type(original_node) in (cst.For, cst.While):
            self._loop_bodies -= 1

    def leave_Call(self, original_node: cst.Call) -> None:
        if self._loop_bodies and self._reduces(original_node.func):
            self.found.append(self._calls)
        self._calls += 1

    def _reduces(self, callee: cst.BaseExpression) -> bool:
        targets = self._targets(callee)
        if not targets:
            return isinstance(callee, cst.Attribute) and ops.BY_NAME.get(callee.attr.value) in ops.REDUCTIONS
        helpers = self.program.reducing_helpers
        return all(t.name in helpers if isinstance(t, Function) else function_of(t) in ops.REDUCTIONS for t in targets)

    def _targets(self, node: cst.BaseExpression) -> list[Target]:
        resolver = self.program.resolver
        if isinstance(node, cst.Name):
            return [] if node.value in self.kernel.bindings else resolver.lookup(node.value, self.kernel.parent)
        owners = self._targets(node.value) if isinstance(node, cst.Attribute) else []
        return [member for owner in owners for member in resolver.member(owner, node.attr.value)]  # type: ignore[attr-defined]


def reductions_in(loop: Loop, trace: Trace, program: Program) -> Iterator[Value]:
    text, omitted = _abridged(loop.node, trace.function.module.source, program.may_reduce)
    try:
        tree = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise SourceError(f"libcst cannot parse the loop at line {loop.node.lineno}: {error.message}") from None
    finder = ReductionFinder(trace.function, program)
    tree.visit(finder)
    # Both trees meet the calls in the order of their closing parentheses.
    calls = sorted(_calls(loop.node, omitted), key=lambda call: (call.end_lineno, call.end_col_offset))
    return (trace.at[calls[number]] for number in finder.found if calls[number] in trace.at)


def _abridged(loop: ast.stmt, source: Source, may_reduce: Callable[[str], bool]) -> tuple[str, set[ast.AST]]:
    """The loop's text without the statements that cannot reduce, and those statements."""
    rows = source.rows(loop)
    omitted: set[ast.AST] = set()
    for block in (block for owner in statements_in([loop]) for block in blocks_of(owner)):
        for statement in block:
            span = range(statement.lineno, last_row(statement) + 1)
            if statement in omitted or may_reduce("\n".join(rows[row] for row in span)):
                continue
            if source.stands_alone(statement) and not source.text.startswith("elif", source.start(statement)):
                omitted.update(statements_in([statement]))
                indent = source.indent(span[0]).removeprefix(source.indent(loop.lineno))
                rows |= dict.fromkeys(span, "") | {span[0]: indent + "pass" if statement is block[0] else ""}
    return "".join(f"{line}\n" for line in (*rows.values(), "")), omitted


def _calls(root: ast.AST, omitted: set[ast.AST]) -> Iterator[ast.Call]:
    pending = [root]
    while pending:
        node = pending.pop()
        if type(node) is ast.Call:
            yield node
        if type(node) not in (ast.Name, ast.Constant, ast.JoinedStr) and node not in omitted:
            pending += ast.iter_child_nodes(node)
