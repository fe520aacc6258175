"""Replacements in a file's text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Edits must not overlap. Insertions at one place land in the order given."""
    pieces, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        assert start >= position, "overlapping edits"
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
