"""The libcst visitor that finds the reductions in a kernel's loops.

libcst is slow, so it is given one loop nest at a time, and only a nest that updates an accumulator.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

import libcst as cst

from ascend_reduce_lint.analysis.graph import Loop, Trace, Value
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.files.source import last_row


class ReductionFinder(cst.CSTVisitor):
    """Collects the calls that resolve to a reduction, under whatever name or as a method."""

    def __init__(self, traced_calls: Iterator[Value | None]) -> None:
        self._traced_calls = traced_calls
        self.reductions: set[Value] = set()

    def leave_Call(self, original_node: cst.Call) -> None:
        value = next(self._traced_calls)
        if value and value.op == "reduce":
            self.reductions.add(value)

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, _HOLDS_NO_KERNEL_CALL)

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        """Skip libcst's search for per-attribute hooks, which is most of its walking time."""

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        """As above."""


_HOLDS_NO_KERNEL_CALL = (cst.Name, cst.BaseString, cst.BaseNumber, cst.Comma, cst.AssignEqual, cst.BaseBinaryOp)


def reductions_in(loop: Loop, trace: Trace) -> set[Value]:
    source, node = trace.function.module.source, loop.node
    # Under a header of our own, the loop parses at whatever indentation it has.
    header = "if 1:\n" if source.indent(node.lineno) else ""
    lines = (source.line(row) for row in range(node.lineno, last_row(node) + 1))
    try:
        tree = cst.parse_module(header + "\n".join(lines) + "\n")
    except cst.ParserSyntaxError as error:
        raise SourceError(f"libcst cannot parse the loop at line {node.lineno}: {error.message}") from None
    # Both trees meet the calls in the order of their closing parentheses.
    calls = sorted(_calls(node), key=lambda call: (call.end_lineno, call.end_col_offset))
    finder = ReductionFinder(trace.at.get(call) for call in calls)
    tree.visit(finder)
    return finder.reductions


def _calls(root: ast.AST) -> Iterator[ast.Call]:
    pending = [root]
    while pending:
        node = pending.pop()
        if type(node) is ast.Call:
            yield node
        if type(node) not in (ast.Name, ast.Constant, ast.JoinedStr):
            pending += ast.iter_child_nodes(node)
