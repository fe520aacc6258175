"""Every constant of the model. docs/model.md gives the source of each."""

from __future__ import annotations

from itertools import pairwise

FAMILIES = ("Ascend910B", "Ascend910_93")  # they share one vector core

# Stated or measured by the vendor.
REPEAT_BYTES = 256  # what a vector instruction handles in one step
BLOCK_BYTES = 32  # the unit of the UB
LINE_BYTES = 512  # the unit of L2
SHORTEST_INSTRUCTION = 3  # cycles
L2_BYTES = 96 * 2**20  # of the 910B4, which the published times suggest
L2_BYTES_PER_MICROSECOND = 3.2e6
# One core's rate in GiB/s, by the KiB in a transfer. It is level past the last.
LOAD_RATES = ((1, 7.3), (4, 23.6), (8, 42.7), (16, 68.0), (24, 77.1), (64, 78.0))
STORE_RATES = ((1, 11.4), (4, 37.9), (8, 57.8), (16, 86.8), (24, 106.9), (64, 110.0))
_CLOCK_OF_THE_RATES = 1850e6

# Assumed.
UB_LATENCY = 8  # cycles from a write or a read of the UB to its use
SCALAR_LINE_BYTES = 64  # the unit of the scalar unit's cache

# Fitted to published times.
CYCLES_PER_MICROSECOND = 1650
LAUNCH_MICROSECONDS = 1.1
DISPATCH_MICROSECONDS = 0.045  # between the starts of two blocks
HBM_BYTES_PER_MICROSECOND = 0.64e6


def transfer_cycles(size: float, rates: tuple[tuple[int, float], ...]) -> float:
    points = [(kib * 1024, kib / rate / 2**20 * _CLOCK_OF_THE_RATES) for kib, rate in rates]
    size = max(size, points[0][0])  # a smaller one takes no less
    for (low, start), (high, end) in pairwise(points):
        if size <= high:
            return start + (end - start) * (size - low) / (high - low)
    return size * points[-1][1] / points[-1][0]
