"""Estimating the unified buffer that a kernel needs, from the tiles that are alive at once.

It models the compiler's last resort, with no double buffering. docs/figures.md gives its accuracy.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ascend_reduce_lint.analysis import dtypes
from ascend_reduce_lint.analysis.graph import Trace, Value
from ascend_reduce_lint.plan.model import Plan
from ascend_reduce_lint.sizing.buffers import Buffer, Buffers

_VIEWS = frozenset({"bind", "expand", "reshape", "result", "phi", "choice", "multiple_of", "max_contiguous"})
_NO_DATA = frozenset({"dtype", "shape_of", "zeros_like"})
_ROW_BYTES = 32  # each row of a tile is aligned to this
_RESERVED_BYTES = 1024


class Footprint(Buffers):
    def __init__(self, trace: Trace, plans: Iterable[Plan] = (), input_bits: int = 32) -> None:
        self.trace = trace
        self.input_bits = input_bits
        super().__init__(trace, [*self._of_values(), *(buffer for plan in plans for buffer in self._of_plan(plan))])

    def _bytes(self, value: Value) -> float:
        if value.dtype == "int1":
            return 0.125
        return (dtypes.bits(value.dtype) or (self.input_bits if value.op == "load" else 32)) / 8

    def _of_plan(self, plan: Plan) -> Iterator[Buffer]:
        for shape, bits, selects in plan.tiles:
            yield Buffer(plan.loop.start, plan.loop.end, shape, bits / 8 * (2 if selects else 1))
            yield Buffer(plan.loop.end, plan.loop.end, shape, 2)

    def _of_values(self) -> Iterator[Buffer]:
        values = self.trace.values
        stored = self._stored()
        ends: dict[Value, int] = {}
        for value in reversed(values):
            if value not in stored:
                continue
            end = value.time
            for user in value.users:
                if user.op not in _NO_DATA:
                    end = max(end, ends.get(user, user.time) if _is_view(user) else user.time, _loop_end(value, user))
            ends[value] = end
            if not _is_view(value) and value.shape:
                yield Buffer(value.time, end, value.shape, self._bytes(value))

    def _stored(self) -> set[Value]:
        """The values that take room. Offsets and masks that only address memory are folded into the transfer."""
        values = self.trace.values
        data: set[Value] = set()
        for value in values:
            if (
                value.op in ("load", "dot")
                and value.shape != ()
                or any(arg in data and arg.shape != () for arg in value.args)
            ):
                data.add(value)
        stored, pending = set(), [value for value in values if value in data and value.op not in _NO_DATA]
        pending += [
            value.detail.need(1, "value") for value in values if value.op == "store" and value.detail.get(1, "value")
        ]
        while pending:
            value = pending.pop()
            if value not in stored and value.shape != () and value.op not in _NO_DATA:
                stored.add(value)
                pending += value.args if value.op not in ("load", "store", "atomic") else ()
        return stored


def _is_view(value: Value) -> bool:
    return value.op in _VIEWS or (value.op == "call" and value.detail is not None)


def _loop_end(value: Value, user: Value) -> int:
    """A value from outside a loop stays alive until the loop that reads it ends."""
    end, loop = 0, user.block.loop
    while loop and not loop.holds(value):
        end, loop = loop.end, loop.parent
    return end
