"""ARL101: masked-off lanes reach a reduction with a value that is not its identity."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from ascend_reduce_lint.analysis.facts import facts_of
from ascend_reduce_lint.analysis.padding import Leak, Padding
from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.values import Bind, Transfer, Value, origin
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.quoting import (
    code_of,
    is_judged_in_callers,
    is_own,
    one_line,
    replaced,
    shown_at,
    trail,
    with_operand,
)

NEEDS = Needs.REDUCTION
_MOVE_AXES = (ops.DOT, ops.PERMUTE, ops.EXPAND, *ops.REDUCTIONS)


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    padding = Padding(kernel.trace, kernel.program, kernel.assumed)
    leaks = {shown_at(leak.reduction, kernel): leak for leak in padding.leaks if not leak.lane.emptied}
    for at, leak in leaks.items() if leaks and not is_judged_in_callers(kernel) else ():
        yield Diagnostic(at, _message(leak, kernel), _repair(leak, padding, kernel), related=_origins(leak, padding))


def _message(leak: Leak, kernel: Kernel) -> str:
    lane, source = leak.lane, leak.path[0]
    held = "undefined values" if lane.undefined else f"{lane.number + 0:g}" if lane.exact else "data-dependent values"
    made_by = f"the {'load' if source.op is ops.LOAD else '`tl.where`'} at line {shown_at(source, kernel).node.lineno}"
    name = "softmax" if leak.reduction.op is ops.SOFTMAX else leak.operator.name
    name = f"arg{name}" if getattr(leak.reduction, "indexed", False) else name
    message = f"Lanes masked off in {made_by} reach this {name} as {held}, not as {leak.operator.identity:g}"
    return f"{message}, through {through}" if (through := trail(leak.path)) else message


def _spelled(number: float) -> str:
    return f'float("{number}")' if math.isinf(number) else str(number)


def _repair(leak: Leak, padding: Padding, kernel: Kernel) -> str:
    source, identity = leak.path[0], _spelled(leak.operator.identity)
    if type(source) is Transfer and source.mask and is_own(source) and isinstance(call := source.node, ast.Call):
        for other in (leak.operator.identity, -math.inf, 0):
            if padding.is_repaired_by(leak, other):
                args = [one_line(kernel.source.code(arg)) for arg in call.args[:2]]
                kept = (each for each in call.keywords if each.arg not in ("other", "care_padding"))
                args += [f"{each.arg}={one_line(kernel.source.code(each.value))}" for each in kept]
                return f"Write `{kernel.callee(source)}({', '.join(args)}, other={_spelled(other)})`"
    if not (mask := _mask(leak, kernel)):
        return f"Put {identity} in those lanes with `tl.where`, before they are accumulated or reduced"
    masked = f"tl.where({mask}, {{}}, {identity})"
    if term := _contribution(leak):
        return f"Write `{replaced(term[0], term[1], masked, kernel)}`"
    if is_own(leak.reduction):
        return f"Write `{with_operand(leak.reduction, masked, kernel)}`"
    return f"Mask what the helper reduces: `{masked.replace('{}', '...')}`"


def _in_loop(leak: Leak) -> list[Value]:
    """The part of its path that ends in a lane accumulator."""
    ends = (index for index, value in enumerate(leak.path) if value.op is ops.RESULT)
    last = next((i for i in ends if getattr(leak.path[i].args[0], "loop", None) is leak.edge.stated_by.block.loop), 0)
    return leak.path[:last]


def _update(leak: Leak) -> Bind | None:
    return next((value for value in reversed(_in_loop(leak)) if type(value) is Bind and is_own(value)), None)


def _origins(leak: Leak, padding: Padding) -> list[Value]:
    """Where a fix leaves the `noqa` of a reduction that it moves: on the lanes' update, or in its guard's other arm."""
    if (update := _update(leak)) is None:
        return []
    others = (other.reduction for other in padding.leaks if other.path[0] is leak.path[0])
    opposite = {each.opposite for each in facts_of(update.block)}
    return [update, *(each for each in others if is_own(each) and opposite & facts_of(each.block))]


def _contribution(leak: Leak) -> tuple[ast.stmt, ast.expr] | None:
    """Where the loop adds to a lane accumulator: only there is the mask at hand."""
    if (update := _update(leak)) is None or not isinstance(statement := update.statement, ast.AugAssign | ast.Assign):
        return None
    if isinstance(statement, ast.AugAssign):
        return statement, statement.value
    path = _in_loop(leak)
    names = {value.name for value in path if type(value) is Bind} - {update.name}
    parts = {value.node for value in path}
    for node in ast.walk(statement.value):
        reads_total = any(getattr(each, "id", "") == update.name for each in ast.walk(node))
        if isinstance(node, ast.expr) and not reads_total and (node in parts or getattr(node, "id", "") in names):
            return statement, node
    return None


def _mask(leak: Leak, kernel: Kernel) -> str | None:
    """The condition of the live lanes, on the reduced axis, if the kernel's own code can state it."""
    edge, operand = leak.edge, leak.reduction.args[0]
    load = leak.path[0] if type(leak.path[0]) is Transfer else edge.load
    straight = not any(value.op in _MOVE_AXES for value in leak.path) and shapes.equal(load.shape, operand.shape)
    if type(load) is Transfer and load.mask and straight and is_own(load) and is_own(load.mask):
        return code_of(load.mask, kernel)
    stated, rank = edge.stated_by, len(operand.shape or ())
    if not is_own(stated):
        return None
    if stated.op is ops.BLOCK_POINTER:
        size, offset, length = (_item(stated.args[index], edge.axis, kernel) for index in (1, 3, 4))
        if origin(edge.load.args[0]) is not stated:  # it has been advanced
            return None
        code = f"{'' if offset == '0' else f'{offset} + '}tl.arange(0, {length}) < {size}"
    else:
        code = code_of(stated, kernel)
        if (own_rank := len(stated.shape or ())) > 1:
            if edge.axis == leak.axis and own_rank == rank:
                return code
            tiles = [side for side in stated.args if side.shape]
            if len(tiles) > 1 or tiles[0].op is not ops.EXPAND or len(tiles[0].args[0].shape or ()) != 1:
                return f"tl.trans({code})" if rank == own_rank == 2 else None
            code = replaced(stated.node, tiles[0].node, code_of(tiles[0].args[0], kernel), kernel)
    index = ", ".join(":" if axis == leak.axis else "None" for axis in range(-rank, 0))
    return f"({code})[{index}]" if rank > 1 else code


def _item(items: Value, axis: int, kernel: Kernel) -> str:
    item = (shapes.elements(items) or [items])[axis]
    return getattr(item, "name", None) or (code_of(item, kernel) if is_own(item) else "...")
