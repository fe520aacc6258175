"""Inside the user's process: catching kernel launches, beneath autotune and heuristics."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_LAUNCHERS = {"triton.runtime.jit": "JITFunction", "triton.runtime.interpreter": "InterpretedFunction"}


def install(folder: str) -> None:
    sys.meta_path.insert(0, _PatchOnImport(folder))


class _PatchOnImport(MetaPathFinder):
    """Importing Triton ourselves would fix its mode before the program has chosen one."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _LAUNCHERS:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                launcher = getattr(module, _LAUNCHERS[name])
                launcher.run = _watching(launcher.run, self.folder)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def _watching(launch: Callable[..., Any], folder: str) -> Callable[..., Any]:
    with open(os.path.join(folder, "watched.json"), encoding="utf-8") as file:
        watched = json.load(file)
    witnesses: dict[object, list[Any]] = {}

    def run(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        if kernel.fn not in witnesses:
            from ascend_reduce_lint.verify.witness import Witness

            code = kernel.fn.__code__
            entries = watched.get(f"{os.path.realpath(code.co_filename)}:{code.co_firstlineno}", ())
            witnesses[kernel.fn] = [Witness(kernel, launch, entry, folder) for entry in entries]
        for witness in () if kwargs.get("warmup") else witnesses[kernel.fn]:
            witness.see(args, kwargs)
        return launch(kernel, *args, **kwargs)

    return run
