"""Where the file gives a range for a size: finding the sizes in it at which a rewrite would first run out of room."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ascend_reduce_lint.host.bounds import Bound
from ascend_reduce_lint.ub.settings import LARGEST, Numbers
from ascend_reduce_lint.verify.compiling import Launch, Versions, differ
from ascend_reduce_lint.verify.configurations import Case

_HELD = 16  # where one size grows alone, the others stay here: the least that `tl.dot` takes
_ROOMY = 1 / 4  # where double buffering is off, a kernel that takes less than this share of the UB is small enough
_HALVINGS = 4  # of the gap between two powers of two


def _ladder(ranges: Mapping[str, Bound], growing: list[str]) -> list[Numbers]:
    """Ascending sizes: those that grow double in turn."""
    start = {name: max(bound.low, 1 if name in growing else _HELD) for name, bound in ranges.items()}
    rungs = [{name: int(min(size, ranges[name].high)) for name, size in start.items()}]
    while turns := [name for name in reversed(growing) if rungs[-1][name] < min(ranges[name].high, LARGEST)]:
        name = min(turns, key=rungs[-1].__getitem__)
        rungs.append(rungs[-1] | {name: int(min(1 << rungs[-1][name].bit_length(), ranges[name].high))})
    return rungs


class Ladder:
    """With `alone`, only that size grows."""

    def __init__(self, case: Case, versions: Versions, alone: str | None = None) -> None:
        self._case = case
        self._versions = versions
        self._rungs = _ladder(case.ranges, [alone] if alone else list(case.ranges))
        self._place = len(self._rungs) - 1
        if not all(bound.bounded for bound in case.ranges.values()):
            footprint, room = versions.subject.footprint(case.entry), versions.subject.lint.settings.target.ub_bytes
            self._place = max(sum(footprint.fits(rung, room) for rung in self._rungs) - 1, 0)

    def first(self) -> Launch:
        """At the file's cap, or where the original is estimated to fill the UB."""
        return self._case.at(self._rungs[self._place])

    def _status(self, sizes: Numbers) -> str:
        return self._versions.originals([self._case.at(sizes)])[0].status

    def launches(self) -> Iterator[Launch]:
        """From the largest size at which the original compiles, down to where it has room for double buffering.

        A rewrite may switch itself off for large tiles, so the sizes also go down until it is on.
        """
        rungs, top = self._rungs, self._place
        while top + 1 < len(rungs) and self._status(rungs[top]) == self._status(rungs[top + 1]) == "ok":
            top += 1
        while top >= 0 and self._status(rungs[top]) in ("overflow", "rejected"):
            top -= 1
        if top < 0 or self._status(rungs[top]) != "ok":
            yield self._case.at(rungs[self._place if top < 0 else top])
            return
        room = self._versions.subject.lint.settings.target.ub_bytes
        for sizes in rungs[top::-1]:
            yield (launch := self._case.at(sizes))
            ((before, after),) = self._versions.pairs([launch])
            if (before.double_buffered or before.ub_bytes < _ROOMY * room) and differ(before, after):
                break
        ((before, after),) = self._versions.pairs([self._case.at(rungs[top])])
        # A rewrite that takes more room overflows first, perhaps only between two powers of two.
        takes_more = (not after.double_buffered, after.ub_bytes) > (not before.double_buffered, before.ub_bytes)
        if takes_more and top + 1 < len(rungs) and (edge := self._edge(rungs[top], rungs[top + 1])) != rungs[top]:
            yield self._case.at(edge)

    def _edge(self, fitting: Numbers, too_large: Numbers) -> Numbers:
        for _ in range(_HALVINGS):
            middle = {name: (size + too_large[name]) // 2 for name, size in fitting.items()}
            if any(size % _HELD for name, size in middle.items() if size != fitting[name]):
                break
            fitting, too_large = (middle, too_large) if self._status(middle) == "ok" else (fitting, middle)
        return fitting
