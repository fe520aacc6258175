"""Turning changed statements into edits: indents, line endings, semicolons and comments. No other byte changes."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ascend_reduce_lint.ir.structure import Place
from ascend_reduce_lint.source.edits import Edit
from ascend_reduce_lint.source.module import Function, blocks_of
from ascend_reduce_lint.source.text import Source, last_row

Row = list[ast.stmt]  # statements that semicolons join, or one compound statement
_OPENS_BLOCK = re.compile(r"(if|for) ")


class Layout:
    """Lines of code may span several rows, and are indented relative to where they go."""

    def __init__(self, function: Function, guard: str | None = None) -> None:
        self.function = function
        self.source: Source = function.module.source
        self.guard = guard  # a flag: where it is off, the statements that we replace still run
        self.before: dict[ast.stmt, list[str]] = {}
        self.after: dict[ast.stmt, list[str]] = {}
        self.instead: dict[ast.stmt, list[str]] = {}
        self.removed: dict[ast.stmt, set[ast.AST]] = {}  # the assignment targets that go; itself, for all of it
        self._open: set[Place] = set()  # where the last lines stand under the guard

    @cached_property
    def indent(self) -> str:
        node = self.function.node
        return self.source.indent(node.body[-1].lineno).removeprefix(self.source.indent(node.lineno)) or "    "

    def indented(self, lines: list[str]) -> list[str]:
        return ["\n".join(self.indent + row if row else row for row in line.split("\n")) for line in lines]

    def guarded(self, lines: list[str]) -> list[str]:
        return [f"if {self.guard}:", *self.indented(lines)] if self.guard and lines else lines

    def insert(self, place: Place, lines: list[str]) -> None:
        if not (lines and lines[0].startswith(self.indent)):
            self._open.discard(place)
        (self.after if place.after else self.before).setdefault(place.statement, []).extend(lines)

    def substitute(self, place: Place, lines: list[str]) -> None:
        """Insert lines that stand in for removed statements."""
        if place.statement in self.removed and not place.after:
            self.instead.setdefault(place.statement, []).extend(lines)
        elif self.guard and lines and place in self._open:
            self.insert(place, self.indented(lines))
        elif lines:
            self.insert(place, self.guarded(lines))
            self._open.add(place)

    def edits(self) -> list[Edit]:
        return list(self._block(self.function.node, self.function.node.body))

    def _block(self, owner: ast.stmt, block: list[ast.stmt]) -> Iterator[Edit]:
        runs: list[list[Row]] = []
        for row in self._rows(block):
            # One test of the guard serves for neighbouring statements.
            if self.guard and runs and self._is_replaced(runs[-1][-1]) and self._is_replaced(row):
                runs[-1].append(row)
            else:
                runs.append([row])
        needs_pass = all(map(self._vanishes, block))
        for run in runs:
            first = run[0][0]
            if not self._is_compound(first) or first in self.removed or self._vanishes(first):
                if any(self._is_touched(statement) or self._vanishes(statement) for row in run for statement in row):
                    yield self._replaced(owner, run, needs_pass and first is block[0])
            else:
                yield from self._compound(first)

    def _compound(self, statement: ast.stmt) -> Iterator[Edit]:
        if lines := self.before.get(statement):
            yield self.above(statement, lines)
        for block in blocks_of(statement):
            if isinstance(statement, ast.If) and block is statement.orelse and all(map(self._vanishes, block)):
                rows = range(last_row(statement.body[-1]) + 1, last_row(statement) + 1)
                first = next(row for row in rows if self.source.line(row).lstrip().startswith("el"))
                yield self._cut(first, rows[-1])
            else:
                yield from self._block(statement, block)
        if lines := self.after.get(statement):
            yield self._below(statement, lines)

    def _is_compound(self, statement: ast.stmt) -> bool:
        return hasattr(statement, "body")

    def _is_touched(self, statement: ast.stmt) -> bool:
        return statement in self.removed or statement in self.before or statement in self.after

    def _is_replaced(self, row: Row) -> bool:
        return all(each in self.removed and each not in self.before and each not in self.after for each in row)

    def _vanishes(self, statement: ast.stmt) -> bool:
        """Whether nothing is left of it. An `if` goes with its last statement, unless its test calls something."""
        if self.guard or statement in self.before or statement in self.after or statement in self.instead:
            return False
        if statement in self.removed:
            return not self._remainder(statement)
        return (
            isinstance(statement, ast.If)
            and all(map(self._vanishes, statement.body + statement.orelse))
            and not any(isinstance(part, ast.Call) for part in ast.walk(statement.test))
        )

    def _text(self, lines: list[str], indent: str, newline: str) -> str:
        return "".join((indent + line if line else "") + newline for line in "\n".join(lines).split("\n") if lines)

    def _is_comment(self, row: int) -> bool:
        return self.source.line(row).lstrip().startswith("#")

    @cached_property
    def _code_rows(self) -> set[int]:
        return set(map(last_row, self.function.statements))  # a string's last row may look like a comment

    def above(self, statement: ast.stmt, lines: list[str]) -> Edit:
        source, row, indent = self.source, statement.lineno, self.source.indent(statement.lineno)
        while row - 1 not in self._code_rows and self._is_comment(row - 1) and source.indent(row - 1) == indent:
            row -= 1  # the comment above a statement stays with it
        start = source.line_start(row)
        return Edit(start, start, self._text(lines, indent, source.newline(statement.lineno)))

    def _below(self, statement: ast.stmt, lines: list[str]) -> Edit:
        source, row, indent = self.source, last_row(statement), self.source.indent(statement.lineno)
        for later in range(row + 1, source.line_count + 1):
            if self._is_comment(later) and len(source.indent(later)) > len(indent):
                row = later  # still part of its body
            elif source.line(later).strip():
                break
        newline, end = source.newline(statement.lineno), source.line_start(row + 1)
        text = self._text(lines, indent, newline)
        return Edit(end, end, newline + text.removesuffix(newline) if end == source.line_end(row) else text)

    def _cut(self, first: int, last: int) -> Edit:
        """Take whole rows out, but for their comments."""
        source = self.source
        start, end = source.line_start(first), source.line_start(last + 1)
        return Edit(
            start, end, self._text(_comments(source.text[start:end]), source.indent(first), source.newline(first))
        )

    def _rows(self, block: list[ast.stmt]) -> Iterator[Row]:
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

    def _remainder(self, statement: ast.stmt) -> list[str]:
        gone = self.removed.get(statement)
        match statement:
            case _ if not gone:
                return [self.source.code(statement)]
            case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=values)) if len(targets) == len(values):
                kept = [pair for pair in zip(targets, values, strict=True) if pair[0] not in gone]
                sides = (", ".join(map(self._inline, side)) for side in zip(*kept, strict=True))
                return [" = ".join(sides)] if kept else []
        return []

    def _inline(self, node: ast.expr) -> str:
        code = self.source.code(node)
        return f"({code})" if "\n" in code else code

    def _lines(self, run: list[Row]) -> Iterator[str]:
        statements = [statement for row in run for statement in row]
        for group in [statements] if len(run) > 1 else [[statement] for statement in statements]:
            new = [line for each in group for line in (*self.instead.get(each, ()), *self._remainder(each))]
            yield from self.before.get(group[0], ())
            if self.guard and group[0] in self.removed:
                old = self.indented([self.source.code(group[0], group[-1])])
                yield from [*self.guarded(new), "else:", *old] if new else [f"if not {self.guard}:", *old]
            elif group[0] in self.removed or not self._vanishes(group[0]):
                yield from new
            yield from self.after.get(group[-1], ())

    def _header_end(self, statement: ast.stmt) -> int | None:
        """Just after the colon, for a statement that shares a logical line with its `if` or `for`."""
        source, row = self.source, statement.lineno
        lead = source.text[source.line_start(row) : source.start(statement)]
        while not lead.strip() and source.line(row - 1).endswith("\\") and "#" not in source.line(row - 1):
            row -= 1
            lead = source.line(row)[:-1]
        return source.line_start(row) + len(lead.rstrip()) if lead.strip() else None

    def _replaced(self, owner: ast.stmt, run: list[Row], needs_pass: bool) -> Edit:
        source, first, last = self.source, run[0][0], run[-1][-1]
        lines = list(self._lines(run)) or ["pass"] * needs_pass
        if not lines:
            return self._cut(first.lineno, last_row(last))
        start, end, newline = source.start(first), source.end(last), source.newline(first.lineno)
        lost = list((Counter(_comments(source.text[start:end])) - Counter(_comments("\n".join(lines)))).elements())
        indent, header_end = source.indent(first.lineno), self._header_end(first)
        tail = source.text[end : source.line_end(last_row(last))]
        if self.after.get(last) and "#" in tail:  # its comment stays beside it
            lines[-len(self.after[last]) - 1] += tail.replace(";", "", tail.lstrip().startswith(";"))
            end += len(tail)
        elif self._continues(last) or tail.lstrip().startswith(";"):
            end += len(tail) if self._continues(last) else tail.index(";") + 1
        if header_end is None:
            return Edit(
                start, end, self._text(lost + lines, indent, newline).removeprefix(indent).removesuffix(newline)
            )
        if not lost and not any("\n" in line or _OPENS_BLOCK.match(line) or "#" in line for line in lines):
            return Edit(start, end, "; ".join(lines))
        body = self._text(lost + lines, source.indent(owner.lineno) + self.indent, newline)
        return Edit(header_end, end, newline + body.removesuffix(newline))


def _comments(code: str) -> list[str]:
    if "#" not in code:
        return []
    # In brackets, indentation means nothing to the tokenizer.
    tokens = tokenize.generate_tokens(io.StringIO(f"({code}\n)", newline=None).readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]
