"""Whether a reduction runs more than once in a loop. Where it does not, deferring it only costs time."""

from __future__ import annotations

from collections.abc import Mapping

from ascend_reduce_lint.host.bounds import Bound, exactly
from ascend_reduce_lint.ir import ops, symbolic
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import form_of, leaves, number, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import ONE, Param, Value, origin


class Trips:
    def __init__(self, trace: Trace, program: Program, assumed: Mapping[str, int]) -> None:
        self.trace, self.program, self.assumed = trace, program, assumed
        self._once: dict[Loop, bool] = {}

    def repeats(self, value: Value, outermost: Loop) -> bool:
        tests = [origin(b.condition) for b in value.block.up_to(outermost.block) if b.condition and b.taken]
        for loop in value.block.loop.nest() if value.block.loop else ():
            if loop not in self._once:
                self._once[loop] = self._runs_at_most_once(loop)
            if not self._once[loop] and not any(_picks_one_trip(test, loop) for test in tests):
                return True
            if loop is outermost:
                break
        return False

    def _runs_at_most_once(self, loop: Loop) -> bool:
        if loop.bounds is None:
            return False
        start, stop, step = loop.bounds
        if symbolic.add(form_of(stop), form_of(start), -1) in (form_of(step), symbolic.constant(0)):
            return True
        if number(start) == 0 and number(step) == 1 and (count := ceiling_division(stop)):
            stop, step = count
        names = sorted({leaf.name for bound in (start, stop, step) for leaf in leaves(bound) if type(leaf) is Param})
        for given in self.program.sizes(self.trace.function, names) if names else [{}]:
            sizes = given | {name: exactly(size) for name, size in self.assumed.items()}
            # A run-time length that one launch happens to give says nothing of the next.
            fixed = {n: b.low for n, b in sizes.items() if b.exact and (n in self.assumed or self._is_fixed(n, b))}
            trips = symbolic.trip_count(loop, fixed)
            if not (trips <= 1 if trips is not None else number(start) == 0 and _covers(step, stop, sizes)):
                return False
        return True

    def _is_fixed(self, name: str, bound: Bound) -> bool:
        return self.trace.params[name].static and not bound.open


def _covers(block: Value, length: Value, sizes: Mapping[str, Bound]) -> bool:
    """As in `BLOCK=next_power_of_2(n)`."""
    block, length = origin(block), origin(length)
    if type(block) is not Param or type(length) is not Param:
        return False
    return sizes[length.name].identity in sizes[block.name].floors


def _picks_one_trip(test: Value, loop: Loop) -> bool:
    sides = [origin(arg) for arg in test.args] if test.op is ops.EQ else []
    return loop.index in sides and any(not loop.holds(side) for side in sides)


def ceiling_division(count: Value) -> tuple[Value, Value] | None:
    """The `n` and `B` of `tl.cdiv(n, B)`, or of `(n + B - 1) // B` however its sum is ordered."""
    count = origin(count)
    if count.op is ops.CDIV:
        return count.args[0], count.args[1]
    if count.op is not ops.FLOOR_DIV:
        return None
    total, block = count.args
    length = symbolic.add(symbolic.add(form_of(total), form_of(block), -1), form_of(ONE))
    pending = [total]
    for part in pending:  # it grows
        if form_of(part) == length and not same(part, block):
            return part, block
        pending += origin(part).args if origin(part).op in (ops.ADD, ops.SUB) and len(pending) < 16 else ()
    return None
