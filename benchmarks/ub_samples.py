"""Compile a corpus' fixes over a range of tile sizes, and keep the outcomes for `ub_accuracy.py`.

    python -m benchmarks.ub_samples CORPUS samples.jsonl [TARGET]

An original is only compiled where its rewrite overflows or has no double buffering. Nothing is compiled twice, so a
run that is cut short goes on where it stopped.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.ir.symbolic import evaluate
from ascend_reduce_lint.source.reading import may_hold_kernel
from ascend_reduce_lint.toolchain.compiler import Compiler, Request
from ascend_reduce_lint.ub.targets import DEFAULT, target_named
from ascend_reduce_lint.verify.configurations import Case, Stated, cases_of
from ascend_reduce_lint.verify.problems import NotCheckable
from ascend_reduce_lint.verify.subjects import Subject

ELEMENTS = (2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768)
TIMEOUT_SECONDS = 20
DTYPES = ("fp32", "bf16")


class Sample(NamedTuple):
    kernel: str  # its file and line
    rewritten: bool
    text: str
    signature: Sequence[Any]
    chip: str
    dtype: str
    strided: bool
    sizes: dict[str, int]
    status: str = ""
    detail: str = ""
    ub_bytes: int = 0
    double_buffered: bool = False

    @property
    def launch(self) -> str:
        return json.dumps([self.kernel, self.signature, self.chip], sort_keys=True)


def read_samples(path: Path) -> list[Sample]:
    return [Sample(**json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []


class Sampler:
    def __init__(self, compiler: Compiler, path: Path) -> None:
        self._compiler, self._path = compiler, path
        self._known = {(sample.launch, sample.text): sample for sample in read_samples(path)}

    def pairs(
        self, kernel: str, subject: Subject, trials: Sequence[tuple[Case, dict[str, int]]]
    ) -> list[tuple[Sample | None, Sample]]:
        """The original's outcome, where it matters, and the rewrite's."""
        afters = self._compiled(kernel, subject, trials, rewritten=True)
        doubtful = [place for place, after in enumerate(afters) if not after.double_buffered]
        befores = self._compiled(kernel, subject, [trials[place] for place in doubtful], rewritten=False)
        by_place = dict(zip(doubtful, befores, strict=True))
        return [(by_place.get(place), after) for place, after in enumerate(afters)]

    def _compiled(
        self, kernel: str, subject: Subject, trials: Sequence[tuple[Case, dict[str, int]]], rewritten: bool
    ) -> list[Sample]:
        text, chip = subject.new if rewritten else subject.old, subject.lint.settings.target.chip
        keys, new = [], []
        for case, sizes in trials:
            signature = case.at(sizes).signature
            sample = Sample(kernel, rewritten, text, signature, chip, case.dtype, bool(case.strided), sizes)
            keys.append((sample.launch, text))
            if keys[-1] not in self._known:
                new.append((sample, Request(subject.bundles(case.entry.function)[rewritten], signature, chip)))
        for (sample, _), compiled in zip(new, self._compiler.compile(request for _, request in new), strict=True):
            self._known[sample.launch, text] = done = Sample(*sample[:8], *compiled[:4])
            with self._path.open("a") as samples:
                print(json.dumps(done._asdict()), file=samples)
        return [self._known[key] for key in keys]


def subjects(corpus: Path, settings: Settings) -> Iterator[tuple[str, Subject]]:
    """Each distinct kernel that has a fix."""
    seen = set()
    for path in sorted(corpus.resolve().rglob("*.py")):
        if may_hold_kernel(path.read_bytes()):
            lint = Lint(path.read_text(encoding="utf-8"), str(path), settings, keep_plans=True)
            for subject in (Subject(lint, fix) for fix in lint.planned):
                if subject.new not in seen:
                    seen.add(subject.new)
                    yield f"{path.relative_to(corpus.resolve())}:{subject.function.node.lineno}", subject


def cases_to_try(subject: Subject) -> list[Case]:
    """For each dtype, with and without run-time strides, the first setting of the flags at the largest sizes."""
    found: dict[tuple[str, bool], Case] = {}
    cases = cases_of(subject, subject.entries[0], Stated(DTYPES)) if subject.entries else ()
    for case in sorted(cases, key=lambda case: -math.prod(bound.high for bound in case.ranges.values())):
        found.setdefault((case.dtype, bool(case.strided)), case)
    return list(found.values())


def sizes_for(case: Case, elements: int) -> dict[str, int]:
    """Double the sizes in turn while the largest tile has at most so many elements, and then add half to one."""
    shapes = {value.shape for value in case.entry.values if value.shape}

    def allowed(trial: dict[str, int]) -> bool:
        tiles = (math.prod(evaluate(dim, trial) or 1 for dim in shape) for shape in shapes)
        return max(tiles, default=0) <= elements and max(trial.values()) <= elements

    sizes = dict.fromkeys(case.ranges, 2)
    growing = sorted(sizes, reverse=True)
    while growing:
        name = growing.pop(0)
        if allowed(trial := sizes | {name: 2 * sizes[name]}):
            sizes = trial
            growing.append(name)
    for name in sorted(sizes, key=lambda name: -sizes[name])[:1]:
        sizes = trial if allowed(trial := sizes | {name: sizes[name] * 3 // 2}) else sizes
    return sizes


def main(corpus: Path, output: Path, target: str) -> None:
    with Compiler(timeout=TIMEOUT_SECONDS) as compiler:
        sampler = Sampler(compiler, output)
        for kernel, subject in subjects(corpus, Settings(target=target_named(target))):
            try:
                cases = cases_to_try(subject)
            except NotCheckable:
                continue
            for case in cases:
                for elements in ELEMENTS:
                    ((before, _),) = sampler.pairs(kernel, subject, [(case, sizes_for(case, elements))])
                    if before and before.status != "ok":  # larger tiles would fare no better
                        break


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), (sys.argv[3:] or [DEFAULT])[0])
