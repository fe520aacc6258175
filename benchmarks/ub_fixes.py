"""Check that each safe fix of a corpus compiles, and keeps its double buffering, wherever its original does.

    python -m benchmarks.ub_fixes CORPUS samples.jsonl [ELEMENTS ...]

The largest tile runs from 256 to 32,768 elements, in fp32 and bf16. The promise holds for the sizes that the file
allows, so others are counted apart, as are run-time strides other than 1. It exits with 1 if the promise is broken.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path

from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.host.bounds import Bound
from ascend_reduce_lint.toolchain.compiler import Compiler
from ascend_reduce_lint.verify.configurations import Case
from ascend_reduce_lint.verify.problems import NotCheckable
from ascend_reduce_lint.verify.subjects import Subject
from benchmarks import ub_samples
from benchmarks.ub_samples import Sample, Sampler, cases_to_try, sizes_for, subjects

ELEMENTS = (256, 512, 1024, *ub_samples.ELEMENTS)


class Outcome(Enum):
    KEPT = "as good as the original"
    NO_ORIGINAL = "neither compiles"
    SINGLE_BUFFERED = "loses its double buffering"
    BROKEN = "does not compile"


def outcome_of(before: Sample | None, after: Sample) -> Outcome:
    if before and after.status != "ok":
        return Outcome.BROKEN if before.status == "ok" else Outcome.NO_ORIGINAL
    return Outcome.SINGLE_BUFFERED if before and before.double_buffered else Outcome.KEPT


def allows(bound: Bound, size: int) -> bool:
    return size == bound.high if bound.exact and not bound.open else size <= bound.high


def sweep(
    sampler: Sampler, kernel: str, subject: Subject, elements: Sequence[int]
) -> Iterator[tuple[Case, Sample | None, Sample]]:
    """The largest sizes that the file gives, and then growing ones, for as long as either version compiles."""
    cases = cases_to_try(subject)
    stated = [case for case in cases if all(bound.bounded for bound in case.ranges.values())]
    trials = [(case, {name: int(bound.high) for name, bound in case.ranges.items()}) for case in stated]
    seen = set()
    for count in (None, *elements):
        trials = [(case, sizes_for(case, count)) for case in cases] if count else trials
        for (case, _), (before, after) in zip(trials, sampler.pairs(kernel, subject, trials), strict=True):
            if (count or after.status == "crashed") and outcome_of(before, after) is Outcome.NO_ORIGINAL:
                cases = [each for each in cases if each is not case]
            if after.launch not in seen:
                seen.add(after.launch)
                yield case, before, after


def main(corpus: Path, output: Path, elements: Sequence[int]) -> bool:
    counts = Counter[tuple[bool, bool, Outcome]]()
    checked = set()
    with Compiler(timeout=ub_samples.TIMEOUT_SECONDS) as compiler:
        sampler = Sampler(compiler, output)
        for kernel, subject in subjects(corpus, Settings()):
            try:
                results = list(sweep(sampler, kernel, subject, elements)) if subject.fix.grade.safe else []
            except NotCheckable as reason:
                print(f"{kernel}: not checked: {reason}")
                continue
            for case, before, after in results:
                ruled_out = not all(allows(case.ranges[name], size) for name, size in after.sizes.items())
                counts[ruled_out, after.strided, outcome := outcome_of(before, after)] += 1
                if outcome in (Outcome.BROKEN, Outcome.SINGLE_BUFFERED):
                    notes = [after.dtype, *["strided"] * after.strided, *["ruled out by its file"] * ruled_out]
                    print(f"{kernel} {after.sizes} {', '.join(notes)}: {outcome.value} {after.detail}", flush=True)
            if any(after.status == "ok" for *_, after in results):
                checked.add(kernel)
            elif subject.fix.grade.safe:
                print(
                    f"{kernel}: not checked: {results[0][2].detail if results else 'nothing launches it'}", flush=True
                )
    print(f"{len(checked)} safe fixes compile at some size")
    for (ruled_out, strided, outcome), count in sorted(counts.items(), key=str):
        kind = f"{'ruled out' if ruled_out else 'allowed'}, {'strided' if strided else 'contiguous'}"
        print(f"{kind}, {outcome.value}: {count}")
    promised = ((False, Outcome.BROKEN), (True, Outcome.BROKEN), (False, Outcome.SINGLE_BUFFERED))
    return not any(counts[False, strided, outcome] for strided, outcome in promised)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), Path(sys.argv[2]), [int(count) for count in sys.argv[3:]] or ELEMENTS))
