"""IPython's own syntax in a cell, turned into Python line for line."""

from __future__ import annotations

import re

from ascend_reduce_lint.source.text import parses

_RUN_AS_PYTHON = frozenset({"time", "timeit", "prun", "capture", "debug", "python", "python3", "writefile", "file"})
_CELL_MAGIC = re.compile(r"\s*%%(\w*)")
_ESCAPED = re.compile(r"([ \t]*)(?:([\w., ()]+=)[ \t]*)?([%!?].*|[\w.*]+\?\??[ \t]*)\n")
_TIMED = re.compile(r"%(?:time|timeit|prun)(?: +-[nrp] *\d+| +-[a-z]+)* +(.*)")
_STRINGS = (rf"{q * 3}(?:\\.|[^\\])*?{q * 3}|{q}(?:\\.|[^\\{q}\n])*{q}" for q in "'\"")
_TOKEN = re.compile("|".join([r"#[^\n]*", *_STRINGS, r"\\\n|[][(){}\n]"]), re.DOTALL)


def is_python(text: str) -> bool:
    """False for a cell that a magic hands to another language, as `%%bash` does."""
    magic = _CELL_MAGIC.match(text)
    return not magic or magic[1] in _RUN_AS_PYTHON


def without_magics(text: str) -> str:
    """The text, which ends with a newline, with a statement of its own in place of each magic or shell line."""
    pieces, start = [], 0
    while start < len(text):
        if escaped := _ESCAPED.match(text, start):
            end = escaped.end()
            while text.endswith("\\\n", start, end) and end < len(text):
                end = text.index("\n", end) + 1
            # The comments tell the stand-ins apart, so that each is put back as the line that it stands for.
            extra = (f"# magic {start} {row}\n" for row in range(1, text.count("\n", start, end)))
            pieces += [f"{escaped[1]}{_stand_in(escaped[2], escaped[3])}  # magic {start}\n", *extra]
        else:
            end = _statement_end(text, start)
            pieces.append(text[start:end])
        start = end
    return "".join(pieces)


def _stand_in(target: str | None, magic: str) -> str:
    # `%timeit kernel[grid](x, BLOCK=32768)` is a launch like any other, and its size counts.
    timed = _TIMED.match(magic)
    assigned = f"{target or ''} get_ipython()".lstrip()
    return f"{timed[1]}; {assigned}" if timed and parses(f"{timed[1]}; {assigned}") else assigned


def _statement_end(text: str, start: int) -> int:
    """Inside brackets or a string, a line may start with `%` or `!=` and still be Python."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(text)
