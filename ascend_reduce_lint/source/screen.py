"""Telling from text alone that there is nothing to analyse. Most files and kernels stop here."""

from __future__ import annotations

import re

_ENDINGS = ("sum", "max", "min", "reduce", "reduce_or")
_REDUCTION = f"(?:{'|'.join(_ENDINGS)})"
_LOOP = re.compile(r"[\n\r][ \t\f]+(?:for|while)\b")
# `from triton.language import sum as total`, and `total = tl.sum`. Each starts with a literal, which searches fast.
_IMPORTED_AS = re.compile(r" as +(\w+)")
_ASSIGNED = re.compile(rf"\n(\w+) *= *[\w.]+{_REDUCTION}\b(?!\()")
_PLAIN_CALL = re.compile(rf"{_REDUCTION}[\s\\)]*\(")
# A top-level definition, from its decorators on. Any other line at the margin may lie inside a string or brackets.
_DEFINITION = re.compile(r"\n(?=@|def |class )")


def reduction_calls(text: str) -> re.Pattern[str]:
    """A pattern for whatever may be a call of a reduction in this file."""
    renamed = (m for m in _IMPORTED_AS.finditer(text) if text.endswith(_ENDINGS, 0, m.start()))
    names = {*(match[1] for match in renamed), *_ASSIGNED.findall(text)}
    return re.compile(rf"(?:{_REDUCTION}|{'|'.join(sorted(names))})[\s\\)]*\(") if names else _PLAIN_CALL


def may_reduce_in_kernel(text: str) -> bool:
    """Whether some decorated function seems to have both a loop and a reduction."""
    if "for" not in text and "while" not in text:
        return False
    calls, decorated = None, False
    for piece in _DEFINITION.split("\n" + text):
        if (decorated or "@" in piece) and _LOOP.search(piece):
            calls = calls or reduction_calls(text)
            if calls.search(piece) or (calls.search(text) and _calls_helper(piece, text)):
                return True
        decorated = piece.startswith("@") or (decorated and piece.count('"""') % 2 == 1)
    return False


def _calls_helper(piece: str, text: str) -> bool:
    return any(f"def {name}(" in text for name in set(re.findall(r"(?<!def)[ (,](\w+)\(", piece)))
