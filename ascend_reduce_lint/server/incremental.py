"""Linting a buffer again after an edit, without analysing the kernels that the edit cannot reach."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from ascend_reduce_lint.engine.findings import Finding
from ascend_reduce_lint.engine.review import Review
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.reading import MARKDOWN, NOTEBOOK, read_if_present
from ascend_reduce_lint.source.text import Source, last_row, parse

_WORD = re.compile(r"\w+")
_SUBSCRIPTED = re.compile(r"\b(\w+)\[")
_BOUND = re.compile(r"\b(?:def|class) +(\w+)|\b(\w+) *(?::[^=\n]{,80})?=")


class _Piece(NamedTuple):
    """A top-level statement, with the comments above it."""

    text: str
    binds: frozenset[str]
    mentions: frozenset[str]
    subscripts: frozenset[str]
    is_decorated: bool
    is_shared: bool  # whether it may act on code that does not name it


def _piece(text: str, statement: ast.stmt) -> _Piece:
    mentions, subscripts = frozenset(_WORD.findall(text)), frozenset(_SUBSCRIPTED.findall(text))
    if isinstance(statement, ast.FunctionDef | ast.ClassDef) and "global" not in mentions:
        return _Piece(text, frozenset([statement.name]), mentions, subscripts, bool(statement.decorator_list), False)
    binds = frozenset(defined or assigned for defined, assigned in _BOUND.findall(text))
    return _Piece(text, binds, mentions, subscripts, False, True)


def _closure(start: Iterable[int], edges: Callable[[int], Iterable[int]]) -> set[int]:
    reached = set(start)
    pending = list(reached)
    while pending:
        pending += (new := set(edges(pending.pop())) - reached)
        reached |= new
    return reached


def _dependencies(pieces: list[_Piece]) -> dict[int, list[int]]:
    """For each piece that can have a finding: what calls or launches it, and all that those use."""
    binders: dict[str, list[int]] = defaultdict(list)
    for place, piece in enumerate(pieces):
        for name in piece.binds:
            binders[name].append(place)
    users: list[list[int]] = [[] for _ in pieces]
    uses: list[list[int]] = [[] for _ in pieces]
    for place, piece in enumerate(pieces):
        for name in piece.mentions & binders.keys():
            for used in binders[name]:
                users[used].append(place)
                # A launcher learns nothing from a kernel that it launches, so its kernels do not depend on each other.
                if not (pieces[used].is_decorated and name in piece.subscripts):
                    uses[place].append(used)
    return {
        place: sorted(_closure(_closure([place], users.__getitem__), uses.__getitem__))
        for place, piece in enumerate(pieces)
        if "@" in piece.text or "noqa" in piece.text.lower()
    }


def _moved(finding: Finding, rows: int) -> Finding:
    """Without the fix's changes: an edit is only ever made from a fresh look at the whole buffer."""
    span = finding.span._replace(row=finding.span.row + rows, end_row=finding.span.end_row + rows)
    return finding._replace(span=span, loop_row=None, fix=finding.fix and finding.fix._replace(changes=()))


class Buffer:
    def __init__(self, path: str | None) -> None:
        self.path = path
        self._pieces: dict[str, _Piece] = {}
        self._findings: dict[Hashable, list[Finding]] = {}  # with rows counted from the start of their piece
        self._neighbours: dict[str, bytes | None] = {}

    def review(self, text: str, settings: Settings) -> Review:
        return Review(document_of(self.path, text), self.path, settings)

    def findings(self, text: str, settings: Settings) -> list[Finding]:
        # A `noqa` for the whole file depends on every kernel.
        if (self.path or "").lower().endswith((NOTEBOOK, *MARKDOWN)) or "ascend-reduce-lint" in text:
            return self.review(text, settings).findings
        if any(read_if_present(path) != data for path, data in self._neighbours.items()):
            self._findings, self._neighbours = {}, {}
        pieces, starts = self._split(text)
        needs = _dependencies(pieces)
        shared = (settings, *(piece.text for piece in pieces if piece.is_shared))
        keys = {
            place: (shared, needed.index(place), *(pieces[each].text for each in needed))
            for place, needed in needs.items()
        }
        known = {place: self._findings[key] for place, key in keys.items() if key in self._findings}
        if stale := keys.keys() - known.keys():
            kept = {each for place in stale for each in needs[place]}
            # The other definitions give way to as many empty lines, so that each row keeps its number.
            parts = (
                piece.text if piece.is_shared or place in kept else "\n" * (starts[place + 1] - starts[place])
                for place, piece in enumerate(pieces)
            )
            review = self.review("".join(parts), settings)
            known |= {place: [] for place in stale}
            for finding in review.findings:
                if (place := bisect_right(starts, finding.span.row) - 1) in stale:
                    known[place].append(_moved(finding, -starts[place]))
            self._neighbours |= review.files_read
        self._findings = {keys[place]: findings for place, findings in known.items()}
        return [_moved(finding, starts[place]) for place in sorted(known) for finding in known[place]]

    def _split(self, text: str) -> tuple[list[_Piece], list[int]]:
        """The pieces, and the row on which each starts."""
        source = Source(re.sub(r"\r\n?", "\n", text))
        statements = {last_row(statement): statement for statement in parse(source.text).body}
        starts = [1, *(row + 1 for row in statements)]
        starts[-1] = source.line_count + 1
        texts = [source.text[source.line_start(start) : source.line_start(end)] for start, end in pairwise(starts)]
        pairs = zip(texts, statements.values(), strict=True)
        self._pieces = {own: self._pieces.get(own) or _piece(own, statement) for own, statement in pairs}
        return [self._pieces[own] for own in texts], starts
