"""Findings from earlier runs. It is disposable: any fault in it is a miss."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from ascend_reduce_lint import __version__
from ascend_reduce_lint.engine.findings import Change, Finding, Fix, Span
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.source.reading import read_if_present

FOLDER = ".ascend_reduce_lint_cache"
Digests = dict[str, str | None]


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()[:32]


@cache
def _described(build: str, settings: Settings) -> bytes:
    return f"{build} {sorted(settings.codes)} {settings.target} {settings.assume}".encode()


class Cache:
    """One file for each source folder: a checksum, then JSON that maps a name to its key, neighbours and findings."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._shards: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()
        self._neighbours: Digests = {}

    @cached_property
    def _build(self) -> str:
        """Installs from git share a version number, so the age of our own files counts too."""
        newest = 0
        for folder, _, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
            newest = max([newest, *(os.stat(f"{folder}/{name}").st_mtime_ns for name in names if name.endswith(".py"))])
        return f"{__version__} {sys.version_info[:2]} {newest}"

    def _key(self, data: bytes, settings: Settings) -> str | None:
        return digest(_described(self._build, settings) + data)

    def _shard_path(self, folder: str) -> str:
        return os.path.join(self.folder, str(digest(os.fsencode(folder))))

    def _shard(self, folder: str) -> dict[str, Any]:
        if folder not in self._shards:
            self._shards[folder] = {}
            with suppress(OSError, ValueError, TypeError), open(self._shard_path(folder), "rb") as file:
                checksum, _, body = file.read().partition(b"\n")
                if checksum.decode() == digest(body):
                    self._shards[folder] = dict(json.loads(body))
        return self._shards[folder]

    def _neighbour(self, path: str) -> str | None:
        if path not in self._neighbours:
            self._neighbours[path] = digest(read_if_present(path))
        return self._neighbours[path]

    def get(self, path: str, data: bytes, settings: Settings) -> list[Finding] | None:
        folder, name = os.path.split(path)
        with suppress(KeyError, TypeError, ValueError):
            key, neighbours, findings, fixes = self._shard(folder)[name]
            if key == self._key(data, settings) and all(self._neighbour(p) == d for p, d in neighbours.items()):
                shared = [Fix(safe, tuple(Change(Span(*span), text) for span, text in edits)) for safe, edits in fixes]
                return [
                    Finding(code, message, advice, Span(*span), kernel, row, None if fix is None else shared[fix], cell)
                    for code, message, advice, span, kernel, row, fix, cell in findings
                ]
        return None

    def put(self, path: str, data: bytes, settings: Settings, neighbours: Digests, findings: list[Finding]) -> None:
        folder, name = os.path.split(path)
        fixes = {id(finding.fix): finding.fix for finding in findings if finding.fix}
        places = {identity: place for place, identity in enumerate(fixes)}
        plain = [(*finding[:-2], places.get(id(finding.fix)), finding.cell) for finding in findings]
        self._shard(folder)[name] = [self._key(data, settings), neighbours, plain, list(fixes.values())]
        self._changed.add(folder)

    def save(self) -> None:
        if not self._changed:
            return
        with suppress(OSError):
            if not os.path.isdir(self.folder):
                os.makedirs(self.folder)
                with open(os.path.join(self.folder, ".gitignore"), "w") as file:
                    file.write("*\n")
            for folder in self._changed:
                # A write that is cut short, or crossed by another run's, fails its checksum.
                body = json.dumps(self._shards[folder]).encode()
                with suppress(FileNotFoundError):
                    os.unlink(self._shard_path(folder))
                with open(self._shard_path(folder), "xb") as shard:
                    shard.write(f"{digest(body)}\n".encode() + body)
