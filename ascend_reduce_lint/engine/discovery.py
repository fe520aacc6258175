"""Walking the paths that the user names."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.ignoring import Ignores
from ascend_reduce_lint.errors import SettingsError

_SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".venv", "venv", ".tox", ".nox", ".eggs", ".direnv", "site-packages", "node_modules"}
    | {"__pycache__", "__pypackages__", ".ipynb_checkpoints", "_build", "dist", ".mypy_cache", ".ruff_cache"}
)
_MARKS_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})


class Found(NamedTuple):
    path: str  # absolute
    named: bool = False  # by the user, and not met while walking
    error: str | None = None
    unchanged: frozenset[int] = frozenset()  # the kernels to leave alone, by their places among its jit functions


def discover(paths: list[str], configuration: Configuration, suffixes: tuple[str, ...] = (".py",)) -> list[Found]:
    """Each file once, however many names or links lead to it."""
    if "" in paths:
        raise SettingsError("a path is empty; write . for the current folder")
    found: dict[str, Found] = {}
    for path in map(os.path.abspath, paths):
        if configuration.skips_named(path):
            continue
        if not os.path.isdir(path):
            found.setdefault(os.path.realpath(path), Found(path, named=True))
            continue
        real = os.path.realpath(path)
        ignores = Ignores.above(path) if configuration.project_at(path).respect_gitignore else Ignores()
        for file, linked in _walk(path, ignores, configuration, suffixes, top=True):
            found.setdefault(os.path.realpath(file.path) if linked else real + file.path[len(path) :], file)
    return sorted(found.values(), key=lambda file: file.path)


def _walk(
    folder: str, ignores: Ignores, configuration: Configuration, suffixes: tuple[str, ...], top: bool = False
) -> Iterator[tuple[Found, bool]]:
    """The files, and whether each is a link."""
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        yield Found(folder, error=f"cannot list: {error.strerror}"), False
        return
    if not top and not _MARKS_ENVIRONMENT.isdisjoint(entries):
        return
    project = configuration.project_at(folder)
    wanted = [
        entry
        for name, entry in entries.items()
        if (name not in _SKIPPED if entry.is_dir(follow_symlinks=False) else name.endswith(suffixes))
        and not project.excludes(entry.path)
    ]
    if project.respect_gitignore and (".git" in entries or ".gitignore" in entries):
        ignores = ignores.inside(folder, ".git" in entries)
    ignoring = project.respect_gitignore and ignores.patterns
    for entry, inner in ignores.kept(wanted) if ignoring else zip(wanted, repeat(ignores)):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, inner, configuration, suffixes)
        else:
            yield Found(entry.path), entry.is_symlink()
