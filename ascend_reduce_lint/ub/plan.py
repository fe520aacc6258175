"""The compiler's memory plan: which tiles share a buffer, how long each buffer lives, and where it lies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Generic, TypeVar

from ascend_reduce_lint.ir.dtypes import FLOAT32
from ascend_reduce_lint.ub.steps import Fold, Kind, Region, Step, Steps, Tile

BLOCK_BYTES = 32  # the unit of alignment
_VECTOR_BYTES = 256  # what one repeat of an instruction takes
_TRIPS_IN_FLIGHT = 4  # of a loop that the cube and vector units share
_Item = TypeVar("_Item")


class _Groups(Generic[_Item]):
    def __init__(self) -> None:
        self._parents: dict[_Item, _Item] = {}

    def __getitem__(self, item: _Item) -> _Item:
        parents = self._parents
        while item in parents:
            parents[item] = item = parents.get(parents[item], parents[item])  # halving the path keeps chains short
        return item

    def merge(self, item: _Item, into: _Item) -> None:
        if (item := self[item]) is not (into := self[into]):
            self._parents[item] = into


class _Buffer:
    __slots__ = ("doubled", "doubtful", "end", "folds", "loaded", "pinned", "staged", "start", "stored", "tile")

    def __init__(self, tile: Tile, time: int, folds: Fold | None = None, doubtful: bool = False) -> None:
        self.tile = tile
        self.start = self.end = time
        self.folds = folds  # for the scratch of a reduction of `tile`
        self.doubtful = doubtful  # scratch that is allowed for, and may not be needed
        self.pinned = False  # it belongs to a loop's variable or a branch's result, and nothing else overwrites it
        self.staged = False  # it waits for a matrix product in a loop, whose trips overlap
        self.loaded = self.stored = self.doubled = False

    def absorb(self, other: _Buffer) -> None:
        self.start, self.end = min(self.start, other.start), max(self.end, other.end)
        self.loaded |= other.loaded
        self.stored |= other.stored
        self.doubled |= other.doubled
        self.pinned |= other.pinned


class Plan:
    def __init__(self, steps: Steps, loops_over_programs: bool, double: bool, fuses: bool = False) -> None:
        self._double, self._fuses = double, fuses
        self._order: list[tuple[Step, Region]] = [(step, steps.top) for step in steps.constants]
        self._flatten(steps.top)
        self._drop_unread()
        self._buffers: dict[Tile, _Buffer] = {}
        self._shared = _Groups[_Buffer]()
        self._reads: dict[Tile, list[int]] = {}
        self._scratch: list[_Buffer] = []
        self._find_lives(loops_over_programs)
        self._slotted = self._find_slotted()
        self._share()
        roots = [*dict.fromkeys(self._shared[buffer] for buffer in self._buffers.values()), *self._scratch]
        # The planner places the buffers of transfers first, and those of the scalar unit last.
        roots.sort(
            key=lambda buffer: (2 if buffer.tile.by_scalars else not (buffer.loaded or buffer.stored), buffer.start)
        )
        self.buffers = [buffer for buffer in roots for _ in range(1 + (double and buffer.doubled))]
        # Most buffers are of a few kinds, whose sizes are worked out once.
        kinds = [(b.tile.dims, b.tile.dtype.bits, b.tile in self._slotted, b.folds) for b in self.buffers]
        places = {kind: place for place, kind in enumerate(dict.fromkeys(kinds))}
        self._kinds, self._kind_of = list(places), [places[kind] for kind in kinds]
        self._staged = [place for place, buffer in enumerate(self.buffers) if buffer.staged]

    @cached_property
    def _clashes(self) -> list[list[int]]:
        """For each buffer, the earlier ones that live at the same time."""
        clashes, alive = [list[int]() for _ in self.buffers], list[int]()
        for place, buffer in sorted(enumerate(self.buffers), key=lambda each: each[1].start):
            alive = [other for other in alive if self.buffers[other].end >= buffer.start]
            for other in alive:
                clashes[max(place, other)].append(min(place, other))
            alive.append(place)
        return clashes

    def _flatten(self, region: Region) -> None:
        region.start = len(self._order)
        for before, item in zip([None, *region.items], region.items, strict=False):
            if isinstance(item, Region):
                self._flatten(item)
                if isinstance(before, Region) and before.test and before.test is item.test:
                    before.end = item.end
            else:
                self._order.append((item, region))
        self._order.append((Step(Kind.STORE, None, ()), region))  # the region's end
        region.end = len(self._order) - 1

    def _drop_unread(self) -> None:
        """Such as the tiles that only the cube unit reads."""
        read: set[Tile] = set()
        for time in reversed(range(len(self._order))):
            step, region = self._order[time]
            if step.result and step.result.dims and step.result not in read and step.kind is not Kind.JOIN:
                self._order[time] = Step(Kind.STORE, None, ()), region
            else:
                read.update(step.reads)

    def _find_lives(self, loops_over_programs: bool) -> None:
        buffers = self._buffers
        last = None
        for time, (step, region) in enumerate(self._order):
            result = step.result
            if region is not last:
                last, around = region, _around(region)
                loops = [each for each in around if each.loops]
                repeats = loops_over_programs or bool(loops)
            if result and result.dims:
                buffer = buffers.setdefault(result, _Buffer(result, time))
                buffer.end = time
                buffer.pinned |= step.kind is Kind.JOIN
                if step.kind is Kind.LOAD:
                    buffer.loaded, buffer.doubled = True, repeats
                    if region.unrolled:  # the tiles of one copy leave gaps that the next cannot use
                        self._allow_for(Tile(result.dims, FLOAT32, region), region.start, len(self._order) - 1)
            for tile in step.reads:
                buffer = buffers.get(tile) or buffers.setdefault(tile, _Buffer(tile, time))  # no arm may have set it
                # A tile from outside a loop or a branch stays alive until that ends.
                buffer.end = max(buffer.end, time)
                if buffer.start < region.start:
                    buffer.end = max([buffer.end, *(each.end for each in around[:-1] if buffer.start < each.start)])
                buffer.staged |= region.loops and tile.region is region and not tile.variable and _waits(tile, step)
                self._reads.setdefault(tile, []).append(time)
            if step.kind is Kind.STORE and step.reads:
                buffer = buffers[step.reads[0]]
                buffer.stored = True
                buffer.doubled |= loops_over_programs or any(buffer.start >= loop.start for loop in loops)
            if step.scratch:
                self._scratch += (_Buffer(tile, time, doubtful=True) for tile in step.scratch if tile.dims)
            if step.folds:
                self._scratch.append(_Buffer(step.reads[0], time, step.folds))

    def _find_slotted(self) -> set[Tile]:
        """The operands of an instruction have one layout, so a strided transfer pads all that it is computed with."""
        alike = _Groups[Tile]()
        for step, _ in self._order:
            if step.result and step.kind in (Kind.LANEWISE, Kind.APART, Kind.JOIN, Kind.REDUCE, Kind.PASTE):
                for tile in step.reads[:1] if step.kind is Kind.PASTE else (*step.reads, *step.scratch):
                    if tile.dims[-1:] == step.result.dims[-1:] and not (
                        step.kind is Kind.JOIN and tile.uniform is not None
                    ):
                        alike.merge(tile, step.result)
                    elif step.kind is Kind.REDUCE and tile.dims == step.reads[0].dims:
                        alike.merge(tile, step.reads[0])
        tiles = [*self._buffers, *(buffer.tile for buffer in self._scratch)]
        padded = {alike[tile] for tile in tiles if tile.slotted}
        return {tile for tile in tiles if alike[tile] in padded}

    def _share(self) -> None:
        shared, buffers = self._shared, self._buffers
        for time, (step, region) in enumerate(self._order):
            if step.kind in (Kind.JOIN, Kind.PASTE) and step.result and step.reads:
                self._join(step.reads[0], step.result, time, region)
        for time, (step, _) in enumerate(self._order):
            if step.kind is not Kind.LANEWISE or not (result := step.result) or not result.dims:
                continue
            target = shared[buffers[result]]
            for tile in () if target.pinned or target.staged else step.reads:
                source = shared[buffers[tile]]
                stalls = self._double and source.loaded and source.doubled and target.stored and target.doubled
                if (
                    source.end == time
                    and not (source.pinned or source.staged or stalls)
                    and self._overwrites(result, tile, source)
                ):
                    source.absorb(target)
                    shared.merge(target, source)
                    break

    def _overwrites(self, result: Tile, operand: Tile, source: _Buffer) -> bool:
        if result.dims != operand.dims or (result in self._slotted) != (operand in self._slotted):
            return False
        return result.dtype.bits <= operand.dtype.bits

    def _join(self, tile: Tile, variable: Tile, time: int, region: Region) -> None:
        """A value is computed straight into its variable's buffer, unless the two are needed at once."""
        source, target = self._shared[self._buffers[tile]], self._shared[self._buffers[variable]]
        if source is target or (tile in self._slotted) != (variable in self._slotted):
            return
        born = self._buffers[tile].start
        if variable.adds and tile.region.depth > region.depth:
            self._allow_for(variable, tile.region.start, region.end)  # branches on one condition are merged
        if variable.region is region and self._buffers[variable].start < region.start:  # the end of a trip
            # A fused update may write to a second buffer, and so do all copies of an unrolled one but the last.
            if self._fuses or (region.unrolled and any(each.loops for each in _around(region.parent))):
                self._allow_for(variable, region.start, region.end)
            apart = born >= region.start and not source.pinned and not self._is_read(variable, born, region.end)
        elif born < tile.region.start:  # a loop's variable
            inside = [each for each in _around(region) if each.depth > tile.region.depth]
            end = tile.region.end if time <= tile.region.end else len(self._order)
            apart = not any(each.loops for each in inside) and not self._is_read(tile, time, end)
        else:
            apart = self._buffers[tile].end <= time and (tile.uniform is None or len(self._reads[tile]) == 1)
        if apart:
            target.absorb(source)
            self._shared.merge(source, target)

    def _allow_for(self, tile: Tile, start: int, end: int) -> None:
        self._scratch.append(spare := _Buffer(tile, start, doubtful=True))
        spare.end = end

    def _is_read(self, tile: Tile, after: int, until: int) -> bool:
        return any(after < time <= until for time in self._reads.get(tile, ()))

    def sizes(self, lengths: Sequence[int]) -> list[int]:
        of_kinds = [_aligned(_bytes([lengths[dim] for dim in kind[0]], *kind[1:])) for kind in self._kinds]
        return [of_kinds[kind] for kind in self._kind_of]

    def least(self, sizes: Sequence[int], only_fixed: bool = False) -> int:
        """The most that is alive at once. With `only_fixed`, of what even a chip that fuses instructions holds."""
        changes = [0] * (len(self._order) + 1)
        for buffer, size in zip(self.buffers, sizes, strict=True):
            if buffer.loaded or buffer.stored or buffer.pinned or not (only_fixed or buffer.doubtful):
                changes[buffer.start] += size
                changes[buffer.end + 1] -= size
        return max(accumulate(changes))

    def total(self, sizes: Sequence[int]) -> int:
        """With no buffer in the place of another."""
        return sum(sizes) + (_TRIPS_IN_FLIGHT - 1) * sum(sizes[place] for place in self._staged)

    def extent(self, sizes: Sequence[int]) -> int:
        """Each buffer takes the lowest gap that is free for its whole life, which may leave gaps unused."""
        spans: list[tuple[int, int]] = []
        for buffer, size, clashes in zip(self.buffers, sizes, self._clashes, strict=True):
            offset, size = 0, size * _TRIPS_IN_FLIGHT if buffer.staged else size
            for low, high in sorted([spans[place] for place in clashes]):
                if low >= offset + size:
                    break
                if high > offset:
                    offset = high
            spans.append((offset, offset + size))
        return max((high for _, high in spans), default=0)


def _bytes(shape: Sequence[int], bits: int, slotted: bool, folds: Fold | None) -> int:
    """Of a tile, or with `folds` of the scratch that reducing it takes."""
    rows, last = prod(shape[:-1]), shape[-1]
    row = last * BLOCK_BYTES if slotted else -(-last * bits // 8)
    if shape[1:] and (bits > 1 or last % 8):  # each row starts a block, but whole bytes of a mask are run together
        row = _aligned(row)
    if folds in (None, Fold.COLUMNS) or slotted:
        return rows * row
    if folds is Fold.RUNNING:
        return rows * (_VECTOR_BYTES + BLOCK_BYTES if row > _VECTOR_BYTES else 2 * row)
    if last * bits < 8 * BLOCK_BYTES or row > 2 * _VECTOR_BYTES:
        return rows * row // 2
    return rows * _VECTOR_BYTES if row > _VECTOR_BYTES else 0


def _waits(tile: Tile, reader: Step) -> bool:
    return bool(reader.result and reader.result.stage > tile.stage and not reader.result.variable)


def _around(region: Region | None) -> list[Region]:
    found = []
    while region:
        found.append(region)
        region = region.parent
    return found


def _aligned(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES
