"""Whether ten times the input costs at most twelve times the time, in each direction that a file can grow.

    python -m benchmarks.growth [SHAPE]...

It times fixing a text in this process, as CPU time and without the imports, which would flatter the ratio.
It exits 1 if a shape is over the limit.
"""

from __future__ import annotations

import gc
import sys
import time

from ascend_reduce_lint import SourceError, fix_source
from benchmarks.shapes import SHAPES, kernels

LIMIT = 12
ROUNDS = 3


def cost(text: str) -> tuple[float, str]:
    """The least of several rounds' seconds, and what came of the text."""
    seconds = []
    for _ in range(ROUNDS):
        gc.collect()
        start = time.process_time()
        try:
            result = fix_source(text, unsafe_fixes=True)
            outcome = f"{len(result.fixed)} fixed, {len(result.remaining)} left"
        except SourceError as error:
            outcome = str(error)
        seconds.append(time.process_time() - start)
    return min(seconds), outcome


def main(names: list[str]) -> int:
    fix_source(kernels(1))
    ratios = []
    for shape, size in SHAPES.items():
        if shape.__name__ in names or not names:
            (small, _), (large, outcome) = cost(shape(size)), cost(shape(10 * size))
            ratios.append(large / small)
            times = f"{large:6.3f} s / {small:6.3f} s = {ratios[-1]:5.1f}x"
            print(f"{shape.__doc__:<52} {10 * size:>4} / {size:<4} {times}  {outcome}", flush=True)
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
