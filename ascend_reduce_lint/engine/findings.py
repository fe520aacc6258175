"""What linting reports. Plain tuples, so that they cross processes and the cache cheaply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.text import Source


class Span(NamedTuple):
    """Rows and columns count from 1, in characters. The end is exclusive."""

    row: int
    column: int
    end_row: int
    end_column: int


class Change(NamedTuple):
    span: Span
    text: str


def applied(text: str, changes: Sequence[Change], first_row: int = 1) -> str:
    """A text that starts at `first_row`, after the changes."""
    source = Source(text)

    def offset(row: int, column: int) -> int:
        return source.line_start(row - first_row + 1) + column - 1

    return apply_edits(text, (Edit(offset(*span[:2]), offset(*span[2:]), new) for span, new in changes))


class Fix(NamedTuple):
    """The changes that fix a whole kernel: its findings share them."""

    safe: bool
    changes: tuple[Change, ...]

    def applies(self, unsafe_fixes: bool) -> bool:
        return self.safe or unsafe_fixes

    @property
    def applicability(self) -> str:
        return "safe" if self.safe else "unsafe"


class Finding(NamedTuple):
    code: str
    message: str
    help: str
    span: Span
    kernel: str
    loop_row: int | None = None
    fix: Fix | None = None
    cell: int | None = None  # in a notebook: the cell that the rows count in, from 1


class FileReport(NamedTuple):
    path: str
    data: bytes
    findings: Sequence[Finding] = ()  # those left in `new`, where there is one
    new: bytes | None = None
    changes: int = 0  # findings fixed, or rows silenced
    error: str | None = None
    unsafe_fixes: bool = False  # as this file's own settings have it
    warnings: Sequence[str] = ()

    def fixable(self, finding: Finding) -> bool:
        """Whether `--fix` would fix it."""
        return bool(finding.fix and finding.fix.applies(self.unsafe_fixes))
