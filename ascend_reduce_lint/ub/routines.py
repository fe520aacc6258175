"""The instructions that the compiler makes of each operation on tiles, as read from its listings."""

from __future__ import annotations

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT1, INT8, INT32, INT64, Scalar
from ascend_reduce_lint.ir.ops import Op
from ascend_reduce_lint.ub.steps import Dims, Fold, Kind, Steps, Tile

BLOCK = Scalar("one block of the buffer", 256)
_NATIVE = frozenset(
    {ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.NEG, ops.ABS, ops.EXP, ops.EXP2, ops.LOG, ops.SQRT, ops.INVERT, ops.NOT}
    | {ops.BIT_AND, ops.BIT_OR, ops.AND, ops.OR, ops.SHIFT_LEFT, ops.SHIFT_RIGHT}
    | {ops.BY_NAME[name] for name in ("floor", "ceil", "relu", "fdiv", "div_rn", "fast_dividef")}
)
# The tiles that a compound routine holds besides its operands and its result.
_SCRATCH_TILES = {ops.UNKNOWN: 0, ops.SCAN: 0, ops.RANDOM: 9} | {
    ops.BY_NAME[name]: tiles
    for tiles, names in enumerate(
        ("tanh log1p expm1 log10", "% ^ pow rsqrt softmax sinh acosh round", "erf", "sin cos", "// clamp", "atan asin")
    )
    for name in names.split()
}
_OTHER_SCRATCH_TILES = 8
_SINES = (ops.BY_NAME["sin"], ops.BY_NAME["cos"])
_ANGLE_TILES = 5


def computed_in(dtype: Scalar) -> Scalar:
    """The vector unit has no arithmetic for bfloat16 or for bytes."""
    return FLOAT32 if dtype is BFLOAT16 or (dtype.bits == 8 and dtype.floating) else INT32 if dtype.bits == 8 else dtype


class Routines(Steps):
    def filled(self, scalar: Tile, dims: Dims, dtype: Scalar) -> Tile:
        if scalar.uniform is not None:
            return self.constant(scalar.uniform, dims, dtype)
        return self.pure("fill", dims, dtype, scalar, kind=Kind.MOVE, hoisted=True)

    def _local(self, number: int, dims: Dims, dtype: Scalar) -> Tile:
        """A constant of a routine's own, which is made too late to be hoisted."""
        return self.pure(("fill", number), dims, dtype, kind=Kind.MOVE)

    def spread(self, tile: Tile, dims: Dims, dtype: Scalar) -> Tile:
        """For an instruction that takes neither a scalar nor a narrower operand."""
        if not tile.dims or tile.uniform is not None:
            return self.filled(tile, dims, dtype)
        tile = self.cast(tile, dtype)
        if tile.dims == dims:
            return tile
        if dtype is INT1:  # bits cannot be broadcast
            site, self.site = self.site, self.home([tile])
            tile = self.pure("test", dims, INT1, self.spread(tile, dims, FLOAT16))
            self.site = site
            return tile
        return self.pure("spread", dims, dtype, tile, kind=Kind.APART, scratch=_columns(dims, tile), hoisted=True)

    def cast(self, tile: Tile, dtype: Scalar) -> Tile:
        source, dims = tile.dtype, tile.dims
        if not dims or source is dtype or (source.bits == dtype.bits and not (source.floating or dtype.floating)):
            return tile
        if tile.uniform is not None:
            return self.constant(tile.uniform, dims, dtype)
        if dtype is INT1:
            return self.compare(ops.NE, dims, source, tile, self.constant(0, (), source))
        if source.bits == 8 and dtype is not FLOAT16:
            tile = self.cast(tile, FLOAT16)
        elif source.bits < 32 and dtype.bits == 64:
            tile = self.cast(tile, FLOAT32)
        # Bytes are picked out by transposing squares of 32 rows.
        scratch = [(dims, BLOCK if dims[1:] else INT64)] * 2 if dtype.bits == 8 and source.bits > 16 else []
        truncates = not (source.floating or dtype.floating)
        return self.pure("cast", dims, dtype, tile, kind=Kind.APART if truncates else Kind.LANEWISE, scratch=scratch)

    def operand(self, tile: Tile, dtype: Scalar) -> Tile:
        """For an instruction that takes a scalar in the place of a tile filled with it."""
        return self.cast(tile, dtype) if tile.uniform is None else self.constant(tile.uniform, (), dtype)

    def arithmetic(self, op: Op, dims: Dims, dtype: Scalar, *tiles: Tile) -> Tile:
        if dtype.bits == 8 and op in (ops.ADD, ops.SUB, ops.MUL):  # it must wrap around
            return self.cast(self.cast(self.arithmetic(op, dims, FLOAT32, *tiles), INT32), dtype)
        dtype = computed_in(dtype)
        operands = [self.spread(t, dims, INT1) if dtype is INT1 else self.operand(t, dtype) for t in tiles]
        if op is ops.SIGMOID:
            operands = [self.pure(ops.EXP, dims, dtype, *operands), self._local(1, dims, dtype)]
        elif op is ops.LOG2:
            operands = [self.pure(ops.LOG, dims, dtype, *operands), self._local(2, dims, dtype)]
        elif op is ops.DIV and operands[0].uniform == 1:
            operands[0] = self._local(1, dims, dtype)
        elif op in _SINES:  # the two share the tiles that bring an angle into range
            operands += [self.pure(("angle", n), dims, dtype, *operands, kind=Kind.APART) for n in range(_ANGLE_TILES)]
        elif op is ops.POWER or (op is ops.DIV and not operands[0].dims):
            operands = [self.spread(tile, dims, dtype) for tile in operands]
        if op in _NATIVE or op in (ops.SIGMOID, ops.LOG2):
            kind = Kind.APART if op is ops.DIV and not operands[-1].dims else Kind.LANEWISE
            return self.pure(op, dims, dtype, *operands, kind=kind, scratch=_columns(dims, *operands))
        scratch = [(dims, dtype)] * _SCRATCH_TILES.get(op, _OTHER_SCRATCH_TILES)
        return self.pure(op, dims, dtype, *operands, kind=Kind.APART, scratch=scratch)

    def compare(self, op: Op, dims: Dims, dtype: Scalar, left: Tile, right: Tile) -> Tile:
        dtype = computed_in(dtype)
        if left is right:
            return self.is_nan(self.cast(left, dtype))
        if dtype.floating or dtype.bits == 64 or op in (ops.EQ, ops.NE):
            left, right = self.spread(left, dims, dtype), self.spread(right, dims, dtype)
        else:  # integers are only compared for equality: a < b where max(a, b) != a
            tile = left if left.dims else right
            left, right = self.pure(op, dims, dtype, self.operand(left, dtype), self.operand(right, dtype)), tile
            right = self.spread(right, dims, dtype)
        if dtype.bits == 64:  # the scalar unit does it, into bytes
            left.by_scalars = right.by_scalars = True
            left = self.cast(self.pure(op, dims, INT8, left, right), FLOAT16)
            right = self.pure((op, left), dims, FLOAT16, kind=Kind.MOVE)
            left, right = right, left
        return self.pure(op, dims, INT1, left, right)

    def select(self, dims: Dims, dtype: Scalar, mask: Tile, *arms: Tile) -> Tile:
        dtype = dtype if dtype.bits > 8 else FLOAT16
        chosen = [self.spread(t, dims, dtype) if t.dims and t.uniform is None else self.operand(t, dtype) for t in arms]
        # Unless it updates a variable, its mask may take the start of the gap that its result would have filled.
        gap = [(dims, dtype)] * (not any(tile.variable for tile in arms))
        return self.pure(ops.WHERE, dims, dtype, self.spread(mask, dims, INT1), *chosen, kind=Kind.APART, scratch=gap)

    def paste(self, dims: Dims, dtype: Scalar, bounds: Tile, inside: Tile, outside: Tile, one: bool = False) -> Tile:
        """A `tl.where` by a slice copies a box of one whole tile over a copy of the other. `one` lane takes two."""
        tiles = self.spread(outside, dims, dtype), self.spread(inside, dims, dtype)
        return self.pure(ops.WHERE, dims, dtype, *tiles, bounds, kind=Kind.PASTE, scratch=[(dims, dtype)] * one)

    def is_nan(self, tile: Tile) -> Tile:
        return self.pure("nan", tile.dims, INT1, tile)

    def extremum(self, op: Op, dims: Dims, dtype: Scalar, skips_nan: bool, *tiles: Tile) -> Tile:
        dtype = computed_in(dtype)
        operands = [self.operand(tile, dtype) for tile in tiles]
        nans = [self.is_nan(self.spread(tile, dims, dtype)) for tile in operands if skips_nan and dtype.floating]
        result = self.pure(op, dims, dtype, *operands)
        for nan, other in zip(nans, reversed(operands), strict=False):
            result = self.select(dims, dtype, nan, other, result)
        return result

    def reduce(self, op: Op, tile: Tile, axes: list[int], dtype: Scalar, indexed: bool) -> Tile:
        dtype = computed_in(dtype)
        tile, picks = self.cast(tile, dtype), indexed or op in (ops.MAX, ops.MIN)
        dims = tile.dims
        kept = tuple(dim for axis, dim in enumerate(dims) if axis not in axes)
        along_rows = axes == [len(dims) - 1]
        if indexed:  # the first NaN is looked for apart, in a tile that marks them
            found = [self.pure((op, *axes), kept, dtype, tile, kind=Kind.REDUCE)]
            if dtype.floating:
                marks = self.pure("marks", dims, dtype, self.is_nan(tile), kind=Kind.APART)
                found.append(self.pure((op, *axes), kept, dtype, marks, kind=Kind.REDUCE))
            return self.pure("first", kept, dtype, *found, kind=Kind.APART, scratch=[(kept, INT32)] * 4)
        if picks and dtype.floating:
            tile = self.pure("clear", dims, dtype, self.is_nan(tile), tile, kind=Kind.APART)
        folds = Fold.ROWS if dtype.floating and not (picks and len(dims) == 1) else Fold.RUNNING
        if op is ops.REDUCE:  # the user's combiner may become a routine, or a scalar loop
            return self.pure((op, *axes), kept, dtype, tile, kind=Kind.REDUCE, scratch=[(dims, dtype)] * len(axes))
        scratch = [(dims, dtype)] * (len(axes) > 1)
        folds = folds if along_rows else Fold.COLUMNS
        return self.pure((op, *axes), kept, dtype, tile, kind=Kind.REDUCE, scratch=scratch, folds=folds)


def _columns(dims: Dims, *operands: Tile) -> list[tuple[Dims, Scalar]]:
    """To spread a column over the rows, each of its elements is first spread over a block."""
    return [(dims[:-1], BLOCK) for tile in operands if tile.dims and tile.dims[-1] != dims[-1]]
