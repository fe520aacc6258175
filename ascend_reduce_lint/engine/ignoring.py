"""Which entries of a folder git ignores."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ascend_reduce_lint.engine.git import GitError, git, listed, root_of
from ascend_reduce_lint.source.reading import read_settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WILDCARDS = re.compile(r"\[.*|\\.|[*?]")
_TRAILING_SPACES = re.compile(r"(?<!\\) +$")
_CLASSES = {"digit": "0-9", "lower": "a-z", "upper": "A-Z", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9"}
# pathspec lets a pattern match whatever lies under a folder, but git judges each entry by its own path alone. So both
# pattern and path get one more part, which no file can be named, and which also tells a folder from a file.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"


class _Pattern(NamedTuple):
    folder: str
    glob: str
    ignores: bool
    literal: str  # text that each matching name holds

    def matches(self, path: str, is_folder: bool) -> bool:
        spec = _compiled(self.glob)
        inside = _bytewise(path[len(self.folder) :])
        return spec is not None and spec.match_file(inside + (_FOLDER if is_folder else _FILE))


def _bytewise(text: str) -> str:
    """To git, `?` is one byte."""
    return os.fsencode(text).decode("latin-1")


@cache
def _compiled(glob: str) -> GitIgnoreSpec | None:
    from pathspec import GitIgnoreSpec

    body = re.sub(r"\[:(\w+):\]", lambda named: _CLASSES.get(named[1], named[0]), glob.removesuffix("/"))
    anchored = "/" + body.removeprefix("/") if "/" in body else f"**/{body}"
    end = ("/*" if anchored.endswith("/**") else "") + (_FOLDER if glob.endswith("/") else _EITHER)
    try:
        return GitIgnoreSpec.from_lines([_bytewise(anchored) + end])
    except (ValueError, re.error):
        return None  # git also lets a malformed pattern match nothing


def _patterns(folder: str, path: str) -> tuple[_Pattern, ...]:
    """Those of one file, the last first."""
    patterns = []
    for line in reversed(os.fsdecode((read_settings(path) or b"").removeprefix(b"\xef\xbb\xbf")).split("\n")):
        glob = _TRAILING_SPACES.sub("", line.removesuffix("\r")).removeprefix("!")
        if glob.strip("/") and not line.startswith("#"):
            literal = max(_WILDCARDS.split(glob.rstrip("/").rpartition("/")[2]), key=len)
            patterns.append(_Pattern(folder, glob, not line.startswith("!"), literal))
    return tuple(patterns)


def _git_folder(root: str) -> str:
    """Where `info/exclude` is. A worktree or a submodule has a file in place of `.git`, which points to it."""
    folder = os.path.join(root, ".git")
    if os.path.isfile(folder):
        folder = os.path.join(root, os.fsdecode(read_settings(folder) or b"").removeprefix("gitdir:").strip())
    return os.path.join(folder, os.fsdecode(read_settings(os.path.join(folder, "commondir")) or b"").strip())


def _users_ignore_file(root: str) -> str:
    with suppress(GitError):
        return os.path.join(root, os.fsdecode(git(root, "config", "--path", "core.excludesFile")).rstrip("\n"))
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")


class _Index:
    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def tracked(self) -> set[str]:
        """The files that git tracks, and the folders that hold them."""
        paths: set[str] = set()
        with suppress(GitError):
            for name in listed(self.root, "ls-files"):
                path = os.path.join(self.root, name.replace("/", os.sep))
                while path != self.root and path not in paths:
                    paths.add(path)
                    path = os.path.dirname(path)
        return paths


class Ignores(NamedTuple):
    """The rules in force in one folder."""

    patterns: tuple[_Pattern, ...] = ()  # the first that matches decides
    repository: _Index | None = None
    everything: bool = False  # the folder itself is ignored, and is only entered for its tracked files

    @staticmethod
    def above(folder: str) -> Ignores:
        """The rules that a folder inherits from its repository."""
        if root_of(folder) in (None, folder):
            return Ignores()
        parent = os.path.dirname(folder)
        return Ignores.above(parent).inside(parent, os.path.exists(os.path.join(parent, ".git")))

    def inside(self, folder: str, is_root: bool) -> Ignores:
        """With the folder's own rules. A repository starts afresh, also inside another."""
        rules = self
        if is_root:
            excluded = _patterns(folder, os.path.join(_git_folder(folder), "info", "exclude"))
            users = _users_ignore_file(folder)
            rules = Ignores(excluded + (_patterns(folder, users) if os.path.isfile(users) else ()), _Index(folder))
        own = os.path.join(folder, ".gitignore")
        if os.path.isfile(own) and not os.path.islink(own):
            return rules._replace(patterns=_patterns(folder, own) + rules.patterns)
        return rules

    def kept(self, entries: list[os.DirEntry[str]]) -> Iterable[tuple[os.DirEntry[str], Ignores]]:
        """The entries that git would list, each with the rules for what it holds."""
        # Few of a file's patterns can match in any one folder, and the others need not even be compiled.
        names = "/".join(entry.name for entry in entries)
        patterns = [pattern for pattern in self.patterns if pattern.literal in names]
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            verdicts = (p.ignores for p in patterns if p.literal in entry.name and p.matches(entry.path, is_folder))
            if not (self.everything or next(verdicts, False)):
                yield entry, self
            elif self.repository and entry.path in self.repository.tracked:
                yield entry, self._replace(everything=True)
