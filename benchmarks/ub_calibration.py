"""Fit the UB estimate's margins on half of a corpus' files, and score them on the other half.

    python -m benchmarks.ub_calibration CORPUS samples.jsonl ...

Only compiles whose original fits count: those are the kernels that a fix can break.
"""

from __future__ import annotations

import json
import sys
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ascend_reduce_lint.ub.floor import Floor
from ascend_reduce_lint.ub.footprint import MARGINS, Footprint
from benchmarks.ub_samples import SETTINGS, subjects

UB = SETTINGS.target.ub_bytes
SLACK = 1.03


class Sample(NamedTuple):
    kind: str
    tile_bytes: float  # the estimate without its margin
    overflows: bool
    for_fitting: bool


def score(title: str, samples: list[Sample], margins: dict[str, float]) -> None:
    counts = Counter((sample.overflows, sample.tile_bytes * margins[sample.kind] > UB) for sample in samples)
    fitting = counts[False, True] + counts[False, False]
    print(
        f"{title}: missed {counts[True, False]} of {counts[True, False] + counts[True, True]} overflows;",
        f"{counts[False, True]} false alarms in {fitting} that fit ({counts[False, True] / fitting:.1%})",
    )


def main(corpus: Path, recorded: list[Path]) -> None:
    fixes = dict(subjects(corpus))
    estimates = {key: Footprint(fix.trace, fix.plans) for key, fix in fixes.items()}
    floors = {key: Floor(fix.trace, SETTINGS.target) for key, fix in fixes.items()}
    lines = [line for path in recorded for line in path.read_text().splitlines()]
    rows = [row for row in map(json.loads, lines) if row["kernel"] in fixes]
    compiled = [row for row in rows if row["before"][0] == "ok"]
    print(f"{len({row['kernel'] for row in compiled})} kernels compile. Outcomes before and after their fixes:")
    print(Counter((row["before"][0], row["after"][0]) for row in rows))
    flagged = sum((floors[row["kernel"]].peak(row["sizes"]) or 0) > UB for row in compiled)
    print(f"ARL201 would flag {flagged} of the {len(compiled)} originals that fit")

    samples = []
    for row in (row for row in compiled if row["after"][0] in ("ok", "overflow")):
        estimate = estimates[row["kernel"]]
        for_fitting = zlib.crc32(row["kernel"].partition(":")[0].encode()) % 2 == 0
        kind = estimate.kind(row["sizes"])
        peak = (estimate.peak(row["sizes"]) or float("inf")) / MARGINS[kind]
        samples.append(Sample(kind, peak, row["after"][0] == "overflow", for_fitting))
    fitting = [sample for sample in samples if sample.for_fitting]
    held_out = [sample for sample in samples if not sample.for_fitting]
    fitted = {k: SLACK * UB / min(s.tile_bytes for s in fitting if s.kind == k and s.overflows) for k in MARGINS}
    for name, margins in (("fitted", fitted), ("shipped", MARGINS)):
        print(f"{name} margins: {', '.join(f'{kind} {margin:.2f}' for kind, margin in margins.items())}")
        score("  fitting half", fitting, margins)
        score("  other half", held_out, margins)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
