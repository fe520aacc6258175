"""The one dtype that each value of a kernel has, once those of its tensors are chosen."""

from __future__ import annotations

from collections.abc import Sequence

from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.dtypes import FLOAT32, INT8, INT32, Elements, Scalar
from ascend_reduce_lint.ir.values import Alias, Param, Transfer, Value, origin
from ascend_reduce_lint.ub.cases import Tensors
from ascend_reduce_lint.ub.variants import MERGES, Variant

_GIVEN_A_TYPE = frozenset({ops.CAST, ops.CONVERT, ops.FULL, ops.ZEROS})


class Widths:
    def __init__(self, variant: Variant, tensors: Tensors, dtype: Scalar) -> None:
        self._variant, self._tensors, self._dtype = variant, tensors, dtype
        self._found: dict[Value, Scalar] = {}
        for value in variant.data:
            self._found[value] = value.dtype.known or self._infer(value)

    def __getitem__(self, value: Value) -> Scalar:
        return self._found.get(value) or value.dtype.known or (FLOAT32 if value.dtype.is_float else INT32)

    def common(self, values: Sequence[Value]) -> Scalar:
        """Numbers and arguments count only if they are of a higher kind."""
        found = None
        for value in sorted(values, key=_is_weak):
            found = dtypes.promoted(found, self[value], _is_weak(value)) or FLOAT32 if found else self[value]
        return found or INT32

    def _infer(self, value: Value) -> Scalar:
        options, token, op = value.dtype.options, value.dtype.token, value.op
        if type(value) is Transfer and op is ops.STORE and value.data and not self[value.data].floating:
            return self[value.data] if self[value.data].bits > 1 else INT8
        if type(value) is Transfer or type(token) is Elements:
            return self._tensors.dtype(token, self._dtype)
        if op in _GIVEN_A_TYPE:
            found = self._named_by(value.args[0 if op is ops.ZEROS else 1])
        elif type(value) is Alias:
            found = self[value.target]
        elif op in MERGES:
            found = self.common(self._variant.arms(value))
        else:
            found = self.common(value.args[1:] if op is ops.WHERE else value.args if op.lanewise else value.args[:1])
        return _among(options, found)

    def _named_by(self, name: Value, depth: int = 4) -> Scalar:
        """Of a choice between dtypes, the widest."""
        name = origin(name)
        if name.op in MERGES and depth:
            arms = (self._named_by(arm, depth - 1) for arm in self._variant.arms(name))
            return max(arms, key=lambda dtype: dtype.bits, default=FLOAT32)
        if name.op is not ops.DTYPE or not name.args:
            return name.dtype.known or FLOAT32 if name.op is ops.DTYPE else FLOAT32
        owner = origin(name.args[0])
        if type(name.dtype.token) is Elements or owner.op is ops.DTYPE:
            return self._tensors.dtype(name.dtype.token, self._dtype)
        return self._found.get(owner) or owner.dtype.known or FLOAT32


def _is_weak(value: Value) -> bool:
    return value.static or type(value) is Param


def _among(options: dtypes.Options, dtype: Scalar) -> Scalar:
    if dtype in options:
        return dtype
    return FLOAT32 if FLOAT32 in options and (dtype.floating or INT32 not in options) else INT32
