"""Whether a rewritten kernel has room in the unified buffer wherever the original has."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from weakref import WeakKeyDictionary

from ascend_reduce_lint.analysis.strips import Coverage
from ascend_reduce_lint.fixes.retile import CAP, Strips
from ascend_reduce_lint.ir.program import Program, Sizes
from ascend_reduce_lint.ir.symbolic import evaluate, leaves
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Shape
from ascend_reduce_lint.ub.comparing import Comparison
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.settings import Numbers, bounded, configurations, grown, ladder_to, shrunk
from ascend_reduce_lint.ub.targets import Target

# The best steps by the time model, in elements. A tile of several rows loses by being cut sooner than a single row.
BEST_STEP = 4096
_CAPS = (BEST_STEP, 2048, 1024, 512, 256)
_CAP_OF_ROWS = 8192
_SHORT_STEP = 1024  # at this and below, a transfer is mostly latency
_LEAST_LIMIT = 16
_LARGEST = 2**17  # no tile of this many elements fits beside anything else
_PEAKS: WeakKeyDictionary[Trace, float] = WeakKeyDictionary()


class Fit(Enum):
    FITS = auto()
    UNBOUNDED = auto()
    OVERFLOWS = auto()
    LOSES_DOUBLE_BUFFERING = auto()
    UNKNOWN = auto()


@dataclass
class Grade:
    fit: Fit
    sizes: Mapping[str, int] = field(default_factory=dict)  # where it does not fit
    advise: Callable[[], Numbers] = dict
    needs: float = 0  # bytes

    @cached_property
    def largest(self) -> Numbers:
        """Where it would fit. That takes a search, and is not asked for if a smaller step mends the fix."""
        return self.advise()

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
                side = round(BEST_STEP ** (1 / max(len(footprint.names), 1)))
                settings = (dict.fromkeys(sizes, side) | bounded(sizes) for sizes in self._settings(trace, footprint))
                _PEAKS[trace] = max(footprint.peak(numbers) or 0 for numbers in settings)
            return _PEAKS[trace]

        callers = {caller for caller, _ in self.program.call_sites(self.trace.function)}
        return self.target.ub_bytes - (max(max(map(largest, callers)) - largest(self.trace), 0) if callers else 0)

    def _fit(self, footprint: Footprint, numbers: Numbers, free: Collection[str]) -> Fit:
        """At these sizes, and at any smaller setting of the free ones."""
        ladder = ladder_to(numbers, free)
        if not Comparison(self.original, footprint, self.bytes, double=False).holds(ladder):
            return Fit.UNKNOWN if footprint.peak(numbers) is None else Fit.OVERFLOWS
        keeps = Comparison(self.original, footprint, self.bytes, double=True).holds(ladder)
        return Fit.FITS if keeps else Fit.LOSES_DOUBLE_BUFFERING

    def grade(self, footprint: Footprint) -> Grade:
        """At full width, which is only safe at sizes that the file bounds."""
        settings = self._settings(self.trace, footprint)
        for sizes in sorted(settings, key=lambda sizes: -math.prod(bounded(sizes).values())):
            fixed = bounded(sizes)
            free = [name for name in sizes if name not in fixed]
            least = fixed | dict.fromkeys(free, 1)
            if not (free and footprint.fits(fixed | dict.fromkeys(free, _LEAST_LIMIT), self.bytes)):
                capped = [name for name in fixed if not sizes[name].exact or name in self.assumed]
                if (fit := self._fit(footprint, least, capped)) is not Fit.FITS:
                    needs = footprint.worst(least) + self.target.ub_bytes - self.bytes
                    return Grade(fit, fixed, partial(self._smaller, footprint, least), needs)
            if free:
                return Grade(Fit.UNBOUNDED, fixed, partial(self._largest, footprint, fixed, free))
        return Grade(Fit.FITS)

    def _is_ample(self, footprint: Footprint, numbers: Numbers) -> bool:
        """Safe whatever the original needs, which is quicker to tell."""
        needs = (footprint.need(numbers, case) for case in footprint.all_cases(numbers))
        return footprint.keeps_double_buffering(numbers, self.bytes) and all(
            n and not n.exceeds(self.bytes) for n in needs
        )

    def _smaller(self, footprint: Footprint, numbers: Numbers) -> Numbers:
        return shrunk(numbers, partial(self._is_ample, footprint)) or {}

    def _largest(self, footprint: Footprint, fixed: Numbers, free: list[str]) -> Numbers:
        most = grown(fixed, free, lambda numbers: footprint.keeps_double_buffering(numbers, self.bytes), _LEAST_LIMIT)
        smaller = shrunk(most, lambda numbers: self._is_ample(footprint, fixed | numbers))
        if smaller is None:  # the sizes that the file fixes leave no room to spare
            smaller = shrunk(most, lambda numbers: self._fit(footprint, fixed | numbers, free) is Fit.FITS)
        return dict.fromkeys(free, 1) if smaller is None else most | smaller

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
            tops = {name: firm.get(name, 1 << (_LARGEST // rows).bit_length()) for name in blocks}
            free = [name for name in blocks if name not in firm or not sizes[name].exact or name in self.assumed]
            if self._fit(footprint, numbers | {CAP: cap} | tops, free) is not Fit.FITS:
                return False
            # Where the original can take far longer steps, it is faster.
            longer = {name: min(32 * max(cap // rows, 1), top) for name, top in tops.items()}
            return cap > _SHORT_STEP or not self.original.fits(numbers | longer, self.bytes)

        usual = {name: bounded(sizes).get(name, _LEAST_LIMIT) for name in others}
        if not holds(firm | usual):
            return None
        limits = {}
        for name in sorted(others, key=lambda name: name not in across):
            size = usual[name]
            while size < (cap if name in across else _LARGEST) and holds(firm | usual | {name: 2 * size}):
                size *= 2
            if size < _LARGEST or name in across:
                limits[name] = max(min(size, cap), usual[name])
        return limits if all(name in self.trace.params or name in footprint.names for name in limits) else None


def _divides_badly(group: Strips, sizes: Sizes) -> bool:
    """A step that has to divide the block may come out tiny, and slow."""
    block = evaluate(group.block, {name: bound.high for name, bound in sizes.items() if bound.stated}, cautious=True)
    odd = isinstance(block, int) and block > BEST_STEP and block % _SHORT_STEP
    return bool(odd) and Coverage.BLOCKS in group.coverages and not group.across
