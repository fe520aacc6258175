"""`# noqa` comments, in Ruff's syntax."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterable
from functools import cached_property

from ascend_reduce_lint.engine.findings import Finding
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.text import Source

_CODES = r"(?:\s*:\s*(?P<codes>[A-Z]+[0-9]+(?:[\s,]+[A-Z]+[0-9]+)*)|(?!\s*:|\w))"
_LINE = re.compile(rf"#\s*(?i:noqa){_CODES}")
_FILE = re.compile(rf"^[ \t]*#\s*ascend-reduce-lint\s*:\s*(?i:noqa){_CODES}", re.MULTILINE)


def _covers(directive: re.Match[str], code: str) -> bool:
    return directive["codes"] is None or code in re.split(r"[\s,]+", directive["codes"])


class Directives:
    """A comment counts on the first or last row of the reduction call, or of its statement."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def _whole_file(self) -> list[re.Match[str]]:
        text = self.source.text
        return list(_FILE.finditer(text)) if "ascend-reduce-lint" in text else []

    @cached_property
    def _tokens(self) -> list[tokenize.TokenInfo]:
        return list(tokenize.generate_tokens(io.StringIO(self.source.text, newline=None).readline))

    @cached_property
    def _comments(self) -> dict[int, tokenize.TokenInfo]:
        return {token.start[0]: token for token in self._tokens if token.type == tokenize.COMMENT}

    def _on(self, row: int) -> list[re.Match[str]]:
        if "noqa" not in self.source.line(row).lower() or row not in self._comments:
            return []
        return list(_LINE.finditer(self._comments[row].string))

    @cached_property
    def _open_rows(self) -> set[int]:
        """The rows at whose end a comment can stand: not after a backslash, or inside a string."""
        return {token.start[0] for token in self._tokens if token.type in (tokenize.NL, tokenize.NEWLINE)}

    def _comment_row(self, row: int) -> int:
        if self.source.line(row).endswith("\\"):
            while row < self.source.line_count and row not in self._open_rows:
                row += 1
        return row

    def silences(self, code: str, rows: Iterable[int]) -> bool:
        directives = [found for row in set(rows) for found in self._on(self._comment_row(row))]
        return any(_covers(directive, code) for directive in (*self._whole_file, *directives))

    def added_for(self, findings: Iterable[Finding]) -> tuple[str, int]:
        """The text with these findings silenced, and the number of rows changed."""
        source = self.source
        codes: dict[int, set[str]] = {}
        for finding in findings:
            codes.setdefault(self._comment_row(finding.span.row), set()).add(finding.code)
        edits = []
        for row, new in codes.items():
            listed = ", ".join(sorted(new))
            if existing := next((found for found in self._on(row) if found["codes"]), None):
                end = source.line_end(row) - len(self._comments[row].string) + existing.end("codes")
                edits.append(Edit(end, end, f", {listed}"))
            else:
                edits.append(Edit(source.line_end(row), source.line_end(row), f"  # noqa: {listed}"))
        return apply_edits(source.text, edits), len(edits)
