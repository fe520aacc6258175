"""A unified diff of a file's own bytes, which `patch -p0` applies."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from ascend_reduce_lint.engine.findings import FileReport
from ascend_reduce_lint.report.terminal import printable, shown_path


class _AnchoredMatcher(SequenceMatcher[bytes]):
    """Compares piece by piece, between lines that each side has once. Whole, similar kernels take quadratic time."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self.old, self.new
        counts, places = Counter(old + new), {line: place for place, line in enumerate(new)}
        anchors = [(i, places[line]) for i, line in enumerate(old) if counts[line] == 2 and line in places]
        blocks: list[Match] = []
        old_start = new_start = 0
        for old_end, new_end in (*anchors, (len(old), len(new))):
            if new_end < new_start or (old_end - old_start < 50 and old_end < len(old)):
                continue
            piece = SequenceMatcher(None, old[old_start:old_end], new[new_start:new_end])
            for i, j, size in piece.get_matching_blocks()[:-1]:
                i, j = i + old_start, j + new_start
                if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (i, j):
                    i, j, size = blocks[-1].a, blocks[-1].b, blocks.pop().size + size
                blocks.append(Match(i, j, size))
            old_start, new_start = old_end, new_end
        return [*blocks, Match(len(old), len(new), 0)]


def hunks(old: list[bytes], new: list[bytes], first_row: int = 1) -> Iterator[bytes]:
    for group in _AnchoredMatcher(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        ranges = (old_start + first_row, old_end - old_start, new_start + first_row, new_end - new_start)
        yield b"@@ -%d,%d +%d,%d @@\n" % ranges
        for kind, i, i_end, j, j_end in group:
            yield from ((b" " if kind == "equal" else b"-") + line for line in old[i:i_end])
            yield from (b"+" + line for line in (() if kind == "equal" else new[j:j_end]))


def _header_name(path: str) -> bytes:
    """As git writes it: a tab ends a name with a space, and a stranger one is quoted as in C."""
    name = os.fsencode(path)
    if printable(path) != path or path != path.strip() or re.search(rb'["\t]', name):
        return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % byte[0][0], name)
    return name + b"\t" * (b" " in name)


def as_diff(report: FileReport) -> bytes:
    name = _header_name(shown_path(report.path))
    lines = hunks(io.BytesIO(report.data).readlines(), io.BytesIO(report.new or report.data).readlines())
    body = b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return b"--- %s\n+++ %s\n%s" % (name, name, body)
