"""What a check reports."""

from __future__ import annotations

import math
from typing import NamedTuple

from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.values import Value


class Problem(NamedTuple):
    code: str
    at: Value
    message: str
    help: str


def identity_code(operator: Operator) -> str:
    return f'float("{operator.identity}")' if math.isinf(operator.identity) else str(operator.identity)
