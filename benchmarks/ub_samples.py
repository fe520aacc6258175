"""Compile each fixable kernel of a corpus before and after its fix, over a range of tile sizes and dtypes.

    python -m benchmarks.ub_samples CORPUS samples.jsonl [SCALE]

SCALE, such as 0.75, multiplies each kernel's first size, to get tiles between the powers of two.
A run that is cut short goes on where it stopped. `ub_calibration.py` reads the samples.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.ir.symbolic import evaluate
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.source.reading import may_hold_kernel
from ascend_reduce_lint.toolchain.compiler import Compiler, Request
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.verify.configurations import Stated, settings_of
from ascend_reduce_lint.verify.signatures import NotInferred
from ascend_reduce_lint.verify.subjects import Subject

ELEMENTS = (2048, 4096, 8192, 16384, 32768)
DTYPES = ("fp32", "bf16", "i8")
SETTINGS = Settings(codes=frozenset(code for code, rule in RULES.items() if rule.fixes))


def subjects(corpus: Path) -> Iterator[tuple[str, Subject]]:
    """Each distinct kernel that has a fix and is launched."""
    seen = set()
    for path in sorted(corpus.resolve().rglob("*.py")):
        if may_hold_kernel(path.read_bytes()):
            lint = Lint(path.read_text(encoding="utf-8"), str(path), SETTINGS, keep_plans=True)
            for subject in (Subject(lint, fix) for fix in lint.planned):
                if subject.old not in seen and subject.entries == [subject.trace]:
                    seen.add(subject.old)
                    yield f"{path.relative_to(corpus.resolve())}:{subject.function.node.lineno}", subject


def sizes_for(subject: Subject, elements: int) -> dict[str, int]:
    """Double the kernel's sizes in turn, for as long as its largest tile has at most so many elements."""
    footprint = Footprint(subject.trace, subject.plans)
    sizes = {name: 2 for name, leaf in footprint.names.items() if leaf.op == "param"}
    growing = sorted(sizes, reverse=True)
    while growing:
        name = growing.pop(0)
        trial = sizes | {name: 2 * sizes[name]}
        tiles = (math.prod(evaluate(dim, trial) or 1 for dim in buffer.shape) for buffer in footprint.buffers)
        if max(tiles) <= elements and trial[name] <= elements:
            sizes = trial
            growing.append(name)
    return sizes


def sample(key: str, subject: Subject, compiler: Compiler, scale: float) -> Iterator[dict[str, object]]:
    bundles = subject.bundles(subject.function)
    for dtype in DTYPES:
        for sizes in map(dict, dict.fromkeys(tuple(sizes_for(subject, count).items()) for count in ELEMENTS)):
            sizes |= {name: int(sizes[name] * scale) for name in sorted(sizes)[:1]}
            setting = next(settings_of(subject.lint, subject.trace, Stated((dtype,), constants=sizes)))
            requests = [Request(bundle, setting.signatures[0], SETTINGS.target.chip) for bundle in bundles]
            before, after = compiler.compile(requests)
            yield {"kernel": key, "dtype": dtype, "sizes": sizes, "before": before[:5], "after": after[:5]}
            if before.status != "ok":  # larger tiles would fare no better
                break


def main(corpus: Path, output: Path, scale: float) -> None:
    done = {json.loads(line)["kernel"] for line in output.read_text().splitlines()} if output.exists() else set()
    with Compiler(timeout=30) as compiler, output.open("a") as samples:
        for key, subject in subjects(corpus):
            try:
                rows = [] if key in done else list(sample(key, subject, compiler, scale))
            except NotInferred as reason:
                print(f"{key}: {reason}")
                continue
            samples.writelines(json.dumps(row) + "\n" for row in rows)
            samples.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 1)
