"""The shape and dtype that each function of `triton.language` gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce as fold

from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.dtypes import DType
from ascend_reduce_lint.ir.operators import BY_COMBINE, BY_FUNCTION, MAX, MIN, REDUCTIONS, SUM, Operator
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.values import ZERO, Reduction, Value, literal, origin

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!=", "is", "is not"})
FLOAT_MATH = frozenset(
    """exp exp2 exp10 expm1 log log2 log10 log1p sqrt sqrt_rn rsqrt cbrt sin cos tan asin acos atan atan2 sinh cosh
    tanh asinh acosh atanh erf erfc erfinv sigmoid floor ceil trunc rint round nearbyint pow fmod fdiv div_rn div_rz
    copysign hypot lgamma reciprocal relu fast_expf fast_logf fast_log2f fast_tanhf fast_dividef""".split()  # noqa: SIM905
)
_PREDICATES = frozenset({"isnan", "isinf", "isfinited", "finitef", "signbit"})
_SHAPE_KEEPING = frozenset({"abs", "flip", "sort", "multiple_of", "max_contiguous", "max_constancy", "advance"})
_SCANS = frozenset({"cumsum", "cumprod", "softmax", "associative_scan"})
_ALIASES = {"add": "+", "sub": "-", "mul": "*", "to": "cast", "view": "reshape", "trans": "permute"}


class Call:
    """The arguments of a call, with a method's receiver first."""

    __slots__ = ("keywords", "name", "positional")

    def __init__(self, name: str, positional: list[Value], keywords: dict[str, Value]) -> None:
        self.name = name
        self.positional = positional
        self.keywords = keywords

    def get(self, index: int, keyword: str) -> Value | None:
        """An argument, unless it is absent or None."""
        value = self.positional[index] if index < len(self.positional) else self.keywords.get(keyword)
        return None if value is None or (origin(value).op == "literal" and origin(value).detail is None) else value

    def need(self, index: int, keyword: str) -> Value:
        if (value := self.get(index, keyword)) is None:
            raise _NotUnderstood
        return value

    def flag(self, index: int, keyword: str, default: bool = False) -> bool:
        if (value := self.get(index, keyword)) is None:
            return default
        if (known := number(value)) is None:
            raise _NotUnderstood
        return bool(known)

    def dims(self, keyword: str) -> list[Value]:
        """A tuple that may also be spread over the arguments, as in `x.reshape(A, B)`."""
        return list(shapes.elements(self.get(1, keyword)) or self.positional[1:])

    def all(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()] if self.keywords else self.positional

    def with_rest(self, *first: Value) -> list[Value]:
        """These arguments, then all others: the graph must see every read."""
        return [*first, *(value for value in self.all() if value not in first)]


class _NotUnderstood(Exception):
    pass


def apply(call: Call) -> Value:
    name = call.name = _ALIASES.get(call.name, call.name)
    try:
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](call)
        if name in FLOAT_MATH or name in _PREDICATES:
            dtype = "int" if name in _PREDICATES else call.need(0, "x").dtype
            kind = dtype if dtypes.is_float(dtype) or name in _PREDICATES else "float"
            return Value(name, call.all(), shapes.broadcast(call.all()), kind)
        if name in _SHAPE_KEEPING or name in _SCANS:
            operand = call.need(0, "x" if "x" in call.keywords else "input")
            dtype = operand.dtype if name in _SHAPE_KEEPING else _kind(operand.dtype)
            return Value(name, call.with_rest(operand), operand.shape, dtype)
        if name.startswith("atomic_"):
            return Value("atomic", call.all(), call.need(0, "pointer").shape)
    except _NotUnderstood:
        pass
    return Value("call", call.all())


def _kind(dtype: DType) -> DType:
    return "float" if dtypes.is_float(dtype) else "int" if dtypes.is_int(dtype) else None


def binary(op: str, left: Value, right: Value) -> Value:
    static = left.static and right.static
    dtype: DType
    if op in COMPARISONS:
        # `ptr is None` is decided at compile time.
        dtype, static = "int1", static or op in ("is", "is not")
    elif op == "/":
        wide = dtypes.of_arithmetic(left, right)
        dtype = wide if wide == "float64" else "float32" if dtypes.bits(wide) else "float"
    else:
        dtype = dtypes.of_arithmetic(left, right)
    if static or (left.shape == () and right.shape == ()):
        return Value(op, (left, right), (), dtype, None, static)
    return Value(op, (left, right), shapes.broadcast((left, right)), dtype)


def dtype_named_by(value: Value | None) -> DType:
    if value is None:
        return None
    value = origin(value)
    return value.dtype if value.op == "dtype" else value


def element_type(pointer: Value) -> DType:
    """What a load gives. The base parameter stands for its element type."""
    value = pointer
    for _ in range(200):
        value = origin(value)
        if value.op == "param":
            return value
        if value.op == "+":
            # `offsets + pointer` is rare, and left unknown.
            if dtypes.is_int(value.args[0].dtype) or origin(value.args[0]).op == "*":
                return None
        elif value.op not in ("-", "carried", "result", "expand", "make_block_ptr", "advance"):
            return None
        value = value.args[0]
    return None


def _load(call: Call) -> Value:
    pointer = call.need(0, "pointer")
    mask, other = call.get(1, "mask"), call.get(2, "other")
    shape = shapes.broadcast(value for value in (pointer, mask, other) if value is not None)
    if shape is None and pointer.shape == ():
        shape = ()
    return Value("load", call.with_rest(pointer), shape, element_type(pointer), call)


def _store(call: Call) -> Value:
    return Value("store", call.with_rest(call.need(0, "pointer")), (), None, call)


def _arange(call: Call) -> Value:
    start, end = call.need(0, "start"), call.need(1, "end")
    length = end if number(start) == 0 else binary("-", end, start)
    if end.op == "+" and same(end.args[0], start):
        length = end.args[1]
    return Value("arange", (start, end), shapes.from_dims([length]), "int32")


def _full(call: Call) -> Value:
    zeros = call.name == "zeros"
    fill, dtype = ZERO if zeros else call.need(1, "value"), call.need(1 if zeros else 2, "dtype")
    shape = shapes.from_dims(shapes.elements(call.need(0, "shape")))
    return Value("full", call.with_rest(fill, dtype), shape, dtype_named_by(dtype))


def _zeros_like(call: Call) -> Value:
    model = call.need(0, "input")
    return Value("zeros_like", (model,), model.shape, model.dtype)


def _cast(call: Call) -> Value:
    operand, dtype = call.need(0, "input"), call.need(1, "dtype")
    op = "cast" if len(call.all()) == 2 else "convert"  # a bit cast, or a chosen rounding
    return Value(op, call.with_rest(operand, dtype), operand.shape, dtype_named_by(dtype))


def _where(call: Call) -> Value:
    args = call.need(0, "condition"), call.need(1, "x"), call.need(2, "y")
    return Value("where", args, shapes.broadcast(args), dtypes.of_arithmetic(args[1], args[2]))


def _propagates_nan(option: Value | None) -> bool:
    return option is not None and not str(origin(option).detail).endswith("PropagateNan.NONE")


def _extremum(call: Call) -> Value:
    left, right = call.need(0, "x"), call.need(1, "y")
    if len(call.positional) > 2 and origin(call.positional[2]).op != "symbol":  # Python's max(a, b, c)
        return Value("call", call.all(), shapes.broadcast(call.all()))
    dtype = dtypes.promote(*("float32" if side.dtype == "bfloat16" else side.dtype for side in (left, right)))
    nan = _propagates_nan(call.get(2, "propagate_nan"))
    return Value(call.name, (left, right), shapes.broadcast((left, right)), dtype, nan, left.static and right.static)


def _elementwise(call: Call) -> Value:
    args = call.all()
    dtype = fold(dtypes.promote, (arg.dtype for arg in args)) if args else None
    return Value(call.name, args, shapes.broadcast(args), dtype, None, all(arg.static for arg in args))


def _fma(call: Call) -> Value:
    return _elementwise(Call("fma", [call.need(0, "x"), call.need(1, "y"), call.need(2, "z")], {}))


def _random(call: Call) -> Value:
    return Value("random", call.all(), call.need(1, "offset").shape, "int" if call.name == "randint" else "float32")


def _dot(call: Call) -> Value:
    left, right = call.need(0, "input"), call.need(1, "other")
    a, b = shapes.exact(left.shape), shapes.exact(right.shape)
    start = call.get(2, "acc")
    shape = (*a[:-1], b[-1]) if a and b else start.shape if start else None
    floats = dtypes.is_float(left.dtype) or dtypes.is_float(right.dtype)
    dtype = dtype_named_by(call.keywords.get("out_dtype")) or ("float" if floats else None)
    return Value("dot", call.with_rest(left, right), shape, dtype)


def _reshaped(call: Call) -> Value:
    operand = call.need(0, "input")
    dims = call.dims("shape")
    spread = shapes.elements(call.get(1, "shape")) is None
    # One argument that is no tuple of ours may be somebody else's tuple, and not a length.
    shape = None if not dims or (spread and len(dims) == 1 and number(dims[0]) is None) else shapes.from_dims(dims)
    return Value(call.name, call.with_rest(operand), shape, operand.dtype)


def _ravel(call: Call) -> Value:
    operand = call.need(0, "x")
    shape = shapes.exact(operand.shape)
    flat = (fold(lambda a, b: binary("*", a, b), shape),) if shape else None
    return Value("reshape", call.with_rest(operand), flat, operand.dtype)


def _permute(call: Call) -> Value:
    operand = call.need(0, "input")
    return Value("permute", call.with_rest(operand), shapes.permute(operand.shape, call.dims("dims")), operand.dtype)


def expanded(operand: Value, new_axes: tuple[int, ...]) -> Value:
    return Value("expand", (operand,), shapes.expand(operand.shape, new_axes), operand.dtype, new_axes)


def _expand_dims(call: Call) -> Value:
    operand, axis = call.need(0, "input"), call.need(1, "axis")
    wanted = shapes.elements(axis) or [axis]
    if (shape := shapes.exact(operand.shape)) is None:
        raise _NotUnderstood
    axes = [shapes.axis_of(each, len(shape) + len(wanted)) for each in wanted]
    if None in axes:
        raise _NotUnderstood
    return expanded(operand, tuple(sorted(axis or 0 for axis in axes)))


def _block_pointer(call: Call) -> Value:
    # Given the shape of its block, a block pointer loads as a block of pointers does.
    shape = shapes.from_dims(shapes.elements(call.need(4, "block_shape")))
    return Value("make_block_ptr", call.with_rest(call.need(0, "base")), shape)


def _join(call: Call) -> Value:
    left, right = call.need(0, "a"), call.need(1, "b")
    shape = shapes.exact(shapes.broadcast((left, right)))
    if shape is not None and call.name == "interleave" and shape:
        shape = (*shape[:-1], binary("*", shape[-1], literal(2)))
    elif shape is not None:
        shape = (*shape, literal(2))
    return Value(call.name, call.all(), shape, left.dtype)


def _split(call: Call) -> Value:
    operand = call.need(0, "a")
    shape = shapes.exact(operand.shape)
    return Value("split", (operand,), shape[:-1] if shape else None, operand.dtype)


def _gather(call: Call) -> Value:
    return Value("gather", call.all(), call.need(1, "index").shape, call.need(0, "src").dtype)


def _slice(call: Call) -> Value:
    operand = call.need(0, "ful")
    return Value(
        "slice", call.with_rest(operand), shapes.from_dims(shapes.elements(call.need(2, "sizes"))), operand.dtype
    )


def _assembly(call: Call) -> Value:
    operands, dtype = shapes.elements(call.need(2, "args")), call.need(3, "dtype")
    if not operands or origin(dtype).op != "dtype":
        raise _NotUnderstood
    return Value("assembly", call.all(), shapes.broadcast(operands), dtype_named_by(dtype))


def _reduction(call: Call) -> Value:
    name, operand, axis = call.name, call.need(0, "input"), call.get(1, "axis")
    operator: Operator | None = BY_FUNCTION.get(name)
    dtype = operand.dtype
    if name in ("max", "min"):
        indexed, nan = call.flag(2, "return_indices"), _propagates_nan(call.get(5, "propagate_nan"))
        ties_left = call.flag(3, "return_indices_tie_break_left", default=True)
        reduction = Reduction(operator, axis, call.flag(4, "keep_dims"), indexed, None, nan, ties_left)
        dtype = dtypes.widened(dtype) if dtypes.bits(dtype) and not indexed else _kind(dtype)
    elif name in ("argmax", "argmin"):
        ties_left = call.flag(2, "tie_break_left", default=True)
        reduction, dtype = Reduction(operator, axis, call.flag(3, "keep_dims"), True, ties_left=ties_left), "int32"
    elif name == "reduce":
        if origin(operand).op == "tuple":
            raise _NotUnderstood
        combined = call.need(2, "combine_fn").detail
        reduction = Reduction(combined if isinstance(combined, Operator) else None, axis, call.flag(3, "keep_dims"))
    else:
        wanted = call.get(3, "dtype")
        reduction = Reduction(operator, axis, call.flag(2, "keep_dims"), dtype=wanted)
        if wanted:
            dtype = dtype_named_by(wanted)
        elif operator is SUM and dtypes.is_int(dtype) and (dtypes.bits(dtype) or 32) < 32:
            dtype = "uint32" if dtype == "int1" or "uint" in str(dtype) else "int32"
    shape = shapes.reduce(operand.shape, axis, reduction.keep_dims)
    return Value("reduce", call.with_rest(operand), shape, dtype, reduction)


def combiner_operator(result: Value, left: Value, right: Value) -> Operator | None:
    """The operator that a `tl.reduce` combiner applies, given what it returns for two arguments."""
    result = origin(result)
    operator = BY_COMBINE.get(result.op)
    if operator is None or {origin(arg) for arg in result.args} != {left, right}:
        return None
    return None if operator in (MAX, MIN) and result.detail else operator


def _constexpr(call: Call) -> Value:
    value = call.need(0, "value")
    return Value("call", (value,), value.shape, value.dtype, value, value.static)


_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys(("+", "-", "*"), lambda call: binary(call.name, call.need(0, "x"), call.need(1, "y"))),
    **dict.fromkeys(("program_id", "num_programs"), lambda call: Value(call.name, call.all(), (), "int32")),
    **dict.fromkeys(("cdiv", "next_power_of_2", "clamp", "umulhi"), _elementwise),
    **dict.fromkeys(("rand", "randn", "randint"), _random),
    **dict.fromkeys(("maximum", "minimum"), _extremum),
    **dict.fromkeys(("reshape", "broadcast_to"), _reshaped),
    **dict.fromkeys(("zeros", "full"), _full),
    **dict.fromkeys(("join", "interleave"), _join),
    **{"load": _load, "store": _store, "arange": _arange, "zeros_like": _zeros_like, "cast": _cast, "where": _where},
    **{"fma": _fma, "dot": _dot, "ravel": _ravel, "permute": _permute, "expand_dims": _expand_dims},
    **{"make_block_ptr": _block_pointer, "split": _split, "gather": _gather, "constexpr": _constexpr},
    **{"extract_slice": _slice, "inline_asm_elementwise": _assembly},
}


def fill_of(value: Value) -> float | None:
    """The one number that every element of `value` is, or None."""
    value = origin(value)
    if value.op == "zeros_like":
        return 0
    if value.op in ("full", "cast", "expand", "broadcast_to"):
        fill = fill_of(value.args[0])
        return int(fill) if fill is not None and dtypes.is_int(value.dtype) and math.isfinite(fill) else fill
    if value.op in ("+", "-") and value.shape != ():  # tl.zeros(...) - float("inf")
        left, right = fill_of(value.args[0]), number(value.args[1])
        return None if left is None or right is None else left + (right if value.op == "+" else -right)
    return number(value)  # type: ignore[no-any-return]
