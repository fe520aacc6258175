"""ARL103: a sum or a product is kept in 16 bits."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ascend_reduce_lint.analysis.trips import Trips
from ascend_reduce_lint.analysis.updates import update_of
from ascend_reduce_lint.analysis.uses import is_visible
from ascend_reduce_lint.ir import dtypes, ops, shapes
from ascend_reduce_lint.ir.operators import PRODUCT, SUM
from ascend_reduce_lint.ir.symbolic import fill_of, number
from ascend_reduce_lint.ir.values import Bind, Carried, Reduce, Transfer, Value, origin, readers
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.quoting import is_judged_in_callers, is_own, replaced, shown_at, with_operand

NEEDS = Needs.HALF
_HALVES = frozenset({dtypes.FLOAT16, dtypes.BFLOAT16})
_KEEP_DTYPE = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.ABS, ops.NEG, ops.EXPAND})
_FEW_LANES = 4
_KEEP_WIDE = "take any 16-bit cast or `out_dtype` out of its update, and cast once at the end"


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    found = {diagnostic.at: diagnostic for diagnostic in _diagnostics(kernel)}
    yield from found.values() if found and not is_judged_in_callers(kernel) else ()


def _diagnostics(kernel: Kernel) -> Iterator[Diagnostic]:
    trace, reported = kernel.trace, set()
    for carried in (each for loop in trace.loops for each in loop.carried.values()):
        start = carried.args[0]
        if _is_half(start) and type(start) is Bind and (name := _kept_by(carried, kernel)):
            reported.add(carried)
            message = f"`{carried.name}` keeps a {name} in {_dtype(start)}, {_effect(start)}"
            yield Diagnostic(shown_at(start, kernel), message, _wider_start(start, kernel))
        elif type(start) is Bind and _follows_data_until_widened(carried) and (name := _kept_by(carried, kernel)):
            message = f"`{carried.name}` is widened only after its loop, so fp16 or bf16 data keep a {name} in 16 bits"
            yield Diagnostic(shown_at(start, kernel), message, _wider_start(start, kernel))
    for value in trace.values:
        if type(value) is not Reduce or value.operator not in (SUM, PRODUCT):
            continue
        operand, name = origin(value.args[0]), value.operator.name
        if _is_half(value) and not (operand.op is ops.RESULT and operand.args[0] in reported):
            message = f"This {name} is computed in {_dtype(value)}, {_effect(value)}"
        elif _is_widened_late(value):
            message = f"This {name} is widened only afterwards, so for fp16 or bf16 data it is computed in 16 bits"
        else:
            continue
        if _rounds(value) and is_visible(value):
            yield Diagnostic(shown_at(value, kernel), message, _wider_operand(value, kernel))


def _is_widened_late(reduction: Reduce) -> bool:
    """It has the dtype of the floats that it loads. The cast of its result shows that those may be narrow."""
    return _is_only_widened(reduction) and not reduction.sums_in and _is_loaded_float(reduction.args[0])


def _follows_data_until_widened(carried: Carried) -> bool:
    after = [user for user in carried.users if user.op is ops.RESULT]
    if type(carried.args[0].dtype.token) is not dtypes.Elements or not any(map(_is_only_widened, after)):
        return False
    update = update_of(carried)
    return bool(update and all(_is_loaded_float(term.value) for term in update.terms))


def _is_only_widened(total: Value) -> bool:
    """At once, or as a mean."""
    while len(users := readers(total)) == 1 and users[0].op in (ops.BIND, ops.DIV) and users[0].args[0] is total:
        total = users[0]
    return len(users) == 1 and users[0].op is ops.CAST and users[0].dtype.known is dtypes.FLOAT32


def _is_loaded_float(value: Value, depth: int = 0) -> bool:
    value = origin(value)
    if type(value) is Transfer:
        return value.data is not None and value.data.dtype.is_float
    inputs = value.args[1:] if value.op is ops.WHERE else value.args if value.op in _KEEP_DTYPE else ()
    tiles = [each for each in inputs if not each.static]
    return bool(tiles) and depth < 4 and all(_is_loaded_float(each, depth + 1) for each in tiles)


def _is_half(value: Value) -> bool:
    return value.dtype.options <= _HALVES


def _dtype(value: Value) -> str:
    return " or ".join(sorted(each.name for each in value.dtype.options))


def _effect(value: Value) -> str:
    if dtypes.FLOAT16 in value.dtype.options:
        return "which holds 3 digits and overflows at 65504"
    return "which holds 2 digits"


def _kept_by(carried: Carried, kernel: Kernel) -> str | None:
    """The name of the operation, if the loop adds to the variable, or multiplies it, more than once."""
    end, loop = origin(carried.args[1]), carried.loop
    if not is_visible(carried) or not Trips(kernel.trace, kernel.program, kernel.assumed).repeats(end, loop):
        return None
    if end.op is ops.DOT and any(origin(arg) is carried for arg in end.args[2:]):
        return SUM.name
    update = update_of(carried)
    if not update or update.operator not in (SUM, PRODUCT):
        return None
    # Unrolled, a wider term widens the total.
    if loop.unrolled and not (_is_half(end) or all(_is_half(term.value) for term in update.terms)):
        return None
    chosen = all(
        _picks_one(term.value) or any(f.is_mask and f.condition.op is ops.EQ for f in term.path.facts)
        for term in update.terms
    )
    return None if chosen else update.operator.name


def _rounds(reduction: Reduce) -> bool:
    shape, axes = reduction.args[0].shape or (), shapes.reduced_axes(reduction)
    few = axes is not None and len(axes) == 1 and (number(shape[axes[0]]) or _FEW_LANES + 1) <= _FEW_LANES
    return not few and not _picks_one(reduction.args[0])


def _picks_one(value: Value, depth: int = 0) -> bool:
    """As `tl.where(lanes == k, x, 0)` does, whose sum only reads one lane."""
    value = origin(value)
    if value.op is ops.EQ:
        return not any(side.dtype.is_float for side in value.args)
    inputs = value.args[:1] if value.op in (ops.CAST, ops.EXPAND) else ()
    if value.op is ops.WHERE and fill_of(value.args[2]) == 0:
        inputs = value.args[:2]
    inputs = value.args if value.op in (ops.MUL, ops.BIT_AND) else inputs
    return depth < 5 and any(_picks_one(each, depth + 1) for each in inputs)


def _wider_start(start: Bind, kernel: Kernel) -> str:
    dtypes_named = [arg for arg in start.args[0].args if origin(arg).op is ops.DTYPE and type(arg) is not Bind]
    if is_own(start) and dtypes_named and is_own(dtypes_named[0]):
        return f"Write `{replaced(start.statement, dtypes_named[0].node, 'tl.float32', kernel)}`, {_KEEP_WIDE}"
    return f"Start `{start.name}` in `tl.float32`, {_KEEP_WIDE}"


def _wider_operand(reduction: Reduce, kernel: Kernel) -> str:
    if not is_own(reduction) or reduction.sums_in:
        return "Reduce in `tl.float32`"
    operand = reduction.args[0]
    if operand.op is ops.MUL and isinstance(product := operand.node, ast.BinOp):  # it may overflow too
        return f"Write `{replaced(reduction.node, product.left, _widened(product.left), kernel)}`"
    return f"Write `{with_operand(reduction, _widened(operand.node), kernel)}`"


def _widened(node: ast.AST) -> str:
    return "({}).to(tl.float32)" if isinstance(node, ast.BinOp | ast.UnaryOp | ast.IfExp) else "{}.to(tl.float32)"
