"""What a rule is given, and what it yields.

A rule's module has `NEEDS`, and `check(kernel)`, which yields diagnostics.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple

from ascend_reduce_lint.analysis.slices import is_only_updated
from ascend_reduce_lint.fixes.grading import KernelFix, fix_for
from ascend_reduce_lint.fixes.model import Pattern, Refused, Site
from ascend_reduce_lint.fixes.planner import Planner
from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Value
from ascend_reduce_lint.ub.targets import Target


class Needs(Flag):
    """What a kernel's text must show for a rule to apply. One that no rule applies to is not traced."""

    LOOP = auto()
    REDUCTION = auto()
    HALF = auto()  # it names fp16 or bf16, or has a reduction, whose data may be either


class Diagnostic(NamedTuple):
    at: Value
    message: str
    help: str
    fix: KernelFix | None = None
    loop: Loop | None = None  # the one to show, if not the innermost
    related: Sequence[Value] = ()  # a `noqa` at one of these counts too


class Kernel:
    def __init__(
        self,
        trace: Trace,
        program: Program,
        target: Target,
        assumed: Mapping[str, int],
        wanted: Callable[[Pattern, Value], bool],
    ) -> None:
        self.trace, self.program, self.target, self.assumed = trace, program, target, assumed
        self.source = program.module.source
        self.wanted = wanted

    @cached_property
    def candidates(self) -> set[Value]:
        """The calls that reduce inside a loop that carries a value, which it only updates or searches for."""
        trace, text, starts = self.trace, self.source.text, self.source.line_start
        carrying = {loop for loop in trace.loops if _may_accumulate(loop, trace)}
        outermost = [
            loop for loop in carrying if carrying.isdisjoint(list(loop.nest())[1:]) and loop.node in trace.spans
        ]
        texts = {loop: text[starts(loop.node.lineno) : self.source.end(loop.node)] for loop in outermost}
        if not (loops := [loop for loop in outermost if self.program.may_reduce(texts[loop])]):
            return set()
        # Imported here because loading libcst takes longer than linting a clean file.
        from ascend_reduce_lint.finder import reductions_in

        return {value for loop in loops for value in reductions_in(loop, trace, self.program)}

    @cached_property
    def planned(self) -> tuple[list[Site], KernelFix | None]:
        """The reductions that should leave their loops, and the one fix that moves them."""
        if not self.candidates:
            return [], None
        sites = Planner(self.trace, self.program, self.candidates, self.assumed, self.wanted).sites()
        try:
            return sites, fix_for(self.trace, sites, self.program, self.assumed, self.target)
        except Refused as refused:
            return [site._replace(outcome=refused.refusal) if site.plan else site for site in sites], None

    def callee(self, call: Value) -> str:
        """As the user wrote it, but without a method's receiver."""
        assert isinstance(call.node, ast.Call)
        function = call.node.func
        if not isinstance(function, ast.Attribute):
            return ast.unparse(function)
        owner = function.value
        is_module = isinstance(owner, ast.Name) and owner.id not in self.trace.function.bindings
        return ast.unparse(function) if is_module else function.attr


def _may_accumulate(loop: Loop, trace: Trace) -> bool:
    read_after = [each for each in loop.carried.values() if any(user.op is ops.RESULT for user in each.users)]
    searches = len(read_after) > 0 and any(each.indexed and loop.holds(each) for each in trace.reductions)
    return searches or any(each.users and is_only_updated(each) for each in loop.carried.values())


def identity_code(operator: Operator) -> str:
    return f'float("{operator.identity}")' if math.isinf(operator.identity) else str(operator.identity)
