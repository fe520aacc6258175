"""Path patterns, for .gitignore and for our own settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

_TOKEN = re.compile(r"(?:^|(?<=/))\*\*(?:/|$)|\*+|\?|\[[!^]?\]?[^\]]*\]|\\.|.", re.DOTALL)


def _regex(pattern: str, any_character: str) -> re.Pattern[str] | None:
    """A pattern with no slash matches a name at any depth."""

    def translate(token: str, whole_part: bool) -> str:
        if whole_part and token in ("**", "**/"):
            return ".+" if token == "**" else "(?:.*/)?"
        if token[0] in "*?":
            return any_character + ("*" if token[0] == "*" else "")
        if len(token) > 2:
            body = token[1:-1].replace("[", r"\[")
            return f"[^{body[1:]}]" if body[0] in "!^" else f"[{body}]"
        return re.escape(token[-1])

    anchored = "/" in pattern
    pattern = pattern.removeprefix("./").lstrip("/")
    body = "".join(translate(m[0], pattern[m.start() - 1 : m.start()] in ("", "/")) for m in _TOKEN.finditer(pattern))
    try:
        return re.compile(body if anchored else f"(?:.*/)?{body}", re.DOTALL)
    except re.error:
        return None  # git also lets a malformed pattern match nothing


def relative(path: str, folder: str) -> str:
    return path.removeprefix(os.path.join(folder, "")).replace(os.sep, "/")


class Globs:
    """Patterns of a settings file. As in Ruff, `*` crosses folders, and a folder stands for all that it holds."""

    def __init__(self, folder: str, patterns: Iterable[str]) -> None:
        self.folder = folder
        inside = (relative(pattern, folder) if os.path.isabs(pattern) else pattern for pattern in patterns)
        self.regexes = [regex for pattern in inside if (regex := _regex(pattern.rstrip("/"), "."))]

    def match(self, path: str, by_parents: bool = True) -> bool:
        if not self.regexes:
            return False
        parts = relative(path, self.folder).split("/")
        prefixes = ["/".join(parts[: count + 1]) for count in range(0 if by_parents else len(parts) - 1, len(parts))]
        return any(regex.fullmatch(prefix) for regex in self.regexes for prefix in prefixes)


class IgnoreFile:
    def __init__(self, folder: str, text: str) -> None:
        self.folder = folder
        self.rules = []
        for line in reversed(text.splitlines()):
            pattern = re.sub(r"(?<!\\) +$", "", line)
            if pattern and not pattern.startswith("#"):
                regex = _regex(pattern.removeprefix("!").rstrip("/"), "[^/]")
                self.rules += [(regex, pattern.endswith("/"), not pattern.startswith("!"))] if regex else []

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last matching line ignores the path, or None if none matches."""
        inside = relative(path, self.folder)
        for regex, folders_only, ignores in self.rules:
            if (is_folder or not folders_only) and regex.fullmatch(inside):
                return ignores
        return None
