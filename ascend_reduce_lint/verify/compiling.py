"""Compiling a kernel and its rewrite, each signature once."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.toolchain.compiler import Compiler, Request, Signature
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.verify.subjects import Subject

_BEFORE, _AFTER = range(2)
_OPERATION = re.compile(r'"([\w.]+)"\(')


class Launch(NamedTuple):
    """One call of a kernel, real or made up."""

    entry: Trace
    signature: Signature
    label: str
    sizes: Mapping[str, int] = {}  # the constants that its tiles depend on
    integers: Mapping[str, int] = {}  # the run-time ones
    strided: tuple[str, ...] = ()  # the strides that are usually 1, and here are not

    @property
    def numbers(self) -> dict[str, Any]:
        return {**self.integers, **self.signature.constants}

    def resized(self, sizes: Mapping[str, int]) -> Launch:
        return self._replace(signature=self.signature._replace(constants={**self.signature.constants, **sizes}))


def differ(before: Compiled, after: Compiled) -> bool:
    """Whether they have other operations. Code that is switched off leaves its mark only on their order."""
    return sorted(_OPERATION.findall(before.code.listing)) != sorted(_OPERATION.findall(after.code.listing))


class Versions:
    def __init__(self, subject: Subject, compiler: Compiler) -> None:
        self.subject = subject
        self._compiler = compiler
        self._done: dict[str, Compiled] = {}

    def originals(self, launches: Sequence[Launch]) -> list[Compiled]:
        return self._compiled([(launch, _BEFORE) for launch in launches])

    def pairs(self, launches: Sequence[Launch]) -> list[tuple[Compiled, Compiled]]:
        results = self._compiled([(launch, version) for launch in launches for version in (_BEFORE, _AFTER)])
        return list(zip(results[::2], results[1::2], strict=True))

    def _compiled(self, wanted: list[tuple[Launch, int]]) -> list[Compiled]:
        chip = self.subject.lint.settings.target.chip
        bundles = {entry: self.subject.bundles(entry.function) for entry in {launch.entry for launch, _ in wanted}}
        requests = [Request(bundles[launch.entry][version], launch.signature, chip) for launch, version in wanted]
        keys = [
            json.dumps([v, launch.entry.function.node.lineno, launch.signature], sort_keys=True) for launch, v in wanted
        ]
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in self._done}
        self._done.update(zip(new, self._compiler.compile(new.values()), strict=True))
        return [self._done[key] for key in keys]
