"""The libcst visitor that finds the reductions in a kernel's loops.

libcst is slow. It is given one loop at a time, only a loop that updates an accumulator, and of its body only the
statements whose text may call a reduction.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

import libcst as cst

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.ir.values import Loop, Trace, Value
from ascend_reduce_lint.source.module import blocks_of, statements_in
from ascend_reduce_lint.source.text import Source, last_row

_HOLD_NO_CALL = frozenset({cst.Name, cst.Integer, cst.Float, cst.Comma, cst.AssignEqual, cst.FormattedString})


class ReductionFinder(cst.CSTVisitor):
    """Collects the calls in a loop's body that resolve to a reduction, under whatever name or as a method."""

    def __init__(self, traced_calls: Iterator[Value | None]) -> None:
        self._traced_calls = traced_calls
        self._loop_bodies = 0
        self.reductions: set[Value] = set()

    def on_visit(self, node: cst.CSTNode) -> bool:
        return type(node) not in _HOLD_NO_CALL

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        if attribute == "body" and type(node) in (cst.For, cst.While):
            self._loop_bodies += 1

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        if attribute == "body" and type(original_node) in (cst.For, cst.While):
            self._loop_bodies -= 1

    def leave_Call(self, original_node: cst.Call) -> None:
        value = next(self._traced_calls)
        if value and value.op == "reduce" and self._loop_bodies:
            self.reductions.add(value)


def reductions_in(loop: Loop, trace: Trace, reduction_calls: re.Pattern[str]) -> set[Value]:
    text, omitted = _abridged(loop.node, trace.function.module.source, reduction_calls)
    try:
        tree = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise SourceError(f"libcst cannot parse the loop at line {loop.node.lineno}: {error.message}") from None
    # Both trees meet the calls in the order of their closing parentheses.
    calls = sorted(_calls(loop.node, omitted), key=lambda call: (call.end_lineno, call.end_col_offset))
    finder = ReductionFinder(trace.at.get(call) for call in calls)
    tree.visit(finder)
    return finder.reductions


def _abridged(loop: ast.stmt, source: Source, reduction_calls: re.Pattern[str]) -> tuple[str, set[ast.AST]]:
    """The loop's text without the statements that cannot reduce, and those statements."""
    rows = source.rows(loop)
    omitted: set[ast.AST] = set()
    for block in (block for owner in statements_in([loop]) for block in blocks_of(owner)):
        for statement in block:
            span = range(statement.lineno, last_row(statement) + 1)
            simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) and source.stands_alone(statement)
            if simple and not reduction_calls.search("\n".join(rows[row] for row in span)):
                omitted.add(statement)
                rows |= dict.fromkeys(span, "")
                rows[span[0]] = (
                    source.indent(span[0]).removeprefix(source.indent(loop.lineno)) + "pass"
                    if statement is block[0]
                    else ""
                )
    return "".join(f"{line}\n" for line in (*rows.values(), "")), omitted


def _calls(root: ast.AST, omitted: set[ast.AST]) -> Iterator[ast.Call]:
    pending = [root]
    while pending:
        node = pending.pop()
        if type(node) is ast.Call:
            yield node
        if type(node) not in (ast.Name, ast.Constant, ast.JoinedStr) and node not in omitted:
            pending += ast.iter_child_nodes(node)
