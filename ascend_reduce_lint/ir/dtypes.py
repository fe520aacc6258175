"""Triton's dtypes and its promotion rules."""

from __future__ import annotations

from ascend_reduce_lint.ir.values import Value

# A name such as "float32"; a kind alone, "float" or "int"; a value that stands for one unknown dtype; or None.
DType = str | Value | None

BITS = {
    **{f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"int1": 1, "float16": 16, "bfloat16": 16, "float32": 32, "float64": 64},
    **dict.fromkeys(("float8e4nv", "float8e5", "float8e4b8", "float8e4b15", "float8e5b16"), 8),
}


def bits(dtype: DType) -> int | None:
    return BITS.get(dtype) if isinstance(dtype, str) else None


def is_float(dtype: DType) -> bool:
    return isinstance(dtype, str) and "float" in dtype


def is_int(dtype: DType) -> bool:
    return isinstance(dtype, str) and "int" in dtype


def is_definite(dtype: DType) -> bool:
    """Whether it is one dtype, known or not, so that it equals itself."""
    return isinstance(dtype, Value) or dtype in BITS


def identical(left: DType, right: DType) -> bool:
    return left == right and is_definite(left)


def promote(left: DType, right: DType) -> DType:
    if left == right:
        return left
    left_bits, right_bits = bits(left), bits(right)
    if is_float(left) or is_float(right):
        if "float64" in (left, right):
            return "float64"
        if not left_bits or not right_bits:
            return "float"
        if "float32" in (left, right):
            return "float32"
        return "float16" if "float16" in (left, right) else "float"
    if left_bits and right_bits:
        if left_bits == right_bits:
            return f"uint{left_bits}"
        return left if left_bits > right_bits else right
    return "int" if is_int(left) and is_int(right) else None


def of_arithmetic(left: Value, right: Value) -> DType:
    """A Python number takes the tensor's dtype, unless it is a float and the tensor is not."""
    if left.static != right.static:
        scalar, tensor = (left, right) if left.static else (right, left)
        if is_float(tensor.dtype) or (is_int(scalar.dtype) and tensor.dtype != "int1"):
            return tensor.dtype
    return promote(left.dtype, right.dtype)


def merge(left: DType, right: DType) -> DType:
    if left == right:
        return left
    if is_float(left) and is_float(right):
        return "float"
    return "int" if is_int(left) and is_int(right) else None


def widened(dtype: DType) -> DType:
    """The dtype of at least 32 bits that holds every value of this one."""
    if (bits(dtype) or 32) >= 32:
        return dtype
    return "float32" if is_float(dtype) else "int32"
