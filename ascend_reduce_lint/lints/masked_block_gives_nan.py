"""ARL104: an online softmax can compute -inf minus -inf."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ascend_reduce_lint.analysis.emptiness import empty_blocks
from ascend_reduce_lint.analysis.padding import Padding
from ascend_reduce_lint.ir.symbolic import fill_of
from ascend_reduce_lint.ir.values import Bind, Carried, Value
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel, Needs
from ascend_reduce_lint.lints.quoting import code_of, is_judged_in_callers, is_own, replaced, shown_at, trail

NEEDS = Needs.LOOP | Needs.REDUCTION


def check(kernel: Kernel) -> Iterator[Diagnostic]:
    found = {diagnostic.at: diagnostic for diagnostic in _diagnostics(kernel)}
    yield from found.values() if found and not is_judged_in_callers(kernel) else ()


def _diagnostics(kernel: Kernel) -> Iterator[Diagnostic]:
    starts = [each.args[0] for loop in kernel.trace.loops for each in loop.carried.values()]
    if not any(fill_of(start) == -math.inf for start in starts):
        return
    padding = Padding(kernel.trace, kernel.program, kernel.assumed)
    for leak in padding.leaks:
        if subtraction := leak.lane.emptied:
            line = shown_at(leak.edge.load, kernel).node.lineno
            message = (
                f"A lane that the load at line {line} masks off from the first block on keeps a maximum of -inf, "
                f"so this is NaN, and reaches the {leak.operator.name} through {trail(leak.path) or 'its operand'}"
            )
            yield Diagnostic(shown_at(subtraction, kernel), message, _repair(subtraction, kernel))
    for block in empty_blocks(kernel.trace):
        if padding.blocks.allows(block.facts):
            mask = f"`{code_of(block.mask, kernel)}`" if is_own(block.mask) else "in the helper"
            message = (
                f"The {'loaded mask' if block.loaded else 'window'} {mask} "
                f"(line {shown_at(block.mask, kernel).node.lineno}) can empty the first block; "
                f"then `{block.maximum.name}` stays -inf, this is NaN, and so is `{block.total.name}`"
            )
            yield Diagnostic(shown_at(block.subtraction, kernel), message, _repair(block.subtraction, kernel))


def _repair(subtraction: Value, kernel: Kernel) -> str:
    """A finite start serves every subtraction of that maximum at once."""
    loop = subtraction.block.loop
    starts = (each.args[0] for each in (loop.carried.values() if loop else ()) if type(each) is Carried)
    start = next((each for each in starts if fill_of(each) == -math.inf), None)
    if type(start) is not Bind or not is_own(start):
        return "Start the maximum at -1e30, not at -inf"
    value = start.args[0]
    if value.shape == () and is_own(value):
        return f"Write `{replaced(start.statement, value.node, '-1e30', kernel)}`"
    dims = [getattr(dim, "name", None) or (code_of(dim, kernel) if is_own(dim) else "...") for dim in value.shape or ()]
    return f"Write `{start.name} = tl.full([{', '.join(dims)}], -1e30, tl.float32)`"
