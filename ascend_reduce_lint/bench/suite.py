"""The reference kernels, each loaded twice: as written, and as our own `--fix` rewrites it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ascend_reduce_lint.api import fix_source
from ascend_reduce_lint.errors import SettingsError, suggestion
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.lints.catalog import data_folder
from ascend_reduce_lint.source.module import Module
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.toolchain.bundle import bundle_of
from ascend_reduce_lint.toolchain.loading import execute

BLOCKS = (256, 1024, 4096)


def _verify(path: str) -> str:
    return shlex.join(["ascend-reduce-lint", "verify", path])


def suite_files(names: Sequence[str] = ()) -> list[Path]:
    files = {path.stem: path for path in sorted(Path(data_folder("reference_kernels")).glob("[!_]*.py"))}
    for name in names:
        if name not in files and (name.endswith(".py") or os.path.exists(name)):
            raise SettingsError(f"bench runs only the reference kernels; for your own, run `{_verify(name)}`")
        if name not in files:
            raise SettingsError(f"unknown reference kernel {name!r}{suggestion(name, list(files))}")
    return [files[name] for name in dict.fromkeys(names or files)]


class Version:
    def __init__(self, text: str, name: str) -> None:
        self.names: dict[str, Any] = {"__name__": f"reference_{name}"}
        self.kernel = f"{name}_kernel"
        execute(text, self.names)
        self.launch = self.names["launch"]
        program = Program(Module(text, None), Resolver())
        bundles = {each.name: bundle_of(program, each, {}) for each in program.kernels}
        self.bundle, self.usual = bundles[self.kernel], bundles.get("usual_kernel")


class Reference:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        text = path.read_text(encoding="utf-8")
        self.before = Version(text, self.name)
        names = self.before.names
        self.layout: str = names["LAYOUT"]
        self.blocks: tuple[int, ...] = names.get("BLOCKS", BLOCKS)
        self.integers: bool = names.get("INTEGERS", False)
        self.multiplies: bool = names.get("MULTIPLIES", False)
        self.nan_depends_on_block: bool = names.get("NAN_DEPENDS_ON_BLOCK", False)
        self.reference = names["reference"]
        self.baseline = names.get("baseline", self.reference)
        result = fix_source(text, select=["ARL001", "ARL002", "ARL003", *names.get("RULES", ())])
        self.rules = sorted({finding.code for finding in result.fixed})
        self.after = Version(result.text, self.name)
