"""Walking the paths that the user names."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.globs import IgnoreFile
from ascend_reduce_lint.source.reading import read_if_present

_SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".venv", "venv", ".tox", ".nox", ".eggs", ".direnv", "site-packages", "node_modules"}
    | {"__pycache__", "__pypackages__", ".ipynb_checkpoints", "_build", "dist", ".mypy_cache", ".ruff_cache"}
)
_MARKS_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})


class Found(NamedTuple):
    path: str  # absolute
    named: bool = False  # by the user, and not met while walking
    error: str | None = None


def discover(paths: list[str], configuration: Configuration) -> list[Found]:
    """Each file once, however many names or links lead to it."""
    found: dict[str, Found] = {}
    for path in map(os.path.abspath, paths):
        if configuration.skips_named(path):
            continue
        if not os.path.isdir(path):
            found.setdefault(os.path.realpath(path), Found(path, named=True))
            continue
        real, ignores = os.path.realpath(path), _inherited_ignores(path)
        for file, linked in _walk(path, ignores, configuration, top=True):
            found.setdefault(os.path.realpath(file.path) if linked else real + file.path[len(path) :], file)
    return sorted(found.values(), key=lambda file: file.path)


def _ignore_file(folder: str, name: str) -> list[IgnoreFile]:
    data = read_if_present(os.path.join(folder, name))
    return [IgnoreFile(folder, data.decode("utf-8-sig", "surrogateescape"))] if data else []


def _inherited_ignores(folder: str) -> list[IgnoreFile]:
    """Those of the repository that holds the folder, nearest first."""
    ignores: list[IgnoreFile] = []
    while not os.path.exists(os.path.join(folder, ".git")):
        if (parent := os.path.dirname(folder)) == folder:
            return []
        folder = parent
        ignores += _ignore_file(folder, ".gitignore")
    return ignores + _ignore_file(folder, os.path.join(".git", "info", "exclude"))


def _walk(
    folder: str, ignores: list[IgnoreFile], configuration: Configuration, top: bool = False
) -> Iterator[tuple[Found, bool]]:
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        yield Found(folder, error=f"cannot list: {error.strerror}"), False
        return
    if not top and not _MARKS_ENVIRONMENT.isdisjoint(entries):
        return
    project = configuration.project_at(folder)
    if ".gitignore" in entries:
        ignores = _ignore_file(folder, ".gitignore") + ignores
    for name, entry in entries.items():
        is_folder = entry.is_dir(follow_symlinks=False)
        if (name in _SKIPPED if is_folder else not name.endswith(".py")) or project.excludes(entry.path):
            continue
        if ignores and project.respect_gitignore:
            verdicts = (ignore.verdict(entry.path, is_folder) for ignore in ignores)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                continue
        if is_folder:
            yield from _walk(entry.path, ignores, configuration)
        else:
            yield Found(entry.path), entry.is_symlink()
