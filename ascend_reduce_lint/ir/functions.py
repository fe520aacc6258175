"""The shape and dtype that each row of `ops.py` gives."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce as fold

from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.dtypes import DType
from ascend_reduce_lint.ir.operators import BY_FUNCTION
from ascend_reduce_lint.ir.ops import Op, Typing
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.values import (
    Expand,
    Extremum,
    Literal,
    Nan,
    Reduce,
    Symbol,
    Transfer,
    Value,
    is_absent,
    origin,
)

_INT32 = dtypes.only(dtypes.INT32)
_DOT = DType(frozenset({dtypes.FLOAT16, dtypes.FLOAT32, dtypes.FLOAT64, dtypes.INT32}))


class _NotUnderstood(Exception):
    pass


class Call:
    """The arguments of a call, with a method's receiver first."""

    __slots__ = ("all", "named", "op", "positional")

    def __init__(self, op: Op, positional: list[Value], keywords: dict[str, Value]) -> None:
        self.op = op
        self.positional = positional
        self.named = dict(zip(op.parameters, positional, strict=False)) | keywords
        self.all = [*positional, *keywords.values()]

    def get(self, name: str) -> Value | None:
        """An argument, unless it is absent or None."""
        value = self.named.get(name)
        return None if value is None or (value.static and is_absent(value)) else value

    def need(self, name: str) -> Value:
        if (value := self.get(name)) is None:
            raise _NotUnderstood
        return value

    def flag(self, name: str, default: bool = False) -> bool | None:
        """None where a constexpr decides."""
        known = default if (value := self.get(name)) is None else number(value)
        return None if known is None else bool(known)

    def dims(self, name: str) -> list[Value]:
        """A tuple that may also be spread over the arguments, as in `x.reshape(A, B)`."""
        items = shapes.elements(self.get(name))
        return list(self.positional[1:] if items is None else items)

    @property
    def args(self) -> list[Value]:
        """Its first parameter's, then all others: the graph must see every read."""
        return self.starting_with(self.op.parameters[0])

    def starting_with(self, *names: str) -> list[Value]:
        first, rest = [self.need(name) for name in names], list(self.all)
        for value in first:
            rest.remove(value)
        return first + rest


def apply(call: Call) -> Value:
    try:
        return (_OWN[call.op] if call.op.typing is Typing.OWN else _BY_TYPING[call.op.typing])(call)
    except _NotUnderstood:
        return Value(ops.UNKNOWN, call.all)


def _promoted(left: Value, right: Value, offsets: bool = False) -> DType:
    if left.static and not right.static:
        left, right = right, left
    return dtypes.promote(left.dtype, right.dtype, right.static and not left.static, offsets)


def binary(op: Op, left: Value, right: Value) -> Value:
    static = left.static and right.static
    if op.typing is Typing.COMPARISON and (not static or op in ops.COMPARISONS):
        # `ptr is None` is decided at compile time.
        dtype, static = dtypes.BOOL, static or op is ops.IS or op is ops.IS_NOT
    elif static:
        floating = op is ops.DIV or left.dtype.is_float or right.dtype.is_float
        dtype = dtypes.PYTHON_FLOAT if floating else dtypes.PYTHON_NUMBER
    else:
        dtype = _promoted(left, right, op is ops.ADD or op is ops.SUB)
        if op is ops.DIV or (op is ops.MOD and not dtype.is_int):
            dtype = dtype.mapped(dtypes.divided if op is ops.DIV else _remainder)
    if static or (left.shape == () and right.shape == ()):
        return Value(op, (left, right), (), dtype, static)
    return Value(op, (left, right), shapes.broadcast((left, right)), dtype)


def _remainder(scalar: dtypes.Scalar) -> dtypes.Scalar:
    return dtypes.divided(scalar) if scalar.floating else scalar


def _arithmetic(call: Call) -> Value:
    left, right = map(call.need, call.op.parameters)
    value = binary(call.op, left, right)
    value.static = False  # a function of the language gives a tensor, even for two constexprs
    return value


def _math(call: Call) -> Value:
    if not call.all:
        raise _NotUnderstood
    dtype = dtypes.NUMBER
    if call.op.typing is Typing.FLOAT:
        # Some keep a narrow float, and some widen it.
        dtype = fold(dtypes.promote, (arg.dtype for arg in call.all))
        dtype = DType(dtype.options & dtypes.FLOATS | dtype.mapped(dtypes.divided).options)
    return Value(call.op, call.all, shapes.broadcast(call.all), dtype)


def _like_first(call: Call) -> Value:
    first = (args := call.args)[0]
    if call.op.typing is Typing.SCAN and not first.dtype.bits:
        return Value(call.op, args, first.shape, DType(dtypes.FLOATS) if first.dtype.is_float else dtypes.NUMBER)
    widens = call.op.typing is Typing.SCAN
    dtype = dtypes.merge(first.dtype, first.dtype.mapped(dtypes.widened)) if widens else first.dtype
    return Value(call.op, args, first.shape, dtype)


def dtype_named_by(value: Value) -> DType:
    value = origin(value)
    if value.op is ops.DTYPE:
        return value.dtype
    if value.op in (ops.CHOICE, ops.PHI):
        arms = [dtype_named_by(arm) for arm in value.args[1:] if not is_absent(arm)]
        return fold(dtypes.merge, arms)._replace(token=value) if arms else dtypes.ANY
    return DType(dtypes.ANY.options if value.op is ops.UNKNOWN else dtypes.NUMBERS, value)


def _transfer(call: Call) -> Value:
    args, mask = call.args, call.get("mask")
    data = call.get("other" if call.op is ops.LOAD else call.op.parameters[1])
    shape = args[0].shape
    if call.op is ops.LOAD and shape != ():
        shape = shapes.broadcast((args[0], mask)) if mask else shape
    value = Transfer(call.op, args, () if call.op is ops.STORE else shape, dtypes.elements_of(args[0].dtype))
    value.mask, value.data, value.options = mask, data, call.named
    return value


def _arange(call: Call) -> Value:
    start, end = call.need("start"), call.need("end")
    length = end if number(start) == 0 else binary(ops.SUB, end, start)
    if end.op is ops.ADD and same(end.args[0], start):
        length = end.args[1]
    return Value(ops.ARANGE, (start, end), (length,), _INT32)


def _full(call: Call) -> Value:
    args = call.starting_with("value", "dtype") if call.op is ops.FULL else call.starting_with("dtype")
    shape = shapes.from_dims(shapes.elements(call.need("shape")))
    return Value(call.op, args, shape, dtype_named_by(call.need("dtype")))


def _cast(call: Call) -> Value:
    args = call.starting_with("input", "dtype")
    return Value(ops.CAST if len(args) == 2 else ops.CONVERT, args, args[0].shape, dtype_named_by(args[1]))


def _where(call: Call) -> Value:
    args = call.starting_with("condition", "x", "y")
    dtype = _promoted(args[1], args[2])
    if all(dtypes.POINTER in side.dtype.options for side in args[1:]):
        dtype = dtypes.merge(dtype, dtypes.merge(args[1].dtype, args[2].dtype))
    return Value(ops.WHERE, args, shapes.broadcast(args), dtype)


def _nan_mode(option: Value | None) -> Nan:
    if option is None:
        return Nan.SKIPS
    if type(named := origin(option)) is Literal and named.constant is True:  # as triton-ascend 3.2.0 takes it
        return Nan.PROPAGATES
    target = named.targets[0] if type(named) is Symbol and len(named.targets) == 1 else ""
    member = target.rpartition(".PropagateNan.")[2] if isinstance(target, str) else ""
    return {"NONE": Nan.SKIPS, "ALL": Nan.PROPAGATES}.get(member, Nan.UNKNOWN)


def extremum(op: Op, left: Value, right: Value, nan: Value | None = None) -> Value:
    dtype = dtypes.promote(*(side.dtype.mapped(dtypes.without_bfloat) for side in (left, right)))  # type: ignore[arg-type]
    value = Extremum(op, (left, right), shapes.broadcast((left, right)), dtype)
    value.nan = _nan_mode(nan)
    return value


def _dot(call: Call) -> Value:
    args = call.starting_with("input", "other")
    a, b, start = shapes.exact(args[0].shape), shapes.exact(args[1].shape), call.get("acc")
    shape = (*a[:-1], b[-1]) if a and b else start.shape if start else None
    inputs = dtypes.promote(args[0].dtype, args[1].dtype)
    options = _DOT.options - ({dtypes.INT32} if inputs.is_float else set()) - ({dtypes.FLOAT64} - inputs.options)
    options -= set() if call.get("out_dtype") else {dtypes.FLOAT16}
    return Value(ops.DOT, args, shape, DType(options, None, inputs.floats_with))


def _reshaped(call: Call) -> Value:
    args, dims = call.args, call.dims("shape")
    spread = shapes.elements(call.get("shape")) is None
    # One argument that is no tuple of ours may be somebody else's tuple, and not a length.
    unknown = spread and (not dims or (len(dims) == 1 and number(dims[0]) is None))
    op = call.op if call.flag("can_reorder") is False else ops.VIEW
    return Value(op, args, None if unknown else tuple(dims), args[0].dtype)


def _ravel(call: Call) -> Value:
    shape = shapes.exact((args := call.args)[0].shape)
    flat = (fold(lambda a, b: binary(ops.MUL, a, b), shape),) if shape else None
    return Value(ops.RAVEL if len(args) == 1 else ops.VIEW, args, flat, args[0].dtype)


def _permute(call: Call) -> Value:
    args = call.args
    return Value(ops.PERMUTE, args, shapes.permute(args[0].shape, call.dims("dims")), args[0].dtype)


def expanded(operand: Value, new_axes: tuple[int, ...]) -> Value:
    value = Expand(ops.EXPAND, (operand,), shapes.expand(operand.shape, new_axes), operand.dtype)
    value.new_axes = new_axes
    return value


def _expand_dims(call: Call) -> Value:
    operand, axis = call.need("input"), call.need("axis")
    wanted, shape = shapes.elements(axis) or [axis], shapes.exact(operand.shape)
    axes = [None if shape is None else shapes.axis_of(each, len(shape) + len(wanted)) for each in wanted]
    if None in axes:
        raise _NotUnderstood
    return expanded(operand, tuple(sorted(axis or 0 for axis in axes)))


def _block_pointer(call: Call) -> Value:
    # Given the shape of its block, a block pointer loads as a block of pointers does.
    args = call.starting_with("base", "shape", "strides", "offsets", "block_shape")
    return Value(ops.BLOCK_POINTER, args, shapes.from_dims(shapes.elements(args[4])), args[0].dtype)


def _join(call: Call) -> Value:
    args = call.starting_with("a", "b")
    shape = shapes.exact(shapes.broadcast(args))
    if shape and call.op is ops.INTERLEAVE:
        shape = (*shape[:-1], binary(ops.MUL, shape[-1], Literal(2)))
    elif shape is not None:
        shape = (*shape, Literal(2))
    return Value(call.op, args, shape, args[0].dtype)


def _part(shape_of: Callable[[Call], tuple[Value, ...] | None]) -> Callable[[Call], Value]:
    """A function that takes some elements of its first argument."""
    return lambda call: Value(call.op, call.args, shape_of(call), call.args[0].dtype)


def _assembly(call: Call) -> Value:
    operands, dtype = shapes.elements(call.need("args")), call.need("dtype")
    if not operands or origin(dtype).op is not ops.DTYPE:
        raise _NotUnderstood
    return Value(ops.ASSEMBLY, call.all, shapes.broadcast(operands), dtype_named_by(dtype))


def _reduction(call: Call) -> Value:
    op, args = call.op, call.args
    indexed = op in (ops.ARGMAX, ops.ARGMIN) or call.flag("return_indices")
    if indexed is None or origin(args[0]).op is ops.TUPLE:
        raise _NotUnderstood
    value = Reduce(op, args, None, args[0].dtype._replace(bases=()))
    value.operator, value.axis, value.keep_dims = BY_FUNCTION.get(op), call.get("axis"), call.flag("keep_dims")
    value.indexed, value.sums_in, value.nan = indexed, call.get("dtype"), _nan_mode(call.get("propagate_nan"))
    value.ties_left = bool(call.flag("tie_break_left", True) and call.flag("return_indices_tie_break_left", True))
    value.shape = shapes.reduce(args[0].shape, value.axis, value.keep_dims)
    if op in (ops.ARGMAX, ops.ARGMIN):
        value.dtype = _INT32
    elif op in (ops.MAX, ops.MIN):
        value.dtype = value.dtype.mapped(dtypes.without_bfloat if indexed else dtypes.widened)
    elif op is ops.SUM:
        value.dtype = dtype_named_by(value.sums_in) if value.sums_in else value.dtype.mapped(dtypes.summed)
    return value


_BY_TYPING: dict[Typing, Callable[[Call], Value]] = {
    **dict.fromkeys((Typing.FLOAT, Typing.BROADCAST), _math),
    **dict.fromkeys((Typing.SAME, Typing.SCAN), _like_first),
    Typing.ARITHMETIC: _arithmetic,
    Typing.SCALAR: lambda call: Value(call.op, call.all, (), _INT32),
}
_OWN: dict[Op, Callable[[Call], Value]] = {
    **dict.fromkeys(ops.REDUCTIONS, _reduction),
    **dict.fromkeys((ops.LOAD, ops.STORE, ops.ATOMIC_ADD, ops.ATOMIC, ops.ATOMIC_CAS), _transfer),
    **dict.fromkeys((ops.RESHAPE, ops.VIEW, ops.BROADCAST), _reshaped),
    **dict.fromkeys((ops.ZEROS, ops.FULL), _full),
    **dict.fromkeys((ops.JOIN, ops.INTERLEAVE), _join),
    **dict.fromkeys(
        (ops.MAXIMUM, ops.MINIMUM),
        lambda call: extremum(call.op, call.need("x"), call.need("y"), call.get("propagate_nan")),
    ),
    **{ops.ARANGE: _arange, ops.CAST: _cast, ops.WHERE: _where, ops.DOT: _dot, ops.RAVEL: _ravel},
    **{ops.PERMUTE: _permute, ops.EXPAND: _expand_dims, ops.BLOCK_POINTER: _block_pointer, ops.ASSEMBLY: _assembly},
    ops.SPLIT: _part(lambda call: shape[:-1] if (shape := shapes.exact(call.need("a").shape)) else None),
    ops.GATHER: _part(lambda call: call.need("index").shape),
    ops.EXTRACT_SLICE: _part(lambda call: shapes.from_dims(shapes.elements(call.need("sizes")))),
    ops.GET_ELEMENT: _part(lambda call: ()),
}
