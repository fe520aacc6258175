"""Tiles with lifetimes, and the most that they take at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from ascend_reduce_lint.ir.symbolic import evaluate, form_of, leaves
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Global, Param, Shape


class Buffer(NamedTuple):
    start: int
    end: int
    shape: Shape
    bytes_each: float
    row_bytes: int = 0  # each row is padded to a multiple of this


class Buffers:
    def __init__(self, trace: Trace, buffers: Iterable[Buffer]) -> None:
        self.trace = trace
        self.buffers = list(buffers)
        self._dims = {form_of(dim): dim for buffer in self.buffers for dim in buffer.shape}
        # The parameters and globals that the sizes depend on.
        self.names: dict[str, Param | Global] = {leaf.name: leaf for dim in self._dims.values() for leaf in leaves(dim)}
        self._peaks: dict[tuple[object, ...], float] = {}

    def peak(self, sizes: Mapping[str, float]) -> float | None:
        """Bytes at these sizes, or None where a size cannot be worked out."""
        lengths = {form: evaluate(dim, sizes) for form, dim in self._dims.items()}
        key = tuple(lengths.values())
        if None in key:
            return None
        if key not in self._peaks:
            changes: dict[int, float] = {}
            for start, end, shape, bytes_each, row_bytes in self.buffers:
                size = lengths[form_of(shape[-1])] * bytes_each
                if row_bytes and lengths[form_of(shape[-1])] > 1:
                    size = -(-size // row_bytes) * row_bytes
                for dim in shape[:-1]:
                    size *= lengths[form_of(dim)]
                changes[start] = changes.get(start, 0) + size
                changes[end + 1] = changes.get(end + 1, 0) - size
            self._peaks[key] = max(accumulate(changes[time] for time in sorted(changes)), default=0)
        return self._peaks[key]

    def fits(self, sizes: Mapping[str, float], room: float) -> bool:
        peak = self.peak(sizes)
        return peak is not None and peak <= room
