"""Estimating the unified buffer that a kernel needs, by following the compiler. docs/figures.md gives its accuracy.

On overflow the compiler tries again without moving code, and then without double buffering. Those two are modelled.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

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
_MATRIX_MARGIN = 1.2  # fitted: how a loop with `tl.dot` is pipelined is only roughly modelled
_UNROLLED_MARGIN = 1.15  # fitted: one body stands for all the copies of an unrolled loop
_MARGIN = 1.012  # for a mask that finds no gap
_INTEGER_MARGIN = 1.15  # fitted: their routines mix tiles of many widths, which leave gaps
_MOST_PER_ELEMENT = 2 * BLOCK_BYTES  # of an instruction, taken over a whole kernel


class Need:
    """The bytes that a kernel takes in one case, at the least and at the most."""

    def __init__(self, plan: Plan, lengths: Sequence[int], margin: float, least_share: float, only_fixed: bool) -> None:
        self._plan, self._sizes = plan, plan.sizes(lengths)
        self._margin, self._least_share, self._only_fixed = margin, least_share, only_fixed

    @cached_property
    def least(self) -> float:
        return self._plan.least(self._sizes, self._only_fixed) * self._least_share

    @cached_property
    def most(self) -> float:
        return (self._plan.extent(self._sizes) + _SMALL_BUFFERS) * self._margin

    def exceeds(self, room: float) -> bool:
        """Whether `most` does. The two bounds are much quicker to tell."""
        if (self._plan.total(self._sizes) + _SMALL_BUFFERS) * self._margin <= room:
            return False
        return max(self._sizes, default=0) > room or self.least > room or self.most > room


class Footprint:
    def __init__(self, trace: Trace, target: Target) -> None:
        self._kernel, self._fuses, self._ub_bytes = Kernel(trace), target.fuses, target.ub_bytes
        dims = self._kernel.lengths.values()
        # The parameters and globals that the sizes depend on.
        self.names: dict[str, Param | Global] = {leaf.name: leaf for dim in dims for leaf in leaves(dim)}
        self._steps, self._plan, self._need = cache(self._lower), cache(self._make_plan), cache(self._measure)
        self._setting = cache(self._evaluate)

    def peak(self, sizes: Sizes) -> float | None:
        """Bytes in the compiler's last resort, in the worse of the usual cases. None where a size is not known."""
        needs = [self.need(sizes, case) for case in self.usual_cases()]
        return None if None in needs else max(need.most for need in needs if need)

    def worst(self, sizes: Sizes) -> float:
        """The bytes to name for a kernel that may overflow: the least of those cases that do, if any."""
        needs = (self.need(sizes, case) for case in self.all_cases(sizes))
        bytes_each = [need.most for need in needs if need]
        return min((each for each in bytes_each if each > self._ub_bytes), default=max(bytes_each, default=0))

    def fits(self, sizes: Sizes, room: float, double: bool = False) -> bool:
        needs = (self.need(sizes, case, double) for case in self.usual_cases())
        return self.is_tiny(sizes, room) or all(need and not need.exceeds(room) for need in needs)

    def keeps_double_buffering(self, sizes: Sizes, room: float) -> bool:
        return self.fits(sizes, room, double=True)

    def need(self, sizes: Sizes, case: Case, double: bool = False) -> Need | None:
        lengths, settled = self._setting(*sizes.items())
        return self._need(lengths, case._replace(flags=case.flags | settled) if settled else case, double)

    def is_tiny(self, sizes: Sizes, room: float) -> bool:
        """Whether it would fit even with every tile padded, and none sharing a buffer."""
        lengths, flags = self._setting(*sizes.items())
        instructions = self._kernel.variant(flags).instructions
        return 0 < self._kernel.largest_tile(lengths) * len(instructions) * _MOST_PER_ELEMENT <= room - _SMALL_BUFFERS

    def usual_cases(self) -> list[Case]:
        """Floats in contiguous rows."""
        return [Case(dtype, contiguous=True) for dtype in USUAL_DTYPES]

    def all_cases(self, sizes: Sizes) -> list[Case]:
        dtypes = USUAL_DTYPES + INTEGER_DTYPES * self._kernel.tensors.may_be_integers
        layouts = (True, False) if self._kernel.variant(self._setting(*sizes.items())[1]).has_open_strides else (True,)
        return [Case(dtype, contiguous) for contiguous in layouts for dtype in dtypes]

    def settings(self, sizes: Sizes) -> Iterator[Flags]:
        return self._kernel.tests.settings(self._setting(*sizes.items())[1])

    def _evaluate(self, *items: tuple[str, float]) -> tuple[tuple[int, ...], Flags]:
        """The lengths of the axes, with 0 for one that is not known, and the tests that the sizes settle."""
        sizes = dict(items)
        found = (evaluate(dim, sizes) or 0 for dim in self._kernel.lengths.values())
        lengths = tuple(int(length) if 0 < length < math.inf else 0 for length in found)
        return lengths, self._kernel.tests.settled(sizes)

    def _lower(self, case: Case, ones: frozenset[int]) -> Steps:
        return Lowering(self._kernel, case, ones).steps

    def _make_plan(self, case: Case, ones: frozenset[int], double: bool) -> Plan:
        return Plan(self._steps(case, ones), self._kernel.loops_over_programs, double, self._fuses)

    def _measure(self, lengths: tuple[int, ...], case: Case, double: bool) -> Need | None:
        plan = self._plan(case, frozenset(place for place, length in enumerate(lengths) if length == 1), double)
        if not all(lengths) and not all(lengths[dim] for buffer in plan.buffers for dim in buffer.tile.dims):
            return None
        margin = _INTEGER_MARGIN if not case.dtype.floating else _UNROLLED_MARGIN if self._kernel.unrolls else _MARGIN
        if self._kernel.multiplies:  # two vector units may share its tiles, by halves
            return Need(plan, lengths, margin * _MATRIX_MARGIN, least_share=0.5, only_fixed=True)
        return Need(plan, lengths, margin, least_share=1, only_fixed=self._fuses)
