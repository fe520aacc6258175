"""Time the linter beside Ruff and ast-grep, as ratios from one run.

    python -m benchmarks.lint_speed CORPUS [mixed] [corpus] [fix] [start] [memory] [editor]

It needs `ruff`, `ast-grep` (pip install ast-grep-cli), pygls, and torch, whose source stands in for the Python that
surrounds the kernels in a mixed repository. Each row gives the ratio of the times, and that of the CPU times.
"""

from __future__ import annotations

import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import ascend_reduce_lint
from benchmarks.editor import Editor
from benchmarks.shapes import kernels

ROUNDS = 7
US = ["ascend-reduce-lint", "--output-format", "concise"]
UNCACHED = [*US, "--no-cache"]
RUFF = ["ruff", "check", "--isolated", "--no-cache", "--output-format", "concise"]
RULE = "{id: r, language: python, rule: {pattern: tl.sum($$$), inside: {kind: for_statement, stopBy: end}}}"
AST_GREP = ["ast-grep", "scan", "--report-style", "short", "--inline-rules", RULE]
# With FlagGems, these make about 720,000 lines.
TORCH_PARTS = ("ao", "distributed", "distributions", "fx", "nn", "onnx", "utils", "_export", "_functorch", "_vendor")
Command = list[str]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes
    megabytes: float  # the peak of the largest


def run(command: Command, folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode > 1:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(title: str, ours: Command, theirs: Command, folder: Path, reset: Callable[[], object] = int) -> None:
    rounds = []
    for _ in range(ROUNDS + 1):
        reset()
        rounds.append((run(theirs, folder), run(ours, folder)))
    other, own = (Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True))
    cpu = own.cpu_seconds / other.cpu_seconds
    show(title, own.seconds, other.seconds, f"CPU {cpu:5.2f}x  {own.megabytes:4.0f} MB")


def show(title: str, own: float, other: float, more: str = "") -> None:
    print(f"{title:<62} {own:6.3f} s / {other:6.3f} s = {own / other:5.2f}x  {more}", flush=True)


def copy_sources(source: Path, target: Path) -> None:
    for file in source.rglob("*.py"):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def generated(folder: Path, count: int) -> Path:
    """A new folder with one file of that many kernels."""
    target = Path(tempfile.mkdtemp(dir=folder))
    (target / "kernels.py").write_text(kernels(count))
    return target


def tree(name: str, folder: Path) -> None:
    texts = [file.read_bytes() for file in (folder / name).rglob("*.py")]
    lines, with_kernels = sum(text.count(b"\n") for text in texts), sum(b"@triton.jit" in text for text in texts)
    print(f"{name}: {lines:,} lines in {len(texts):,} files, of which {with_kernels:,} have kernels")
    compare(f"{name}, uncached / ast-grep", [*UNCACHED, name], [*AST_GREP, name], folder)
    compare(f"{name}, cached / uncached Ruff", [*US, name], [*RUFF, name], folder)


def fix(folder: Path) -> None:
    for flags in (["--fix"], ["--fix", "--unsafe-fixes"]):
        title, ours = f"corpus, {' '.join(flags)} / ast-grep", [*UNCACHED, *flags, "fixed"]
        compare(title, ours, [*AST_GREP, "corpus"], folder, lambda: copy_sources(folder / "corpus", folder / "fixed"))


def start(folder: Path) -> None:
    for title, file, imports in (
        ("no kernel", "corpus/liger_kernel/utils.py", "click"),
        ("a finding", "corpus/flag_gems/experimental_ops/mv.py", "click, libcst"),
    ):
        theirs = [sys.executable, "-c", f"import {imports}"]
        compare(f"one file, {title} / import {imports}", [*UNCACHED, file], theirs, folder)


def memory(folder: Path) -> None:
    target = generated(folder, 2000)
    for flag in ("--no-cache", "--fix"):
        print(f"one file of 2,000 kernels, {flag}: {run([*UNCACHED, flag], target).megabytes:.0f} MB", flush=True)


def editor(folder: Path) -> None:
    """Each edit is in another kernel's loop, and makes a text that the server has not seen."""
    for file in (
        generated(folder, 166) / "kernels.py",
        folder / "corpus/liger_kernel/ops/backends/_ascend/ops/mhc.py",
    ):
        text, connected = file.read_text(encoding="utf-8"), Editor([US[0], "server"], folder)
        connected.open(file.as_uri(), text)
        places = [call.end() for call in re.finditer(r"tl\.sum\(", text)]
        edits, colds = [], []
        for place in places[:: max(len(places) // ROUNDS, 1)][::-1]:
            text, began = f"{text[:place]}2 * {text[place:]}", time.perf_counter()
            connected.change(file.as_uri(), text)
            edits.append(time.perf_counter() - began)
            colds.append(run([*UNCACHED, str(file)], folder).seconds)
        connected.close()
        title = f"an edit in {file.name} ({len(text.splitlines()):,} lines) / a cold run"
        show(title, statistics.median(edits), statistics.median(colds), f"slowest {max(edits):.3f} s")


GROUPS: dict[str, Callable[[Path], None]] = {
    "mixed": partial(tree, "mixed"),
    "corpus": partial(tree, "corpus"),
    **{group.__name__: group for group in (fix, start, memory, editor)},
}


def main(corpus: Path, groups: list[str]) -> None:
    # As an install does. An editable one has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(ascend_reduce_lint.__file__).parent, quiet=1)
    torch = find_spec("torch")
    assert torch and torch.origin
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_sources(corpus, folder / "corpus")
        copy_sources(corpus / "flag_gems", folder / "mixed/flag_gems")
        for part in TORCH_PARTS:
            copy_sources(Path(torch.origin).parent / part, folder / "mixed/torch" / part)
        for group in groups or GROUPS:
            GROUPS[group](folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
