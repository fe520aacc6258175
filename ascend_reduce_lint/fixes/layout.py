"""Turning plans into edits: indentation, line endings, semicolons and comments. No other byte changes."""

from __future__ import annotations

import ast
import io
import tokenize
from collections import Counter
from collections.abc import Iterator

from ascend_reduce_lint.fixes.model import Plan
from ascend_reduce_lint.source.edits import Edit
from ascend_reduce_lint.source.module import Function, blocks_of
from ascend_reduce_lint.source.text import Source, last_row


def edits_for(function: Function, plans: list[Plan]) -> list[Edit]:
    return _Layout(function, plans).edits()


class _Layout:
    def __init__(self, function: Function, plans: list[Plan]) -> None:
        self.function = function
        self.source: Source = function.module.source
        self.plans = plans
        self.code_rows = set(map(last_row, function.statements))  # a string's last row may look like a comment
        self.inserted: dict[ast.stmt, list[str]] = {}
        self.removed: dict[ast.stmt, set[ast.AST]] = {}
        for plan in plans:
            for statement, lines in plan.inserted.items():
                self.inserted.setdefault(statement, []).extend(lines)
            for statement, targets in plan.removed.items():
                self.removed.setdefault(statement, set()).update(targets)

    def edits(self) -> list[Edit]:
        # Where loops end together, the inner one's lines come first.
        inner_first = sorted(self.plans, key=lambda plan: -plan.loop.start)
        return [
            *(self._after(plan) for plan in inner_first),
            *(self._before(plan) for plan in self.plans if plan.before),
            *(self._replaced(row) for row in self._rows() if any(s in self.removed or s in self.inserted for s in row)),
        ]

    def _block(self, lines: list[str], indent: str, newline: str) -> str:
        return "".join((indent + line if line else "") + newline for line in "\n".join(lines).split("\n"))

    def _is_comment(self, row: int) -> bool:
        return self.source.line(row).lstrip().startswith("#")

    def _before(self, plan: Plan) -> Edit:
        source, node = self.source, plan.loop.node
        row, indent = node.lineno, source.indent(node.lineno)
        while row - 1 not in self.code_rows and self._is_comment(row - 1) and source.indent(row - 1) == indent:
            row -= 1  # the comment above a loop stays with it
        start = source.line_start(row)
        return Edit(start, start, self._block(plan.before, indent, source.newline(node.lineno)))

    def _after(self, plan: Plan) -> Edit:
        source, node = self.source, plan.loop.node
        row, indent = last_row(node), source.indent(node.lineno)
        for later in range(row + 1, source.line_count + 1):
            if self._is_comment(later) and len(source.indent(later)) > len(indent):
                row = later  # still part of the loop's body
            elif source.line(later).strip():
                break
        newline, end = source.newline(node.lineno), source.line_start(row + 1)
        text = self._block(plan.after, indent, newline)
        ends_file = end == source.line_end(row)
        return Edit(end, end, newline + text.removesuffix(newline) if ends_file else text)

    def _rows(self) -> Iterator[list[ast.stmt]]:
        """The statements of the kernel, grouped as semicolons join them."""
        for owner in (self.function.node, *self.function.statements):
            for block in blocks_of(owner):
                row = [block[0]]
                for statement in block[1:]:
                    if statement.lineno > last_row(row[-1]) and not self._continues(row[-1]):
                        yield row
                        row = []
                    row.append(statement)
                yield row

    def _continues(self, statement: ast.stmt) -> bool:
        source, row = self.source, last_row(statement)
        return source.line(row).endswith("\\") and "#" not in source.text[source.end(statement) : source.line_end(row)]

    def _follows_backslash(self, statement: ast.stmt) -> bool:
        row = statement.lineno - 1
        return self.source.line(row).endswith("\\") and "#" not in self.source.line(row)

    def _remainder(self, statement: ast.stmt) -> list[str]:
        gone = self.removed.get(statement)
        match statement:
            case _ if not gone:
                return [self.source.code(statement)]
            case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=values)):
                kept = [pair for pair in zip(targets, values, strict=True) if pair[0] not in gone]
                sides = (", ".join(map(self._inline, side)) for side in zip(*kept, strict=True))
                return [" = ".join(sides)] if kept else []
        return []

    def _inline(self, node: ast.expr) -> str:
        code = self.source.code(node)
        return f"({code})" if "\n" in code else code

    def _replaced(self, row: list[ast.stmt]) -> Edit:
        source, first, last = self.source, row[0], row[-1]
        lines = [line for statement in row for line in (*self.inserted.get(statement, ()), *self._remainder(statement))]
        indent, newline = source.indent(first.lineno), source.newline(first.lineno)
        line_start, start, end = source.line_start(first.lineno), source.start(first), source.end(last)
        line_end = source.line_end(last_row(last))
        lost = Counter(_comments(source.text[start:end])) - Counter(_comments("\n".join(lines)))
        comments = self._block(list(lost.elements()), indent, newline) if lost else ""
        lead, tail = source.text[line_start:start], source.text[end:line_end]
        if not lines:
            comment = tail[tail.find("#") :] if "#" in tail else ""
            kept = comments + (self._block([comment], indent, newline) if comment else "")
            return Edit(line_start, source.line_start(last_row(last) + 1), kept)
        if len(row) > 1 or lead.strip() or self._follows_backslash(first):
            lines = ["; ".join(lines)]
        body = self._block(lines, indent, newline).removeprefix(indent).removesuffix(newline)
        return Edit(line_start, end, comments + lead + body) if comments else Edit(start, end, body)


def _comments(code: str) -> list[str]:
    if "#" not in code:
        return []
    # In brackets, indentation means nothing to the tokenizer.
    tokens = tokenize.generate_tokens(io.StringIO(f"({code}\n)", newline=None).readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]
