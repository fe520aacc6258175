"""Whether a rewritten kernel has room in the unified buffer wherever the original has."""

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ascend_reduce_lint.analysis.strips import Coverage
from ascend_reduce_lint.fixes.retile import CAP, Strips
from ascend_reduce_lint.ir.program import Program, Sizes
from ascend_reduce_lint.ir.symbolic import evaluate, leaves
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Shape
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.settings import Numbers, bounded, configurations, grown, shrunk
from ascend_reduce_lint.ub.targets import Target

# The best steps by the time model, in elements. A tile of several rows loses by being cut sooner than a single row.
_CAPS = (4096, 2048, 1024, 512, 256)
_CAP_OF_ROWS = 8192
_SHORT_STEP = 1024  # at this and below, a transfer is mostly latency
_SURELY_OVERFLOWS = 2.0  # times the buffer, by the estimate
_LEAST_LIMIT = 16
_LARGEST = 2**17  # no tile of this many elements fits beside anything else
_PEAKS: WeakKeyDictionary[Trace, float] = WeakKeyDictionary()


class Fit(Enum):
    FITS = auto()
    UNBOUNDED = auto()
    OVERFLOWS = auto()
    LOSES_DOUBLE_BUFFERING = auto()
    UNKNOWN = auto()


class Grade(NamedTuple):
    fit: Fit
    sizes: Mapping[str, int] = {}  # where it does not fit
    largest: Mapping[str, int] = {}  # where it would
    needs: float = 0  # bytes

    @property
    def safe(self) -> bool:
        return self.fit is Fit.FITS


class Room:
    def __init__(self, trace: Trace, program: Program, assumed: Mapping[str, int], target: Target) -> None:
        self.trace, self.program, self.assumed, self.target = trace, program, assumed, target
        self.original = Footprint(trace, target)

    def _settings(self, trace: Trace, footprint: Footprint) -> list[Sizes]:
        names = {name: leaf for name, leaf in (self.original.names | footprint.names).items() if name != CAP}
        return configurations(
            trace.function, names if trace is self.trace else footprint.names, self.program, self.assumed
        )

    @cached_property
    def bytes(self) -> float:
        """A helper shares the buffer with what its callers hold. An open size of theirs is taken to be one step."""

        def largest(trace: Trace) -> float:
            if trace not in _PEAKS:
                footprint = Footprint(trace, self.target)
                side = round(_CAPS[0] ** (1 / max(len(footprint.names), 1)))
                settings = (dict.fromkeys(sizes, side) | bounded(sizes) for sizes in self._settings(trace, footprint))
                _PEAKS[trace] = max(footprint.peak(numbers) or 0 for numbers in settings)
            return _PEAKS[trace]

        callers = {caller for caller, _ in self.program.call_sites(self.trace.function)}
        return self.target.ub_bytes - (max(max(map(largest, callers)) - largest(self.trace), 0) if callers else 0)

    def _fit(self, footprint: Footprint, numbers: Numbers) -> Fit:
        old, new = self.original.peak(numbers), footprint.peak(numbers)
        if old is None or new is None:
            return Fit.UNKNOWN
        if new <= old or footprint.keeps_double_buffering(numbers, self.bytes):
            return Fit.FITS
        if new > self.bytes:
            return Fit.OVERFLOWS
        # The estimate leans high, so the original may have it where the estimate says not.
        had = self.original.keeps_double_buffering(numbers, self.bytes * 1.15)
        return Fit.LOSES_DOUBLE_BUFFERING if had else Fit.FITS

    def grade(self, footprint: Footprint) -> Grade:
        """At full width, which is only safe at sizes that the file bounds."""

        def fits(numbers: Numbers) -> bool:
            return self._fit(footprint, numbers) is Fit.FITS and footprint.fits(numbers, self.bytes)

        settings = self._settings(self.trace, footprint)
        for sizes in sorted(settings, key=lambda sizes: -(footprint.peak(bounded(sizes)) or 0)):
            fixed = bounded(sizes)
            free = [name for name in sizes if name not in fixed]
            least = fixed | dict.fromkeys(free, 1)
            if (fit := self._fit(footprint, least)) is not Fit.FITS:
                needs = (footprint.peak(least) or 0) + self.target.ub_bytes - self.bytes
                return Grade(fit, fixed, {} if fit is Fit.UNKNOWN else shrunk(least, fits) or {}, needs)
            if free:
                return Grade(Fit.UNBOUNDED, fixed, grown(fixed, free, fits) or dict.fromkeys(free, 1))
        return Grade(Fit.FITS)

    def is_firmly_small(self, footprint: Footprint, lanes: list[Shape]) -> bool:
        """Whether no caller can choose the sizes, and at those of the file a smaller step would gain nothing."""
        return all(
            not any(bound.open for bound in sizes.values())
            and math.prod(evaluate(dim, bounded(sizes)) or math.inf for dim in shape) <= self._caps(len(shape) > 1)[0]
            for sizes in self._settings(self.trace, footprint)
            for shape in lanes
        )

    def _caps(self, rows: bool) -> tuple[int, ...]:
        return (_CAP_OF_ROWS, *_CAPS) if rows else _CAPS

    def cap_for(self, footprint: Footprint, groups: list[Strips]) -> tuple[int, Numbers] | None:
        """The largest cap that fits at any block, with the limits that it needs on the kernel's other open sizes."""
        blocks = {leaf.name for group in groups for leaf in leaves(group.block)}
        settings = self._settings(self.trace, footprint)
        if any(_divides_badly(group, sizes) for group in groups for sizes in settings):
            return None
        for cap in self._caps(any(group.across for group in groups)):
            found = [self._limits(footprint, sizes, blocks, cap, groups) for sizes in settings]
            if None not in found:
                limits = sorted((pair for each in found for pair in (each or {}).items()), key=lambda pair: -pair[1])
                return cap, dict(limits)
        return None

    def _limits(
        self, footprint: Footprint, sizes: Sizes, blocks: set[str], cap: int, groups: list[Strips]
    ) -> Numbers | None:
        firm = {name: size for name, size in bounded(sizes).items() if not sizes[name].open}
        others = [name for name in sizes if name not in firm and name not in blocks]
        across = {leaf.name for group in groups for dim in group.across for leaf in leaves(dim)}

        def holds(numbers: Numbers) -> bool:
            rows = max(math.prod(evaluate(dim, numbers) or 1 for dim in group.across) for group in groups)
            step = max(cap // rows, 1)
            for block in (step, step + step // 2, 2 * step, 4 * step, 8 * step, 32 * step):
                trial = numbers | {CAP: cap} | {name: min(block, firm.get(name, block)) for name in blocks}
                if (self.original.peak(trial) or 0) > _SURELY_OVERFLOWS * self.target.ub_bytes:
                    break
                if self._fit(footprint, trial) is not Fit.FITS:
                    return False
                if cap <= _SHORT_STEP and block == 32 * step and self.original.fits(trial, self.bytes):
                    return False  # the original could take far longer steps, and would be faster
            return True

        usual = {name: bounded(sizes).get(name, _LEAST_LIMIT) for name in others}
        if not holds(firm | usual):
            return None
        limits = {}
        for name in sorted(others, key=lambda name: name not in across):
            size = usual[name]
            while size < _LARGEST and holds(firm | usual | {name: 2 * size}):
                size *= 2
            if size < _LARGEST or name in across:
                limits[name] = max(min(size, cap), usual[name])
        return limits if all(name in self.trace.params or name in footprint.names for name in limits) else None


def _divides_badly(group: Strips, sizes: Sizes) -> bool:
    """A step that has to divide the block may come out tiny, and slow."""
    block = evaluate(group.block, {name: bound.high for name, bound in sizes.items() if bound.stated}, cautious=True)
    odd = isinstance(block, int) and block > _CAPS[0] and block % _SHORT_STEP
    return bool(odd) and Coverage.BLOCKS in group.coverages and not group.across
