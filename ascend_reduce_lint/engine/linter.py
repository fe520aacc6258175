"""Linting and fixing the text of one file: kernels, analysis, plans, edits."""

from __future__ import annotations

import ast
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ascend_reduce_lint.engine.findings import Change, Finding, Fix, Span
from ascend_reduce_lint.engine.noqa import Directives
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.fixes import grading
from ascend_reduce_lint.fixes.layout import edits_for
from ascend_reduce_lint.fixes.model import Plan, Refusal, Site
from ascend_reduce_lint.fixes.planner import Planner
from ascend_reduce_lint.host.launches import Launches
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.values import Trace, Value
from ascend_reduce_lint.lints import accumulator_not_identity as starts
from ascend_reduce_lint.lints import padding_not_identity as padding
from ascend_reduce_lint.lints import ub_overflow as overflow
from ascend_reduce_lint.lints.problem import Problem
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.module import Function, Module
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.source.text import last_row

_MAX_ROUNDS = 8
_LARGE_TEXT = 300_000
_RECURSION_LIMIT = 8000


class KernelFix(NamedTuple):
    """All the fixes of one kernel. They are graded together, and land together."""

    edits: list[Edit]
    public: Fix


class Planned(NamedTuple):
    """A fix with the analysis behind it."""

    trace: Trace
    sites: list[Site]
    plans: list[Plan]
    fix: KernelFix


class Fixed(NamedTuple):
    text: str
    fixed: list[Finding]
    remaining: list[Finding]
    found: list[Finding]  # all findings in the text as it was


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    except RecursionError:
        raise SourceError("the code is nested too deeply to analyse") from None
    finally:
        sys.setrecursionlimit(limit)


class Lint:
    """One pass over one text."""

    def __init__(
        self,
        text: str,
        path: str | None,
        settings: Settings,
        resolver: Resolver | None = None,
        keep_plans: bool = False,
    ) -> None:
        self._keeps_plans = keep_plans
        self.planned: list[Planned] = []
        self.settings = settings
        self.findings: list[Finding] = []
        self.fixes: list[KernelFix] = []
        with _deep_recursion():
            self.program = Program(Module(text, path), resolver or Resolver())
            self.source = self.program.module.source
            self.launches = Launches(self.program)
            self.directives = Directives(self.source)
            for kernel in self.program.candidates():
                if trace := self.program.trace(kernel):
                    self._lint(trace)
                    if not keep_plans:
                        self.program.forget(kernel)
        self.findings.sort(key=lambda finding: (finding.span, finding.code))

    def _wanted(self, code: str, value: Value) -> bool:
        if code not in self.settings.codes:
            return False
        nodes = (
            [value.node] if isinstance(value.statement, ast.If | ast.For | ast.While) else [value.node, value.statement]
        )
        return not self.directives.silences(code, (row for node in nodes for row in (node.lineno, last_row(node))))

    def _span(self, start: int, end: int) -> Span:
        return Span(*self.source.position(start), *self.source.position(end))

    def _span_of(self, node: ast.expr) -> Span:
        return self._span(self.source.start(node), self.source.end(node))

    def _lint(self, trace: Trace) -> None:
        kernel, assumed, target = trace.function, dict(self.settings.assume), self.settings.target
        sites = Planner(trace, self.launches, self._wanted).sites()
        plans = list(dict.fromkeys(site.outcome for site in sites if isinstance(site.outcome, Plan)))
        fix, note = None, ""
        if plans:
            grade = grading.grade(trace, plans, self.launches, assumed, target)
            edits = edits_for(kernel, plans)
            ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
            fix = Fix(grade.safe, tuple(Change(self._span(start, end), text) for start, end, text in ordered))
            self.fixes.append(KernelFix(edits, fix))
            if self._keeps_plans:
                self.planned.append(
                    Planned(trace, [s for s in sites if isinstance(s.outcome, Plan)], plans, self.fixes[-1])
                )
            note = grade.note and f" ({grade.note})" if grade.safe else f" (unsafe fix: {grade.note})"
        self.findings += [self._site_finding(site, kernel, fix, note) for site in sites]
        for code, value, message, advice in self._problems(trace):
            if self._wanted(code, value):
                loop_row = value.block.loop.node.lineno if value.block.loop else None
                self.findings.append(Finding(code, message, advice, self._span_of(value.node), kernel.name, loop_row))

    def _problems(self, trace: Trace) -> Iterator[Problem]:
        codes, reductions = self.settings.codes, trace.reductions
        if padding.CODE in codes:
            yield from padding.problems(reductions, self.source)
        if starts.CODE in codes:
            yield from starts.problems(reductions)
        if overflow.CODE in codes and reductions:
            yield from overflow.problems(trace, self.launches, self.settings)

    def _site_finding(self, site: Site, kernel: Function, fix: Fix | None, note: str) -> Finding:
        call = site.reduction.node
        callee = call.func.attr if isinstance(call.func, ast.Attribute) else ast.unparse(call.func)
        owner = getattr(call.func, "value", None)
        if isinstance(owner, ast.Name) and owner.id not in kernel.bindings:
            callee = f"{owner.id}.{callee}"
        message = f"`{callee}` runs in every iteration but only feeds `{site.total}`"
        advice = f"Accumulate `{site.total}` per lane, and reduce once after the loop"
        if isinstance(site.outcome, Refusal):
            fix, note = None, f" (no fix: {site.outcome.value})"
        return Finding(site.code, message + note, advice, self._span_of(call), kernel.name, site.loop.node.lineno, fix)

    def rewritten(self, fixes: list[KernelFix]) -> str:
        return apply_edits(self.source.text, (edit for fix in fixes for edit in fix.edits))


def fix_all(text: str, lint: Callable[[str], Lint]) -> Fixed:
    """Apply fixes until none is left: one can expose another."""
    current = lint(text)
    found, fixed = current.findings, []
    for _ in range(_MAX_ROUNDS):
        chosen = [fix for fix in current.fixes if fix.public.applies(current.settings.unsafe_fixes)]
        if not chosen:
            break
        applied = {id(fix.public) for fix in chosen}
        fixed += [finding for finding in current.findings if id(finding.fix) in applied]
        text = current.rewritten(chosen)
        del current, chosen
        if len(text) > _LARGE_TEXT:
            gc.collect()  # one syntax tree at a time
        try:
            current = lint(text)
        except SourceError as error:
            raise SourceError(f"left unchanged, because its rewrite would be broken ({error})") from None
    return Fixed(text, fixed, current.findings, found)
