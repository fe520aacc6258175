"""Estimating the unified buffer that a kernel needs, from the tiles that are alive at once.

It models the compiler's last resort, with no double buffering. docs/figures.md gives its accuracy.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ascend_reduce_lint.fixes.model import Plan
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.symbolic import form_of
from ascend_reduce_lint.ir.values import Loop, Shape, Trace, Value
from ascend_reduce_lint.ub.buffers import Buffer, Buffers
from ascend_reduce_lint.ub.placement import NO_DATA, is_view, padded_values, stored_values

# The tiles' bytes are multiplied by one of these. benchmarks/ub_calibration.py fits them.
MARGINS = {"vector": 1.12, "matrix": 0.88, "vector, odd sizes": 1.32, "matrix, odd sizes": 2.3}
_SLOT_BYTES = 32
_PACKING_BYTES = 4.5 * _SLOT_BYTES  # for int8, which is widened in its slots before it is packed
# An element-wise instruction may overwrite an operand that is not read again. These never do.
_NEEDS_OWN_BUFFER = frozenset({"where", "reduce", "permute", "dot", "store", "maximum", "minimum"})


class Footprint(Buffers):
    def __init__(self, trace: Trace, plans: Iterable[Plan] = (), fused: bool = False) -> None:
        self._fused = fused  # a fused update writes its lanes to a second buffer
        self._unit = "matrix" if any(value.op == "dot" for value in trace.values) else "vector"
        self._stored = stored_values(trace)
        self._packed, self._padded = padded_values(trace, self._stored)
        plans = list(plans)
        self._moved = {reduction for plan in plans for reduction in plan.moved}
        self._starts: dict[tuple[object, ...], list[Loop]] = {}
        buffers = [*self._of_values(trace), *(buffer for plan in plans for buffer in self._of_plan(plan))]
        super().__init__(trace, buffers)

    def kind(self, sizes: Mapping[str, float]) -> str:
        """The compiler does worse with a size that is no power of two, above all beside `tl.dot`."""
        odd = any(int(sizes.get(name, 1)).bit_count() > 1 for name in self.names)
        return f"{self._unit}, odd sizes" if odd else self._unit

    def peak(self, sizes: Mapping[str, float]) -> float | None:
        tiles = super().peak(sizes)
        return tiles and tiles * MARGINS[self.kind(sizes)]

    def _bytes(self, value: Value) -> float:
        if value in self._padded:
            return _SLOT_BYTES
        return (dtypes.bits(value.dtype) or 32) / 8

    def _of_plan(self, plan: Plan) -> Iterator[Buffer]:
        loop = plan.loop
        for operand, bits, spare in plan.tiles:
            shape, each = operand.shape or (), _SLOT_BYTES if operand in self._padded else bits / 8
            yield Buffer(loop.start, loop.end, shape, each * (1 + (spare or self._fused)), _SLOT_BYTES)
            yield Buffer(loop.end, loop.end, shape, each / 2, _SLOT_BYTES)
            # The tile that lanes start from is kept if other lanes share it, or an outer loop needs it again.
            *_, outermost = loop.nest()
            sharers = self._starts.setdefault((outermost, *map(form_of, shape)), [])
            sharers.append(loop)
            if sharers == ([loop] if outermost is not loop else [loop, loop]):
                yield Buffer(outermost.start, outermost.end, shape, each, _SLOT_BYTES)

    def _of_values(self, trace: Trace) -> Iterator[Buffer]:
        ends: dict[Value, int] = {}
        for value in reversed(trace.values):
            if value in self._stored:
                ends[value] = max([value.time, *(self._read_until(value, user, ends) for user in value.users)])
        shape: Shape = ()
        for value in trace.values:
            time = value.time
            if value.op == "reduce" and value not in self._moved and (operand := value.args[0]).shape:
                extremum = value.detail.operator and value.detail.operator.better
                tiles = 2 if value.detail.indexed else 1 if extremum else 0.5
                yield Buffer(time, time, operand.shape, self._bytes(operand) * tiles)
            if value not in ends or is_view(value) or value.op == "full":
                continue
            # A tile whose shape we do not know is taken to be like the one before it.
            shape = value.shape or shape
            if not shape or not (value.shape or value.op == "load"):
                continue
            each = self._bytes(value)
            yield Buffer(time, ends[value], shape, each, _SLOT_BYTES)
            if scratch := _PACKING_BYTES if value in self._packed else each * self._scratch_tiles(value):
                yield Buffer(time, time, shape, scratch, _SLOT_BYTES)

    def _scratch_tiles(self, value: Value) -> float:
        """What an instruction needs besides its result, as read from the compiler's listings."""
        if value.op in ("load", "reduce", "dot"):
            return 0
        broadcasts = any(arg.shape and not shapes.equal(arg.shape, value.shape) for arg in value.args)
        if value.op in ("maximum", "minimum"):  # both operands are cleared of NaN
            return broadcasts + 2
        if value.op == "*" and isinstance(value.dtype, Value):  # it may be int8, which goes through int32 and back
            return broadcasts + 2
        if value.op == "cast" and value.args[0].dtype == "int1":  # it goes through wider types step by step
            return 1.5
        if value.op == "cast" and not dtypes.bits(value.args[0].dtype):  # it may widen, and not work in place
            return 1 if value in self._padded else 0.5
        return broadcasts or value.op == "sigmoid"

    def _read_until(self, value: Value, user: Value, ends: dict[Value, int]) -> int:
        if user.op in NO_DATA:
            return 0
        end = ends.get(user, user.time) if is_view(user) else user.time
        if user.op == "phi" and value.block is not user.block and value.block.parent is user.block:
            return value.time  # only one arm runs, and the merge has the buffer
        in_place = user.op not in _NEEDS_OWN_BUFFER and not is_view(user) and self._bytes(user) == self._bytes(value)
        if in_place and shapes.equal(user.shape, value.shape):
            end -= 1
        loop = user.block.loop
        if user.op == "carried" and loop:
            return loop.end - 1 if loop.holds(value) else end
        # A value from outside a loop stays alive until the loop that reads it ends.
        while loop and not loop.holds(value):
            end, loop = max(end, loop.end), loop.parent
        return end
