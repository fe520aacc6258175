"""Estimating the unified buffer that a kernel needs, by following the compiler. docs/figures.md gives its accuracy.

On overflow the compiler tries again without moving code, and then without double buffering. Those two are modelled.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ascend_reduce_lint.ir.dtypes import Scalar
from ascend_reduce_lint.ir.symbolic import evaluate, leaves
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Global, Param
from ascend_reduce_lint.ub.cases import INTEGER_DTYPES, USUAL_DTYPES, Case, Flags
from ascend_reduce_lint.ub.lowering import Kernel, Lowering
from ascend_reduce_lint.ub.plan import BLOCK_BYTES, Plan
from ascend_reduce_lint.ub.steps import Steps
from ascend_reduce_lint.ub.targets import Target

Sizes = Mapping[str, float]
_SMALL_BUFFERS = 512  # bytes, for the scalars and the constants of instructions
_MOST_PER_ELEMENT = 2 * BLOCK_BYTES  # of an instruction, taken over a whole kernel


class Need(NamedTuple):
    """Bytes, in one case."""

    least: float
    most: float


class Footprint:
    def __init__(self, trace: Trace, target: Target) -> None:
        self._kernel, self._fuses = Kernel(trace), target.fuses
        dims = self._kernel.lengths.values()
        # The parameters and globals that the sizes depend on.
        self.names: dict[str, Param | Global] = {leaf.name: leaf for dim in dims for leaf in leaves(dim)}
        self._steps, self._plan, self._need = cache(self._lower), cache(self._make_plan), cache(self._measure)
        self._setting = cache(self._evaluate)

    def peak(self, sizes: Sizes) -> float | None:
        """Bytes in the compiler's last resort and the worst case, or None where a size cannot be worked out."""
        needs = [self.need(sizes, case) for case in self._cases(sizes, self._dtypes(), strided=True)]
        return None if None in needs else max(need.most for need in needs if need)

    def fits(self, sizes: Sizes, room: float) -> bool:
        needs = (self.need(sizes, case) for case in self._cases(sizes, self._dtypes(), strided=True))
        return self._is_tiny(sizes, room) or all(need and need.most <= room for need in needs)

    def fits_wherever(self, original: Footprint, sizes: Sizes, room: float) -> bool:
        """Whether this rewrite fits in each case in which its original may."""
        cases = self._cases(sizes, self._dtypes(), strided=True)
        return all(self._matches(original, sizes, room, case, double=False) for case in cases)

    def keeps_double_buffering(self, sizes: Sizes, room: float, original: Footprint | None = None) -> bool:
        """With floats in contiguous rows, which is where it pays. Given an original, only where that may have it."""
        cases = self._cases(sizes, USUAL_DTYPES, strided=False)
        return all(self._matches(original, sizes, room, case, double=True) for case in cases)

    def need(self, sizes: Sizes, case: Case, double: bool = False) -> Need | None:
        return self._need(self._setting(*sizes.items())[0], case, double)

    def _matches(self, original: Footprint | None, sizes: Sizes, room: float, case: Case, double: bool) -> bool:
        if self._is_tiny(sizes, room):
            return True
        if not (whole := self.need(sizes, case, double)) or whole.most <= room:
            return bool(whole)
        for flags in self._kernel.tests.settings(case.flags):
            each = case._replace(flags=flags)
            if (new := self.need(sizes, each, double)) and new.most > room:
                old = original and original.need(sizes, each, double)
                if not old or (old.least <= room and (new.least > old.least or new.most > old.most)):
                    return False
        return True

    def _is_tiny(self, sizes: Sizes, room: float) -> bool:
        """Whether it would fit even with every tile padded, and none sharing a buffer."""
        lengths, flags = self._setting(*sizes.items())
        instructions = self._kernel.variant(flags).instructions
        return 0 < self._kernel.largest_tile(lengths) * len(instructions) * _MOST_PER_ELEMENT <= room - _SMALL_BUFFERS

    def _dtypes(self) -> Sequence[Scalar]:
        return USUAL_DTYPES + INTEGER_DTYPES * self._kernel.tensors.may_be_integers

    def _cases(self, sizes: Sizes, dtypes: Sequence[Scalar], strided: bool) -> Iterator[Case]:
        flags = self._setting(*sizes.items())[1]
        layouts = (False, True) if strided and self._kernel.variant(flags).has_open_strides else (True,)
        return (Case(dtype, contiguous, flags) for contiguous in layouts for dtype in dtypes)

    def _evaluate(self, *items: tuple[str, float]) -> tuple[tuple[int, ...], Flags]:
        """The lengths of the axes, with 0 for one that is not known, and the tests that the sizes settle."""
        sizes = dict(items)
        lengths = tuple(max(int(evaluate(dim, sizes) or 0), 0) for dim in self._kernel.lengths.values())
        return lengths, self._kernel.tests.settled(sizes)

    def _lower(self, case: Case, ones: frozenset[int]) -> Steps:
        return Lowering(self._kernel, case, ones).steps

    def _make_plan(self, case: Case, ones: frozenset[int], double: bool) -> Plan:
        return Plan(self._steps(case, ones), self._kernel.loops_over_programs, double)

    def _measure(self, lengths: tuple[int, ...], case: Case, double: bool) -> Need | None:
        plan = self._plan(case, frozenset(place for place, length in enumerate(lengths) if length == 1), double)
        if not all(lengths) and not all(lengths[dim] for buffer in plan.buffers for dim in buffer.tile.dims):
            return None
        least = plan.least(lengths, self._fuses or self._kernel.multiplies)
        return Need(least / 2 if self._kernel.multiplies else least, plan.extent(lengths) + _SMALL_BUFFERS)
