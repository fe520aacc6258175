"""Score the UB estimate against the compiles that `ub_samples.py` or `ub_fixes.py` kept.

    python -m benchmarks.ub_accuracy CORPUS samples.jsonl ...

Only rewrites whose original compiles count: those are the kernels that a fix can break. The model is to be worked out
on one half of the files, so that the other half tests it.
"""

from __future__ import annotations

import sys
import textwrap
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.source.module import Module
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.ub.cases import Case
from ascend_reduce_lint.ub.comparing import Comparison
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.targets import target_named
from benchmarks.ub_samples import Sample, read_samples

DTYPES = {"fp32": dtypes.FLOAT32, "bf16": dtypes.BFLOAT16}
footprint_of = cache(Footprint)


@cache
def program_of(path: Path) -> Program:
    return Program(Module(path.read_text(encoding="utf-8"), str(path)), Resolver())


@cache
def traces_of(corpus: Path, kernel: str, text: str) -> tuple[Trace, Trace]:
    """The original's and the rewrite's."""
    path, _, line = kernel.partition(":")
    program = program_of(corpus / path)
    function = next(each for each in program.kernels if each.node.lineno == int(line))
    text = textwrap.indent(text, program.module.source.indent(int(line)))
    return program.trace_as(function, function), Draft(program, function, 0, 0, text, None).trace


def verdicts(corpus: Path, after: Sample) -> Iterator[tuple[str, bool, bool]]:
    """For each question: whether it went wrong, and whether that was foretold."""
    target, traces = target_named(after.chip), traces_of(corpus, after.kernel, after.text)
    old, new = (footprint_of(trace, target) for trace in traces)
    case = Case(DTYPES[after.dtype], not after.strided)
    numbers = {name: value for name, value in after.signature[1].items() if isinstance(value, int | float)}
    single, double = (new.need(numbers, case, doubled) for doubled in (False, True))
    overflows = after.status == "overflow"
    yield "overflow, for the launch", overflows, not single or single.most > target.ub_bytes
    yield "overflow, for any launch", overflows, not Comparison(old, new, target.ub_bytes, False).holds([[after.sizes]])
    if not overflows and not {"multibuffer", "num_stages"} & after.signature[2].keys():
        yield "no double buffering", not after.double_buffered, not double or double.most > target.ub_bytes


def main(corpus: Path, recorded: list[Path]) -> None:
    samples = [sample for path in recorded for sample in read_samples(path)]
    originals = {sample.launch: sample for sample in samples if not sample.rewritten}
    counts = defaultdict[tuple[str, ...], Counter[tuple[bool, bool]]](Counter)
    for after in (sample for sample in samples if sample.rewritten and sample.status in ("ok", "overflow")):
        before = originals.get(after.launch)
        if (before or after).status == "ok":
            half = ("fitting", "held out")[zlib.crc32(after.kernel.partition(":")[0].encode()) % 2]
            values = traces_of(corpus, after.kernel, after.text)[0].values
            unit = "matrix" if any(value.op is ops.DOT for value in values) else "vector"
            for question, *verdict in verdicts(corpus, after):
                counts[after.chip, question, half, unit][verdict[0], verdict[1]] += 1
    for title, count in sorted(counts.items()):
        bad, good = (count[wrong, True] + count[wrong, False] for wrong in (True, False))
        alarms = f"{count[False, True]} false alarms in {good} ({count[False, True] / (good or 1):.1%})"
        print(f"{', '.join(title)}: missed {count[True, False]} of {bad}; {alarms}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
