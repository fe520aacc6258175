"""Inside the user's process: catching kernel launches, beneath autotune and heuristics.

No failure of ours may reach that process. What goes wrong is written to the journal, or dropped.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, wraps
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.verify.journal import Journal, Record, failed
from ascend_reduce_lint.verify.problems import Cause

_LAUNCHERS = {"triton.runtime.jit": "JITFunction", "triton.runtime.interpreter": "InterpretedFunction"}


def install(folder: str) -> None:
    with open(os.path.join(folder, "watched.json"), encoding="utf-8") as file:
        sys.meta_path.insert(0, _PatchOnImport(json.load(file), Journal(folder)))


class _PatchOnImport(MetaPathFinder):
    """Importing Triton ourselves would fix its mode before the program has chosen one."""

    def __init__(self, watched: dict[str, list[Record]], journal: Journal) -> None:
        self.watched = watched
        self.journal = journal

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _LAUNCHERS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                with suppress(Exception):
                    self._patch(getattr(module, _LAUNCHERS[module.__name__]))

            with suppress(AttributeError):
                spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec

    def _patch(self, launcher: Any) -> None:
        if hasattr(launcher, "run"):
            launcher.run = self._watching(launcher.run)
            return
        # 3.2.0's interpreter gives each kernel a `run` of its own, which `kernel[grid]` goes around.
        run = self._watching(lambda kernel, *args, **kwargs: vars(kernel)["run"](*args, **kwargs))
        launcher.run = property(lambda kernel: partial(run, kernel), lambda kernel, own: vars(kernel).update(run=own))
        launcher.__getitem__ = lambda kernel, grid: partial(kernel.run, grid=grid)

    def _watching(self, launch: Callable[..., Any]) -> Callable[..., Any]:
        witnesses: dict[object, list[Any]] = {}

        @wraps(launch)
        def run(kernel: Any, *args: Any, **kwargs: Any) -> Any:
            with suppress(Exception):
                if kernel.fn not in witnesses:
                    witnesses[kernel.fn] = []
                    witnesses[kernel.fn] = self._witnesses(kernel, launch)
                for witness in () if kwargs.get("warmup") else witnesses[kernel.fn]:
                    witness.see(args, kwargs)
            return launch(kernel, *args, **kwargs)

        return run

    def _witnesses(self, kernel: Any, launch: Callable[..., Any]) -> list[Any]:
        code, found = kernel.fn.__code__, []
        for entry in self.watched.get(f"{os.path.realpath(code.co_filename)}:{code.co_firstlineno}", ()):
            try:
                from ascend_reduce_lint.verify.witness import Witness

                found.append(Witness(kernel, launch, entry, self.journal))
            except Exception as error:
                text = f"the command's Python cannot load the comparison: {brief(error)}"
                self.journal.start(entry, run=failed(Cause.NOT_COMPARED, text))
        return found
