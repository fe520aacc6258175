"""Telling from text alone that there is nothing to analyse. Most files and kernels stop here."""

from __future__ import annotations

import re

_ENDINGS = ("sum", "max", "min", "reduce", "reduce_or")
_REDUCTION = f"(?:{'|'.join(_ENDINGS)})"
_LOOP = re.compile(r"[\n\r][ \t\f]+(?:for|while)\b")
# `from triton.language import sum as total`, and `total = tl.sum`. Each starts with a literal, which searches fast.
_IMPORTED_AS = re.compile(r" as +(\w+)")
_ASSIGNED = re.compile(rf"\n(\w+) *= *[\w.]+{_REDUCTION}\b(?!\()")
_IMPORTED = re.compile(r"import[ \t]*(\((?:[^()#]|#.*)*|(?:.*\\\r?\n)*.*)")
_EXTREMUM_OR_STAR = re.compile(r"\*|\bm(?:ax|in)\b")
_SPACED_OUT = re.compile(r"\.[\s\\]+m(?:ax|in)[\s\\)]*\(")
# A scan is no reduction, and a bare `max` or `min` is Python's, unless the file imports one.
_PLAIN = r"sum(?<!cumsum)|max(?<![^\w.]max)|min(?<![^\w.]min)|reduce|reduce_or"
# A top-level definition, from its decorators on. Any other line at the margin may lie inside a string or brackets.
_DEFINITION = re.compile(r"\n(?=@|def |class )")


def reduction_calls(text: str) -> re.Pattern[str]:
    """A pattern for whatever may be a call of a reduction in this file."""
    renamed = (m for m in _IMPORTED_AS.finditer(text) if text.endswith(_ENDINGS, 0, m.start()))
    names = {*(match[1] for match in renamed), *_ASSIGNED.findall(text)}
    if _EXTREMUM_OR_STAR.search(" ".join(_IMPORTED.findall(text))) or _SPACED_OUT.search(text):
        names |= {"max", "min"}
    return re.compile(rf"(?:{'|'.join([_PLAIN, *sorted(names)])})[\s\\)]*\(")


def may_reduce_in_kernel(text: str) -> bool:
    """Whether some decorated function seems to have a reduction, or a loop that accumulates lanes."""
    calls, decorated = None, False
    for piece in _DEFINITION.split("\n" + text):
        if decorated or "@" in piece:
            calls = calls or reduction_calls(text)
            if calls.search(piece) or _may_accumulate_lanes(piece):
                return True
        decorated = piece.startswith("@") or (decorated and piece.count('"""') % 2 == 1)
    return False


def _may_accumulate_lanes(piece: str) -> bool:
    """A running maximum or minimum, or a total in 16 bits. Neither needs a reduction to finish it."""
    loop = _LOOP.search(piece)
    return bool(loop and (piece.find("imum(", loop.start()) > 0 or "float16" in piece[: piece.rfind("for ")]))
