"""ARL900: a `noqa` for one of our rules that silences nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

CODE = "ARL900"
_TRAILING = re.compile(r"[\s,:;-]*")


def words(unused: Iterable[str], known: Collection[str]) -> tuple[str, str]:
    """The message and the help. With no codes, the directive is one that covers every rule."""
    listed = ", ".join(f"`{code}`" + ("" if code in known else " (no such rule)") for code in unused)
    return f"`noqa` silences nothing{listed and f' for {listed}'}", f"Remove {listed or 'the `noqa`'}"


def without(comment: str, directive: re.Match[str], kept: list[str]) -> str:
    """The comment with only these codes left in the directive, or without it. What else it says stays."""
    if kept:
        return comment[: directive.start("codes")] + ", ".join(kept) + comment[directive.end("codes") :]
    rest = _TRAILING.sub("", comment[directive.end() :], count=1)
    return (comment[: directive.start()] + (rest if rest[:1] in ("", "#") else f"# {rest}")).rstrip()
