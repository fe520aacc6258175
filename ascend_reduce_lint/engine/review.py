"""Linting, fixing or silencing one document, with each finding placed where its author sees it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from ascend_reduce_lint.engine.findings import Change, Finding, Fix, Span, applied
from ascend_reduce_lint.engine.linter import Fixed, Lint, fix_all
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.lints import unused_noqa
from ascend_reduce_lint.source.documents import Cells, Document, document_of
from ascend_reduce_lint.source.outline import jit_functions
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.source.text import check_syntax, last_row


class Review:
    def __init__(
        self, document: Document, path: str | None, settings: Settings, unchanged: frozenset[int] = frozenset()
    ) -> None:
        """`unchanged` has the places, among the jit functions, of the kernels to leave alone."""
        self.document = document
        self.path = path
        self.settings = settings
        self.files_read: dict[str, bytes | None] = {}  # the other files that the findings depend on
        self._unchanged = unchanged

    def _lint(self, code: str) -> Lint:
        left_alone = self._rows_left_alone(code)
        resolver = Resolver()  # one for each round, as it keeps the round's syntax tree alive
        lint = Lint(code, self.path, self.settings, resolver)
        if unused_noqa.CODE in self.settings.codes:
            # A `noqa` is not unused just because its rule is off in this run.
            if idle := lint.directives.named() - self.settings.codes:
                lint.directives.used |= Lint(
                    code, self.path, self.settings._replace(codes=frozenset(idle)), resolver
                ).directives.used
            lint.findings = sorted([*lint.findings, *lint.directives.unused()], key=lambda finding: finding.span)
        self.files_read |= resolver.files_read
        if left_alone:
            lint.findings = [f for f in lint.findings if bisect_right(left_alone, f.span.row) % 2 == 0]
            wanted = {id(finding.fix) for finding in lint.findings}
            lint.fixes = [fix for fix in lint.fixes if id(fix.public) in wanted]
        return lint

    def _rows_left_alone(self, code: str) -> list[int]:
        """Where each unchanged kernel starts, and the row after it."""
        kernels = jit_functions(code) if self._unchanged else []
        chosen = (kernel for place, kernel in enumerate(kernels) if place in self._unchanged)
        return sorted(row for kernel in chosen for row in (kernel.decorator_list[0].lineno, last_row(kernel) + 1))

    @cached_property
    def _first(self) -> Lint:
        return self._lint(self.document.code)

    @cached_property
    def findings(self) -> list[Finding]:
        return _placed(self.document, self._first.findings)

    def fixed(self) -> Fixed:
        code, fixed, remaining, found = fix_all(self.document.code, self._lint)
        # Last, as a fix can leave a `noqa` idle, or bring out a finding that it silences.
        if unused := [finding for finding in remaining if finding.code == unused_noqa.CODE]:
            code = applied(code, [change for finding in unused if finding.fix for change in finding.fix.changes])
            fixed, remaining = fixed + unused, self._lint(code).findings
        text = self.document.rewritten(code)
        after = document_of(self.path, text) if fixed and isinstance(self.document, Cells) else self.document
        return Fixed(text, fixed, _placed(after, remaining), _placed(self.document, found))

    def silenced(self, only: Finding | None = None) -> tuple[str, int]:
        """The text with a `noqa` for each finding, or for one, and the number of rows that it changed."""
        pairs = zip(self._first.findings, self.findings, strict=True)
        code, rows = self._first.directives.added_for(own for own, placed in pairs if only in (None, placed))
        check_syntax(code)
        return self.document.rewritten(code), rows


def _placed(document: Document, findings: Sequence[Finding]) -> list[Finding]:
    if not isinstance(document, Cells):
        return list(findings)
    fixes = {id(finding.fix): finding.fix for finding in findings if finding.fix}
    placed_fixes = {identity: _placed_fix(document, fix) for identity, fix in fixes.items()}

    def position(row: int, column: int) -> tuple[int, int]:
        cell, index = document.place(row)
        return cell.first_row + index, len(cell.margin(index)) + column

    return [
        finding._replace(
            span=Span(*position(*finding.span[:2]), *position(*finding.span[2:])),
            loop_row=finding.loop_row and position(finding.loop_row, 1)[0],
            fix=placed_fixes.get(id(finding.fix)),
            cell=document.place(finding.span.row)[0].number,
        )
        for finding in findings
    ]


def _placed_fix(document: Cells, fix: Fix) -> Fix:
    """One change of whole lines, as each new line needs the cell's margin and line ending."""
    first, last = fix.changes[0].span.row, fix.changes[-1].span.end_row
    cell, start = document.place(first)
    end = min(start + last - first + 1, len(cell.code))
    text = cell.written(applied("".join(cell.code[start:end]), fix.changes, first), start, end)
    line = cell.lines[end - 1]
    stop = (cell.first_row + end, 1) if line.endswith(("\r", "\n")) else (cell.first_row + end - 1, len(line) + 1)
    return fix._replace(changes=(Change(Span(cell.first_row + start, 1, *stop), text),))
