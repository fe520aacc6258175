"""How far a result is from the one expected."""

from __future__ import annotations

import math
from typing import Any

# A reordered sum rounds differently. Narrow floats allow for a flip of their last bits.
_TOLERANCES = {"float64": 1e-11, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}
_FLOAT8_TOLERANCE = 0.25


def tolerance_of(dtype: Any) -> float:
    return _TOLERANCES.get(str(dtype).removeprefix("torch."), _FLOAT8_TOLERANCE) if dtype.is_floating_point else 0.0


def error_of(actual: Any, expected: Any) -> float:
    """The largest difference, relative to the expected element plus the typical one.

    Infinite where an integer differs, or where NaNs or infinities do not stand in the same places.
    """
    import torch

    if not actual.is_floating_point():
        return 0.0 if torch.equal(actual.cpu().long(), expected.cpu().long()) else math.inf
    # What is too small for the result's dtype counts as zero.
    actual, expected = actual.cpu().double(), expected.cpu().to(actual.dtype).double()
    differs = (actual != expected) & ~(actual.isnan() & expected.isnan())
    if not differs.any():
        return 0.0
    if not (actual[differs].isfinite().all() and expected[differs].isfinite().all()):
        return math.inf
    sizes = expected.abs()
    nonzero = sizes[sizes.isfinite() & (sizes > 0)]
    # The median, so that a sentinel such as 1e30 cannot hide the errors beside it.
    typical = nonzero.median() if len(nonzero) else 1.0
    return float(((actual - expected).abs()[differs] / (sizes[differs] + typical)).max())
