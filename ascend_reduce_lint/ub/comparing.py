"""Whether a rewrite has room wherever its original may.

The worst cases of the two say nothing of that: an original that only fits with contiguous bfloat16 must still do so.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, product

from ascend_reduce_lint.ub.cases import Case, Flags
from ascend_reduce_lint.ub.footprint import Footprint, Sizes

# Growing sizes, in groups that each end at twice the end of the one before.
Ladder = Sequence[Sequence[Sizes]]
_BENEFIT_OF_DOUBT = 1.1  # the compiler may fold away a tile of the original that we count


class Comparison:
    """With `double`, of room for double buffering. That is judged for floats in contiguous rows, where it pays."""

    def __init__(self, original: Footprint, rewrite: Footprint, room: float, double: bool) -> None:
        self.original, self.rewrite, self.room, self.double = original, rewrite, room, double

    def holds(self, ladder: Ladder) -> bool:
        top = ladder[-1][-1]
        cases = self.rewrite.usual_cases() if self.double else self.rewrite.all_cases(top)
        if self.rewrite.is_tiny(top, self.room):
            return True
        # A kernel that has no room at all needs smaller sizes first, and its fix is judged at those.
        trials = product((top, ladder[0][0]), self.rewrite.usual_cases())
        return (self.double or not all(self._exceeds(*trial) for trial in trials)) and all(
            self._holds_in(case, ladder) for case in cases
        )

    def _holds_in(self, case: Case, ladder: Ladder) -> bool:
        if not self._exceeds(ladder[-1][-1], case):
            return True
        first = bisect_left(ladder, True, key=lambda rungs: self._exceeds(rungs[-1], case))
        smallest, outgrown = ladder[0][0], set[Flags]()  # the settings in which the original has no room itself
        for sizes in (sizes for sizes in chain(*ladder[first:]) if self._exceeds(sizes, case)):
            settings = [flags for flags in self.rewrite.settings(sizes) if flags not in outgrown]
            for flags in settings:
                old, new = (
                    each.need(sizes, case._replace(flags=flags), self.double) for each in (self.original, self.rewrite)
                )
                if not old or not new:
                    return False
                if old.least > self.room * _BENEFIT_OF_DOUBT:
                    outgrown.add(flags)
                # One that needs more runs out of room first, on this rung or on the way to it.
                sooner = new.exceeds(self.room) and (new.least > old.least or new.most > old.most)
                if sooner and (flags not in outgrown or (sizes is not smallest and not self.double)):
                    return False
            if not settings:
                break
        return True

    def _exceeds(self, sizes: Sizes, case: Case) -> bool:
        need = self.rewrite.need(sizes, case, self.double)
        return not need or need.exceeds(self.room)
