"""`--changed-since`: which kernels differ from those of a commit."""

from __future__ import annotations

import ast
import io
import os
import re
from collections import Counter
from collections.abc import Iterator

from ascend_reduce_lint.engine.discovery import Found
from ascend_reduce_lint.engine.git import GitError, git, listed, root_of
from ascend_reduce_lint.errors import SettingsError, SourceError
from ascend_reduce_lint.source.outline import kernels_of
from ascend_reduce_lint.source.reading import MARKDOWN, WALKED, read
from ascend_reduce_lint.source.text import Source, last_row

_NOQA = re.compile(r"#\s*(?i:noqa)\b.*")
_SILENCED_FILE = re.compile(r"(?m)^[ \t]*#\s*ascend-reduce-lint\s*:.*?(?=\r?$)")


def _fingerprints(path: str, data: bytes) -> list[str]:
    """For each kernel, what neither moving it nor reformatting it changes. Losing a `noqa` is a change."""
    code, kernels = kernels_of(path, data)
    source, whole_file = Source(code), _SILENCED_FILE.findall(code)
    prints = []
    for kernel in kernels:
        rows = map(source.line, range(kernel.lineno, last_row(kernel) + 1))
        prints.append(f"{_dumped(kernel)} {[found for row in rows for found in _NOQA.findall(row)]} {whole_file}")
    return prints


def _dumped(kernel: ast.FunctionDef) -> str:
    """Without recursion, as generated kernels nest deeply. A docstring changes when indented, and is left out."""
    kernel.body = kernel.body[ast.get_docstring(kernel) is not None :]

    def shape(value: object) -> object:
        return [*map(shape, value)] if isinstance(value, list) else type(value) if isinstance(value, ast.AST) else value

    return repr([[shape(value) for _, value in ast.iter_fields(node)] for node in ast.walk(kernel)])


class _Repository:
    def __init__(self, root: str, ref: str) -> None:
        self._root = root
        git(root, "rev-parse", "--git-dir")  # so that a repository which git refuses is not blamed on the ref
        try:
            self._commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        except GitError:
            raise GitError(f"{root} has no commit {ref!r}; a shallow clone may have to fetch it first") from None
        differing = listed(root, "diff", "--name-only", "--no-renames", "--no-ext-diff", self._commit, "--")
        entries = (entry.split("\t", 1) for entry in listed(root, "ls-tree", "-r", self._commit))
        objects = {name: about.split() for about, name in entries}
        self._same = objects.keys() - differing
        blobs = {
            name: objects[name][2]
            for name in differing
            if name in objects and objects[name][1] == "blob" and name.lower().endswith((*WALKED, *MARKDOWN))
        }
        self._old = {name: Counter(_fingerprints(name, data)) for name, data in self._contents(blobs)}
        self._new: dict[str, list[str]] = {}
        # Only a kernel that left its file can have moved. One that is still there has been copied.
        self._moved: Counter[str] = Counter()
        for name, old in self._old.items():
            self._moved.update(old - Counter(self._now(name)))

    def _contents(self, blobs: dict[str, str]) -> Iterator[tuple[str, bytes]]:
        batch = io.BytesIO(git(self._root, "cat-file", "--batch", stdin="\n".join(blobs.values()).encode()))
        for name in blobs:
            size = batch.readline().split()[-1]
            if not size.isdigit():
                raise GitError(f"git does not have the old {name}")
            yield name, batch.read(int(size) + 1)[:-1]

    def _now(self, name: str) -> list[str]:
        if name not in self._new:
            try:
                self._new[name] = _fingerprints(name, read(os.path.join(self._root, name)))
            except SourceError:
                self._new[name] = []
        return self._new[name]

    def unchanged_kernels(self, path: str) -> frozenset[int] | None:
        """Their places among the file's jit functions, or None where the whole file is as it was."""
        name = inner = os.path.relpath(os.path.realpath(path), self._root).replace(os.sep, "/")
        while inner and inner not in self._same:  # a submodule stands for all that it holds
            inner = inner.rpartition("/")[0]
        if inner:
            return None
        places, own = set(), self._old.get(name, Counter())
        for place, fingerprint in enumerate(self._now(name)):
            if origin := next((pool for pool in (own, self._moved) if pool[fingerprint]), None):
                origin[fingerprint] -= 1
                places.add(place)
        return frozenset(places)


def changed_since(ref: str, paths: list[str], files: list[Found]) -> list[Found]:
    """The files that differ from the commit, each with the kernels in it that do not."""
    roots = {}
    for path in paths:
        if (root := root_of(os.path.realpath(path))) is None:
            raise SettingsError(f"--changed-since: {os.path.abspath(path)} is not in a git repository")
        roots[os.path.abspath(path)] = root
    try:
        repositories = {root: _Repository(root, ref) for root in set(roots.values())}
    except GitError as error:
        raise SettingsError(f"--changed-since: {error}") from None
    changed = []
    for file in files:
        named = file.path
        while named not in roots:
            named = os.path.dirname(named)
        if file.error:
            changed.append(file)
        elif (unchanged := repositories[roots[named]].unchanged_kernels(file.path)) is not None:
            changed.append(file._replace(unchanged=unchanged))
    return changed
