"""A fix to be proved, with the kernels whose launches run it."""

from __future__ import annotations

from functools import cached_property

from ascend_reduce_lint.engine.linter import Lint, Planned
from ascend_reduce_lint.ir.symbolic import leaves, name_of
from ascend_reduce_lint.ir.values import Trace
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.module import Function
from ascend_reduce_lint.source.text import Source, last_row, parse
from ascend_reduce_lint.toolchain.bundle import Bundle, bundle_of, definition, replaced


class Subject:
    def __init__(self, lint: Lint, planned: Planned) -> None:
        self.lint = lint
        self.trace, self.sites, self.plans, self.fix = planned
        self.function = self.trace.function
        self.path = lint.program.module.path or ""
        self.old = definition(lint.source, self.function.node)

    @cached_property
    def new(self) -> str:
        source, node = self.lint.source, self.function.node
        start = source.line_start(node.lineno)
        end = max(source.line_start(last_row(node) + 1), *(edit.end for edit in self.fix.edits))
        moved = (Edit(edit.start - start, edit.end - start, edit.text) for edit in self.fix.edits)
        text = ("if 1:\n" if source.indent(node.lineno) else "") + apply_edits(source.text[start:end], moved)
        rewritten = parse(text).body[0]
        return definition(Source(text), rewritten.body[0] if source.indent(node.lineno) else rewritten)  # type: ignore[attr-defined, arg-type]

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
        blocks = (block for site in self.sites for block in site.reduction.block.up_to(None))
        return {name_of(leaf) for block in blocks if block.condition for leaf in leaves(block.condition)}

    def bundles(self, entry: Function) -> tuple[Bundle, Bundle]:
        before = bundle_of(self.lint.program, entry, dict(self.lint.settings.assume))
        return before, replaced(before, self.old, self.new)
