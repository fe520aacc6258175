"""`# noqa` comments, in Ruff's syntax."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from functools import cached_property

from ascend_reduce_lint.engine.findings import Change, Finding, Fix, Span
from ascend_reduce_lint.lints import unused_noqa
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.text import Source

_CODES = r"(?:\s*:\s*(?P<codes>[A-Z]+[0-9]+(?:[\s,]+[A-Z]+[0-9]+)*)|(?!\s*:|\w))"
_LINE = re.compile(rf"#\s*(?i:noqa){_CODES}")
_FILE = re.compile(rf"^[ \t]*#\s*ascend-reduce-lint\s*:\s*(?i:noqa){_CODES}", re.MULTILINE)
_OURS = re.compile(r"ARL[0-9]+")
_WHOLE_FILE = 0


def _codes(directive: re.Match[str]) -> list[str]:
    return re.split(r"[\s,]+", directive["codes"]) if directive["codes"] else []


def _covers(directive: re.Match[str], code: str) -> bool:
    return directive["codes"] is None or code in _codes(directive)


class Directives:
    """A comment counts on the first or last row of the reduction call, or of its statement."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.used: set[tuple[int, str]] = set()  # the row of a directive, or _WHOLE_FILE, and a code that it silenced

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
        directives = {row: self._on(row) for row in map(self._comment_row, set(rows))} | {_WHOLE_FILE: self._whole_file}
        covering = {(row, code) for row, found in directives.items() if any(_covers(each, code) for each in found)}
        self.used |= covering
        return bool(covering)

    @cached_property
    def _ours(self) -> dict[int, list[re.Match[str]]]:
        """By row, the directives that can be unused. A bare `# noqa` may be for another linter."""
        text = self.source.text
        if not ("ARL" in text or self._whole_file) or any(
            unused_noqa.CODE in _codes(each) for each in self._whole_file
        ):
            return {}
        found = {}
        for row, comment in self._comments.items():
            whole = _FILE.match(comment.string) if _FILE.match(self.source.line(row)) else None
            ours = [whole] if whole else []
            ours += [each for each in self._on(row) if any(map(_OURS.fullmatch, _codes(each)))]
            if ours and not any(unused_noqa.CODE in _codes(each) for each in ours):
                found[row] = ours
        return found

    def named(self) -> set[str]:
        """The rules that our directives would silence."""
        return {code for ours in self._ours.values() for each in ours for code in _codes(each) or RULES} & set(RULES)

    def unused(self) -> Iterator[Finding]:
        """To be asked once every rule in `named` has run."""
        for row, ours in self._ours.items():
            comment = new = self._comments[row].string
            idle: list[str] = []
            for directive in reversed(ours):
                place, codes = _WHOLE_FILE if directive.re is _FILE else row, _codes(directive)
                own = [code for code in codes if _OURS.fullmatch(code) and (place, code) not in self.used]
                if own or not (codes or any((place, code) in self.used for code in RULES)):
                    new, idle = (
                        unused_noqa.without(new, directive, [code for code in codes if code not in own]),
                        own + idle,
                    )
            if new != comment:
                yield self._unused_finding(row, new, idle)

    def _unused_finding(self, row: int, new: str, idle: list[str]) -> Finding:
        line = self.source.line(row)
        code = line.removesuffix(self._comments[row].string)
        span = Span(row, len(code) + 1, row, len(line) + 1)
        if new:
            removed = span
        elif code.strip():
            removed = span._replace(column=len(code.rstrip()) + 1)
        else:
            removed = Span(row, 1, *self.source.position(self.source.line_start(row + 1)))
        return Finding(
            unused_noqa.CODE, *unused_noqa.words(idle, RULES), span, "", fix=Fix(True, (Change(removed, new),))
        )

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
