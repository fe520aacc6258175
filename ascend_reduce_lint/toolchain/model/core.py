"""One vector core: four pipes that run side by side, and wait for each other only on flags and barriers."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ascend_reduce_lint.toolchain.model import chip
from ascend_reduce_lint.toolchain.model.routines import Step
from ascend_reduce_lint.toolchain.model.views import View

SCALAR, VECTOR, LOAD, STORE = PIPES = ("PIPE_S", "PIPE_V", "PIPE_MTE2", "PIPE_MTE3")


@dataclass
class Traffic:
    """What is read from one tensor, or written to it, in bytes."""

    asked: float = 0
    in_lines: float = 0  # as L2 serves it
    lowest: float = math.inf
    highest: float = -math.inf


class Core:
    """Times are in cycles."""

    def __init__(self) -> None:
        self.busy = dict.fromkeys(PIPES, 0.0)
        self.traffic: defaultdict[tuple[str | int, str], Traffic] = defaultdict(Traffic)
        self._free = dict.fromkeys(PIPES, 0.0)  # when each pipe can start on more
        self._done = dict.fromkeys(PIPES, 0.0)  # when its results are there
        self._flags: defaultdict[object, deque[float]] = defaultdict(deque)
        self._weight = 1.0
        self._skipped = 0.0

    @property
    def elapsed(self) -> float:
        return max(*self._free.values(), *self._done.values()) + self._skipped

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        """What runs inside counts so many times. The pipes must already be in their steady state."""
        start, weight = self.elapsed, self._weight
        self._weight *= times
        yield
        self._weight = weight
        self._skipped += (times - 1) * (self.elapsed - start)

    def compute(self, cycles: float) -> None:
        self._free[SCALAR] += cycles
        self.busy[SCALAR] += cycles * self._weight

    def _issue(self, pipe: str, cycles: float, latency: float = 0) -> None:
        self.compute(1)
        self._free[pipe] = max(self._free[pipe], self._free[SCALAR]) + cycles
        self._done[pipe] = self._free[pipe] + latency
        self.busy[pipe] += cycles * self._weight

    def _finish(self, pipe: str) -> float:
        return max(self._done[pipe], self._free[pipe], self._free[SCALAR])

    def run(self, steps: list[Step]) -> None:
        for step in steps:
            if step.scalar_accesses:
                self._free[SCALAR] = self._finish(VECTOR)
                self.compute(step.scalar_accesses * chip.UB_LATENCY)
            else:
                self._issue(VECTOR, step.vector_cycles, chip.UB_LATENCY)

    def set_flag(self, pipe: str, flag: object) -> None:
        self._flags[flag].append(self._finish(pipe))

    def wait_flag(self, pipe: str, flag: object) -> None:
        if self._flags[flag]:
            self._free[pipe] = max(self._free[pipe], self._flags[flag].popleft())

    def barrier(self, pipe: str) -> None:
        pipes = [pipe] if pipe in PIPES else PIPES
        self._free.update(dict.fromkeys(pipes, max(map(self._finish, pipes))))

    def transfer(self, pipe: str, tile: View) -> None:
        """Between the UB and `tile`, which is in global memory."""
        if not tile.elements:
            return
        axes, width = tile.axes(), tile.bits / 8
        run = axes.pop()[0] * width if axes[-1][1] == 1 else width
        bursts = math.prod(size for size, _ in axes)
        # One instruction moves evenly spaced bursts, along the longest axis.
        longest = max((size for size, _ in axes), default=1)
        size = longest * math.ceil(run / chip.BLOCK_BYTES) * chip.BLOCK_BYTES
        cycles = chip.transfer_cycles(size, chip.LOAD_RATES if pipe == LOAD else chip.STORE_RATES)
        self._issue(pipe, cycles * bursts / longest)

        start, span = (tile.offset or 0) * width, run + sum((size - 1) * abs(stride) * width for size, stride in axes)
        # How far apart the places are, within a line, at which bursts start.
        spacing = math.gcd(chip.LINE_BYTES, *(int(stride * width) for _, stride in axes))
        lines = math.ceil((start % spacing + run) / spacing - 1) * spacing / chip.LINE_BYTES + 1
        traffic = self.traffic[tile.base, pipe]
        traffic.asked += bursts * run * self._weight
        traffic.in_lines += min(bursts * lines, math.ceil(span / chip.LINE_BYTES) + 1) * chip.LINE_BYTES * self._weight
        traffic.lowest = min(traffic.lowest, start)
        traffic.highest = max(traffic.highest, math.inf if tile.offset is None else start + span)
