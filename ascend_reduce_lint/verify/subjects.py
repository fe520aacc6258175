"""A fix to be proved, with the kernels whose launches run it."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.fixes.drafts import Draft
from ascend_reduce_lint.fixes.grading import KernelFix
from ascend_reduce_lint.ir.symbolic import evaluate, leaves, trip_count
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Param, Value
from ascend_reduce_lint.source.module import Function
from ascend_reduce_lint.toolchain.bundle import Bundle, bundle_of, definition
from ascend_reduce_lint.ub.footprint import Footprint


class Subject:
    def __init__(self, lint: Lint, fix: KernelFix) -> None:
        self.lint = lint
        self.fix = fix
        self.trace = fix.trace
        self.function = self.trace.function
        self.path = lint.program.module.path or ""
        self.public = next(each.public for each in lint.fixes if each.edits is fix.edits)
        self.codes = sorted({finding.code for finding in lint.findings if finding.fix is self.public})
        self.old = definition(lint.source, self.function.node)
        self.rewritten = Draft.of(lint.program, self.function, fix.edits, None).trace.function
        self.new = definition(self.rewritten.module.source, self.rewritten.node)

    @cached_property
    def users(self) -> list[Function]:
        """The function itself, then every jit function of the file that calls it, directly or not."""
        found = [self.function]
        for function in found:
            callers = dict.fromkeys(trace.function for trace, _ in self.lint.program.call_sites(function))
            found += [caller for caller in callers if caller not in found]
        return found

    @cached_property
    def entries(self) -> list[Trace]:
        """Those of its users that nothing calls: the ones that are launched."""
        program = self.lint.program
        traces = (program.trace(user) for user in self.users if not program.call_sites(user))
        return [trace for trace in traces if trace]

    @cached_property
    def guarding_flags(self) -> set[str]:
        """The constexprs that decide whether rewritten code is compiled."""
        blocks = (block for site in self.fix.sites for block in site.reduction.block.up_to(None))
        return {leaf.name for block in blocks if block.condition for leaf in leaves(block.condition)}

    def footprint(self, entry: Trace) -> Footprint:
        return Footprint(entry, self.lint.settings.target)

    def tile_sizes(self, entry: Trace) -> list[str]:
        return [name for name, leaf in self.footprint(entry).names.items() if type(leaf) is Param]

    def bundles(self, entry: Function) -> tuple[Bundle, Bundle]:
        bundled = partial(bundle_of, self.lint.program, entry, self.lint.settings.assumed_for(entry.name))
        return bundled(), bundled({self.function: self.rewritten})

    def trips(self, entry: Trace, numbers: Mapping[str, Any]) -> list[int | None]:
        """How often each rewritten reduction runs for one result, where a launch's arguments say."""
        counts: list[int | None] = []
        for site in self.fix.sites:
            copies = [value for value in entry.values if value.node is site.reduction.node]  # one for each call
            each = [_trips(copy, site.loop.node, numbers) for copy in copies] or [None]
            counts.append(None if None in each else max(count or 0 for count in each))
        return counts


def _trips(reduction: Value, outermost: ast.stmt, numbers: Mapping[str, Any]) -> int | None:
    count: int | None = 1
    inside = True
    for block in reduction.block.up_to(None):
        decided = block.condition and evaluate(block.condition, numbers, cautious=True)
        if decided is not None and bool(decided) != block.taken:
            return 0
        if block.loop and block is block.loop.body:
            if (each := trip_count(block.loop, numbers)) == 0:
                return 0
            if inside:
                count = each and count and count * each
            inside &= block.loop.node is not outermost
    return count
