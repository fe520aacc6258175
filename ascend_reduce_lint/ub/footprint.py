"""Estimating the unified buffer that a kernel needs, from the tiles that are alive at once.

It models the compiler's last resort, with no double buffering. docs/figures.md gives its accuracy.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import (
    Reduce,
    Shape,
    Transfer,
    Value,
)
from ascend_reduce_lint.ub.buffers import Buffer, Buffers
from ascend_reduce_lint.ub.placement import NO_DATA, is_view, padded_values, stored_values
from ascend_reduce_lint.ub.targets import Target

# The tiles' bytes are multiplied by one of these. benchmarks/ub_calibration.py fits them.
MARGINS = {"vector": 1.12, "matrix": 0.88, "vector, odd sizes": 1.32, "matrix, odd sizes": 2.3}
_SLOT_BYTES = 32
_PACKING_BYTES = 4.5 * _SLOT_BYTES  # for int8, which is widened in its slots before it is packed
# An element-wise instruction may overwrite an operand that is not read again. These never do.
_NEEDS_OWN_BUFFER = frozenset({ops.WHERE, *ops.REDUCTIONS, ops.PERMUTE, ops.DOT, ops.STORE, ops.MAXIMUM, ops.MINIMUM})


class Footprint(Buffers):
    def __init__(self, trace: Trace, target: Target) -> None:
        self._fused = target.fuses  # a fused update writes its lanes to a second buffer
        self._unit = "matrix" if any(value.op is ops.DOT for value in trace.values) else "vector"
        self._stored = stored_values(trace)
        self._packed, self._padded = padded_values(trace, self._stored)
        super().__init__(trace, self._of_values(trace))

    def kind(self, sizes: Mapping[str, float]) -> str:
        """The compiler does worse with a size that is no power of two, above all beside `tl.dot`."""
        odd = any(int(sizes.get(name, 1)).bit_count() > 1 for name in self.names)
        return f"{self._unit}, odd sizes" if odd else self._unit

    def peak(self, sizes: Mapping[str, float]) -> float | None:
        tiles = super().peak(sizes)
        return tiles and tiles * MARGINS[self.kind(sizes)]

    def keeps_double_buffering(self, sizes: Mapping[str, float], room: float) -> bool:
        loads = Buffers(self.trace, (b for b in self.buffers if type(self.trace.values[b.start]) is Transfer))
        return self.fits(sizes, room - (loads.peak(sizes) or 0))

    def _bytes(self, value: Value) -> float:
        if value in self._padded:
            return _SLOT_BYTES
        return (value.dtype.bits or 32) / 8

    def _of_values(self, trace: Trace) -> Iterator[Buffer]:
        ends: dict[Value, int] = {}
        for value in reversed(trace.values):
            if value in self._stored:
                ends[value] = max([value.time, *(self._read_until(value, user, ends) for user in value.users)])
        shape: Shape = ()
        for value in trace.values:
            time = value.time
            if type(value) is Reduce and (operand := value.args[0]).shape:
                extremum = value.operator and value.operator.better
                tiles = 2 if value.indexed else 1 if extremum else 0.5
                yield Buffer(time, time, operand.shape, self._bytes(operand) * tiles)
            if value not in ends or is_view(value) or value.op in (ops.FULL, ops.ZEROS):
                continue
            # A tile whose shape we do not know is taken to be like the one before it.
            shape = value.shape or shape
            if not shape or not (value.shape or value.op is ops.LOAD):
                continue
            each = self._bytes(value)
            yield Buffer(time, ends[value], shape, each, _SLOT_BYTES)
            if scratch := _PACKING_BYTES if value in self._packed else each * self._scratch_tiles(value):
                yield Buffer(time, time, shape, scratch, _SLOT_BYTES)

    def _scratch_tiles(self, value: Value) -> float:
        """What an instruction needs besides its result, as read from the compiler's listings."""
        if value.op in (ops.LOAD, *ops.REDUCTIONS, ops.DOT):
            return 0
        broadcasts = any(arg.shape and not shapes.equal(arg.shape, value.shape) for arg in value.args)
        if value.op in (ops.MAXIMUM, ops.MINIMUM):  # both operands are cleared of NaN
            return broadcasts + 2
        if (
            value.op is ops.MUL and dtypes.INT8 in value.dtype.options
        ):  # it may be int8, which goes through int32 and back
            return broadcasts + 2
        if (
            value.op is ops.CAST and value.args[0].dtype.known is dtypes.INT1
        ):  # it goes through wider types step by step
            return 1.5
        if value.op is ops.CAST and not value.args[0].dtype.bits:  # it may widen, and not work in place
            return 1 if value in self._padded else 0.5
        return broadcasts or value.op is ops.SIGMOID

    def _read_until(self, value: Value, user: Value, ends: dict[Value, int]) -> int:
        if user.op in NO_DATA:
            return 0
        end = ends.get(user, user.time) if is_view(user) else user.time
        if user.op is ops.PHI and value.block is not user.block and value.block.parent is user.block:
            return value.time  # only one arm runs, and the merge has the buffer
        in_place = user.op not in _NEEDS_OWN_BUFFER and not is_view(user) and self._bytes(user) == self._bytes(value)
        if in_place and shapes.equal(user.shape, value.shape):
            end -= 1
        loop = user.block.loop
        if user.op is ops.CARRIED and loop:
            return loop.end - 1 if loop.holds(value) else end
        # A value from outside a loop stays alive until the loop that reads it ends.
        while loop and not loop.holds(value):
            end, loop = max(end, loop.end), loop.parent
        return end
