"""Whether a rewrite has room wherever its original may.

The worst cases of the two say nothing of that: an original that only fits with contiguous bfloat16 must still do so.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain

from ascend_reduce_lint.ub.cases import Case
from ascend_reduce_lint.ub.footprint import Footprint, Sizes

# Growing sizes, in groups that each end at twice the end of the one before.
Ladder = Sequence[Sequence[Sizes]]


class Comparison:
    """With `double`, of room for double buffering. That is judged for floats in contiguous rows, where it pays."""

    def __init__(self, original: Footprint, rewrite: Footprint, room: float, double: bool) -> None:
        self.original, self.rewrite, self.room, self.double = original, rewrite, room, double

    def holds(self, ladder: Ladder) -> bool:
        top = ladder[-1][-1]
        cases = self.rewrite.usual_cases() if self.double else self.rewrite.all_cases(top)
        return self.rewrite.is_tiny(top, self.room) or all(self._holds_in(case, ladder) for case in cases)

    def _holds_in(self, case: Case, ladder: Ladder) -> bool:
        if not self._exceeds(ladder[-1][-1], case):
            return True
        first = bisect_left(ladder, True, key=lambda rungs: self._exceeds(rungs[-1], case))
        for sizes in chain(*ladder[first:]):
            if self._exceeds(sizes, case):
                verdicts = set()
                for verdict in self._verdicts(sizes, case):
                    if verdict is False:
                        return False
                    verdicts.add(verdict)
                if verdicts == {None}:
                    break
        return True

    def _exceeds(self, sizes: Sizes, case: Case) -> bool:
        need = self.rewrite.need(sizes, case, self.double)
        return not need or need.most > self.room

    def _verdicts(self, sizes: Sizes, case: Case) -> Iterator[bool | None]:
        """For each setting of the flags. None where the original has no room itself."""
        for flags in self.rewrite.settings(sizes):
            each = case._replace(flags=flags)
            old = self.original.need(sizes, each, self.double)
            if old and old.least > self.room:
                yield None
            else:
                new = self.rewrite.need(sizes, each, self.double)
                yield bool(old and new and (new.most <= self.room or (new.least <= old.least and new.most <= old.most)))
