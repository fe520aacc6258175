"""Time the linter beside Ruff and ast-grep, as ratios from one run.

    python -m benchmarks.lint_speed CORPUS

It needs `ruff`, `ast-grep` (pip install ast-grep-cli) and torch, whose source stands in for a large repository.
"""

from __future__ import annotations

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import ascend_reduce_lint

ROUNDS = 7
US = ["ascend-reduce-lint", "--output-format", "concise"]
RUFF = ["ruff", "check", "--isolated", "--no-cache", "--output-format", "concise"]
RULE = "{id: r, language: python, rule: {pattern: tl.sum($$$), inside: {kind: for_statement, stopBy: end}}}"
AST_GREP = ["ast-grep", "scan", "--report-style", "short", "--inline-rules", RULE]
HEAD = "import triton\nimport triton.language as tl\n"
KERNEL = """
@triton.jit
def kernel{number}(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK), mask=start + tl.arange(0, BLOCK) < n)
{statements}    tl.store(out_ptr, total)

def launch{number}(x, out):
    kernel{number}[(1,)](x, out, x.numel(), BLOCK=128)
"""
PAIR = "        x = x * 0.5\n        total += tl.sum(x)\n"
Command = list[str]


def run(command: Command, folder: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode > 1:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(title: str, ours: Command, theirs: Command, folder: Path, reset: Callable[[], object] = int) -> None:
    rounds = []
    for _ in range(ROUNDS + 1):
        reset()
        rounds.append((run(theirs, folder), run(ours, folder)))
    other, own = (statistics.median(pair[side][0] for pair in rounds[1:]) for side in (0, 1))
    memory = max(pair[1][1] for pair in rounds)
    print(f"{title:<62} {own:6.3f} s / {other:6.3f} s = {own / other:5.2f}x  {memory:4.0f} MB", flush=True)


def copy_sources(source: Path, target: Path) -> None:
    for file in source.rglob("*.py"):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def generated(folder: Path, files: int = 1, kernels: int = 1, pairs: int = 1) -> Path:
    text = HEAD + "".join(KERNEL.format(number=number, statements=PAIR * pairs) for number in range(kernels))
    (target := folder / f"generated-{files}-{kernels}-{pairs}").mkdir()
    for number in range(files):
        (target / f"k{number}.py").write_text(text)
    return target


def main(corpus: Path) -> None:
    # As an install does. An editable one has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(ascend_reduce_lint.__file__).parent, quiet=1)
    torch = find_spec("torch")
    assert torch and torch.origin
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_sources(corpus, folder / "corpus")
        copy_sources(corpus / "liger_kernel", folder / "large/liger_kernel")
        copy_sources(Path(torch.origin).parent, folder / "large/torch")
        # A file of torch's needs a newer Python than some that we run on.
        uncached = [*US, "--no-cache", "--exclude", "py312_*"]
        for tree in ("large", "corpus"):
            compare(f"{tree}, uncached / ast-grep", [*uncached, tree], [*AST_GREP, tree], folder)
            compare(f"{tree}, cached / uncached Ruff", [*US, "--exclude", "py312_*", tree], [*RUFF, tree], folder)
        for flags in (["--fix"], ["--fix", "--unsafe-fixes"]):
            ours, theirs = [*uncached, *flags, "fixed"], [*AST_GREP, "corpus"]
            compare(
                f"corpus, {' '.join(flags)} / ast-grep",
                ours,
                theirs,
                folder,
                lambda: copy_sources(corpus, folder / "fixed"),
            )
        for title, file, imports in (
            ("no kernel", "corpus/liger_kernel/utils.py", "click"),
            ("a finding", "corpus/flag_gems/experimental_ops/mv.py", "click, libcst"),
        ):
            compare(
                f"one file, {title} / import {imports}",
                [*uncached, file],
                [sys.executable, "-c", f"import {imports}"],
                folder,
            )
        for what, size in (("files", 300), ("kernels", 200), ("pairs", 300)):
            small, large = (generated(folder, **{what: count}) for count in (size, 10 * size))
            title = f"{10 * size} / {size} {'pairs of statements' if what == 'pairs' else what}"
            compare(title, [*uncached, "--diff", str(large)], [*uncached, "--diff", str(small)], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
