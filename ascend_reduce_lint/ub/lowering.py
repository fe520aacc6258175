"""From a trace to the compiler's instructions, in one case."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

from ascend_reduce_lint.analysis.edges import conjuncts
from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.dtypes import FLOAT32, INT1, INT32, Scalar
from ascend_reduce_lint.ir.structure import Block, Loop
from ascend_reduce_lint.ir.symbolic import Form, form_of
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import (
    Extremum,
    Nan,
    Reduce,
    Transfer,
    Value,
    origin,
)
from ascend_reduce_lint.ub.cases import Case, Flags, Tensors, Tests
from ascend_reduce_lint.ub.placement import Stride, may_be_contiguous
from ascend_reduce_lint.ub.routines import Routines
from ascend_reduce_lint.ub.steps import Dims, Kind, Region, Tile
from ascend_reduce_lint.ub.variants import MERGES, Passive, Variant, constant_of
from ascend_reduce_lint.ub.widths import Widths

_MOVES = frozenset(
    {ops.PERMUTE, ops.JOIN, ops.INTERLEAVE, ops.SPLIT, ops.GATHER, ops.EXTRACT_SLICE, ops.INSERT_SLICE, ops.GET_ELEMENT}
)


class Kernel:
    """What all the cases of a trace share."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.tests, self.tensors = Tests(trace), Tensors(trace)
        self.lengths: dict[Form, Value] = {}
        for value in trace.values:
            for dim in value.shape or ():
                self.lengths.setdefault(form_of(dim), dim)
        self.places = {form: place for place, form in enumerate(self.lengths)}
        shaped = {value.shape for value in trace.values if value.shape}
        self._shapes = {tuple(self.places[form_of(dim)] for dim in shape) for shape in shaped}
        self.variant, self.widths = cache(self._variant), cache(self._widths)
        used = {value.op for value in trace.values}
        self.multiplies = ops.DOT in used
        self.unrolls = any(each.shape for loop in trace.loops if loop.unrolled for each in loop.carried.values())
        # The backend has each core loop over its programs, unless the kernel has one of these.
        self.loops_over_programs = ops.PROGRAM_ID in used and used.isdisjoint(
            (ops.ATOMIC, ops.ATOMIC_ADD, ops.ATOMIC_CAS, ops.ASSEMBLY)
        )

    def largest_tile(self, lengths: Sequence[int]) -> int:
        """In elements, or 0 if a length is not known."""
        return max((prod(lengths[place] for place in shape) for shape in self._shapes), default=1) * all(lengths)

    def _variant(self, flags: Flags) -> Variant:
        return Variant(self.trace, self.tests, flags)

    def _widths(self, flags: Flags, dtype: Scalar) -> Widths:
        return Widths(self.variant(flags), self.tensors, dtype)


class Lowering:
    """`ones` are the places of the lengths that are 1."""

    def __init__(self, kernel: Kernel, case: Case, ones: frozenset[int]) -> None:
        self.kernel, self.case, self.ones = kernel, case, ones
        self.steps = Routines()
        self._variant, self._widths = kernel.variant(case.flags), kernel.widths(case.flags, case.dtype)
        self._tiles: dict[Value, Tile] = {}
        self._open: list[Block] = []
        self._bodies: dict[Loop | None, Region] = {}
        self._last_dims: Dims = ()
        for value in self._variant.instructions:
            self._move_to(value.block)
            if value.op is not ops.TEST:
                self._tiles[value] = self._lower(value)
            elif not any(map(_is_region, self._open)):
                self.steps.enter(loops=False)  # after an early return, the rest of the kernel is the other arm
        self._move_to(None)
        while self.steps.region.parent:
            self.steps.leave()

    # Regions.

    def _move_to(self, block: Block | None) -> None:
        if self._open and self._open[-1] is block:
            return
        wanted = list(block.up_to(None))[::-1] if block else []
        while self._open != wanted[: len(self._open)]:
            if loop := _loop_of(left := self._open.pop()):
                for carried in loop.carried.values():
                    self._join(carried, carried.args[1])
            if _is_region(left):
                self.steps.leave()
        for entered in wanted[len(self._open) :]:
            loop = _loop_of(entered)
            for carried in loop.carried.values() if loop else ():
                if carried in self._variant.tiles and (dims := self._dims(carried)):
                    self._tiles[carried] = self.steps.fresh(dims, self._widths[carried.args[0]])
                    self._join(carried, carried.args[0])
            if _is_region(entered):
                self.steps.enter(loop is not None, entered.condition)
            if loop:
                self._bodies[loop] = self.steps.region
                self.steps.region.unrolled = loop.unrolled
            self._open.append(entered)

    def _join(self, merge: Value, source: Value) -> None:
        if (tile := self._tiles.get(merge)) and tile.dims:
            tile.variable, self.steps.site = True, self.steps.region
            self.steps.emit(Kind.JOIN, tile, self.steps.spread(self._tile(source), tile.dims, tile.dtype))

    # Instructions.

    def _dims(self, value: Value) -> Dims:
        if value.shape is None:  # it is taken to be like its operands, or a load like the tile before it
            known = [tile.dims for arg in value.args if (tile := self._tiles.get(self._variant.views.get(arg, arg)))]
            return max(known, key=len, default=()) or (self._last_dims if value.op is ops.LOAD else ())
        places = (self.kernel.places[form_of(dim)] for dim in value.shape)
        return tuple(place for place in places if place not in self.ones)

    def _tile(self, value: Value) -> Tile:
        value = self._variant.views.get(value, value)
        if value not in self._tiles:
            loop, constant, sources = self._variant.passive.get(value) or Passive(None, constant_of(value))
            if constant is None:
                self._tiles[value] = Tile((), INT32, self._bodies.get(loop, self.steps.top))
                self._tiles[value].sources = [self._tiles[each] for each in sources if each in self._tiles]
            else:
                self._tiles[value] = self.steps.constant(constant, (), INT32)
        return self._tiles[value]

    def _lower(self, value: Value) -> Tile:
        steps, op, dtype, dims = self.steps, value.op, self._widths[value], self._dims(value)
        self._last_dims = dims or self._last_dims
        if op is ops.CARRIED:
            tile = self._tiles.get(value) or steps.fresh((), dtype)
            tile.region = steps.region
            return tile
        if value in self._variant.fills:
            return steps.constant(self._variant.fills[value], dims, dtype)
        steps.site = steps.region
        if type(value) is Transfer:
            return self._transfer(value, dims, dtype)
        if type(value) is Reduce:
            return self._reduce(value, dtype)
        if op in MERGES:
            self._tiles[value] = steps.fresh(dims, dtype)
            for arm in self._variant.arms(value):
                self._join(value, arm)
            if not value.args[0].static and origin(value.args[1]).op is ops.ADD and dims:
                # Triton turns `if c: total += x` into `total += x if c else 0`.
                self._tiles[value].adds = True
                steps.emit(Kind.MOVE, None, steps.constant(0, dims, dtype))
            return self._tiles[value]
        tiles = [self._tile(arg) for arg in value.args]
        steps.site = steps.home(tiles) if op.pure else steps.region
        if op is ops.FULL:
            return steps.filled(tiles[0], dims, dtype)
        if not dims:
            return steps.pure(value, (), dtype, *tiles, kind=Kind.MOVE)
        return self._compute(value, dims, dtype, tiles)

    def _compute(self, value: Value, dims: Dims, dtype: Scalar, tiles: list[Tile]) -> Tile:
        steps, op = self.steps, value.op
        if op is ops.ARANGE:
            return steps.pure(op, dims, INT32, tiles[0], kind=Kind.MOVE)
        if op in (ops.CAST, ops.CONVERT):
            return steps.cast(tiles[0], dtype)
        if op is ops.BROADCAST:
            return steps.spread(tiles[0], dims, dtype)
        if op in ops.COMPARISONS:
            return steps.compare(op, dims, self._widths.common(value.args), *tiles)
        if op is ops.WHERE:
            if not self._variant.addressing.is_slice(value.args[0]):
                return steps.select(dims, dtype, *tiles[:3])
            one = any(part.op is ops.EQ for part, *_ in conjuncts(value.args[0], None))
            return steps.paste(dims, dtype, tiles[0], tiles[1], tiles[2], one)
        if type(value) is Extremum:
            return steps.extremum(op, dims, dtype, value.nan is not Nan.PROPAGATES, *tiles)
        if op is ops.DOT:
            return self._dot(value, dims, tiles)
        if op in _MOVES:
            return steps.pure(value, dims, tiles[0].dtype, *tiles, kind=Kind.MOVE)
        return steps.arithmetic(op, dims, dtype, *tiles)

    def _reduce(self, value: Reduce, dtype: Scalar) -> Tile:
        operand = value.args[0]
        tile, shape, axes = self._tile(operand), operand.shape or (), shapes.reduced_axes(value)
        if axes is None:
            axes = [len(tile.dims) - 1]
        else:
            kept = [axis for axis, dim in enumerate(shape) if self.kernel.places[form_of(dim)] not in self.ones]
            axes = [place for place, axis in enumerate(kept) if axis in axes]
        if not axes or not tile.dims:
            return tile
        return self.steps.reduce(value.op, tile, axes, self._widths[operand] if value.indexed else dtype, value.indexed)

    def _dot(self, value: Value, dims: Dims, tiles: list[Tile]) -> Tile:
        """The cube unit has buffers of its own. Tiles pass to it and back through memory."""
        for arg, tile in zip(value.args[:2], tiles, strict=False):
            if not _from_memory(arg):
                self.steps.emit(Kind.STORE, None, self.steps.cast(tile, self._widths[arg]))
        product = self.steps.fresh(dims, FLOAT32)
        self.steps.emit(Kind.LOAD, product)
        product.stage = self.steps.stage_after(tiles[:2], product.region) + 1
        starts = [tile for tile in tiles[2:] if tile.dims]
        return self.steps.arithmetic(ops.ADD, dims, FLOAT32, product, *starts) if starts else product

    def _transfer(self, value: Transfer, dims: Dims, dtype: Scalar) -> Tile:
        steps, address = self.steps, value.args[0]
        dims = self._dims(address) or dims
        if not dims:
            return steps.fresh((), dtype)
        strides = self._strides(address)
        last = strides[-1] if strides else Stride.UNIT
        transposed = last > Stride.UNIT and last is not Stride.GATHERED and Stride.UNIT in strides
        spaced = last > Stride.UNIT and last is not Stride.GATHERED and not transposed
        gathered = Stride.GATHERED in strides
        base = self._tile(address)
        offsets = ([base] if base.dims else base.sources) if gathered else ()
        packed = transposed or (spaced and last is not Stride.RUN_TIME and not gathered)
        terms = [self._tile(term) for term in self._variant.addressing.beyond_slices(value.mask)]
        mask = steps.arithmetic(ops.BIT_AND, dims, INT1, *terms) if terms[1:] else terms[0] if terms else None

        def load() -> Tile:
            tile = steps.fresh(dims[::-1] if transposed else dims, dtype)
            tile.slotted = spaced
            steps.emit(Kind.LOAD, tile, *offsets)
            return steps.pure("pack", dims, dtype, tile, kind=Kind.MOVE) if packed else tile

        data = self._tile(value.data) if value.data else steps.constant(0, (), dtype)
        if value.op is ops.LOAD:
            if mask:
                return steps.select(dims, dtype, mask, load(), data)
            pads = gathered and value.mask and value.data
            return steps.paste(dims, dtype, steps.fresh((), INT1), load(), data) if pads else load()
        if value.data and value.mask and data.dtype is dtype and (chosen := origin(value.data)).op is ops.WHERE:
            data = self._tile(chosen.args[1]) if origin(chosen.args[0]) is origin(value.mask) else data
        data = steps.spread(data, dims, dtype)
        if mask:  # it writes the whole tile, with the old values where the mask is false
            data = steps.select(dims, dtype, mask, data, load())
        if packed or (data.variable):
            data = steps.pure("unpack", dims[::-1] if transposed else dims, dtype, data, kind=Kind.MOVE)
        data.slotted |= spaced
        steps.emit(Kind.STORE, None, data, *offsets)
        return steps.fresh((), dtype) if value.op is ops.STORE else load()

    def _strides(self, address: Value) -> list[Stride]:
        """Along the axes that are longer than 1."""
        strides = self._variant.addressing.strides(address)
        if self.case.contiguous and may_be_contiguous(strides):
            strides[max(axis for axis, stride in enumerate(strides) if stride)] = Stride.UNIT
        places = (self.kernel.places[form_of(dim)] for dim in address.shape or ())
        return [stride for stride, place in zip(strides, places, strict=True) if place not in self.ones]


def _loop_of(block: Block) -> Loop | None:
    return block.loop if block.loop and block.loop.body is block else None


def _is_region(block: Block) -> bool:
    return bool(_loop_of(block) or (block.condition and not block.condition.static))


def _from_memory(value: Value) -> bool:
    while (value := origin(value)).op is ops.PERMUTE:
        value = value.args[0]
    return value.op is ops.LOAD
