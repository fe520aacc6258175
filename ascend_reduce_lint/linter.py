"""Linting and fixing the text of one file: kernels, analysis, plans, edits."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ascend_reduce_lint.analysis.graph import Trace, Value
from ascend_reduce_lint.analysis.operators import REDUCTIONS
from ascend_reduce_lint.analysis.program import Program
from ascend_reduce_lint.checks import overflow, padding, starts
from ascend_reduce_lint.checks.problem import Problem
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.files.source import last_row
from ascend_reduce_lint.findings import Change, Finding, Fix, Span
from ascend_reduce_lint.kernels.module import Function, Import, Module
from ascend_reduce_lint.kernels.resolver import Resolver
from ascend_reduce_lint.noqa import Directives
from ascend_reduce_lint.plan import grading
from ascend_reduce_lint.plan.model import Plan, Refusal, Site
from ascend_reduce_lint.plan.planner import Planner
from ascend_reduce_lint.rewrite.edits import Edit, apply_edits
from ascend_reduce_lint.rewrite.layout import edits_for
from ascend_reduce_lint.settings import Settings
from ascend_reduce_lint.sizing.launches import Launches
from ascend_reduce_lint.sizing.ub import Footprint

_MAX_ROUNDS = 8
_RECURSION_LIMIT = 8000


class KernelFix(NamedTuple):
    """All the fixes of one kernel. They are graded together, and land together."""

    trace: Trace
    sites: list[Site]
    plans: list[Plan]
    edits: list[Edit]
    public: Fix


class Fixed(NamedTuple):
    text: str
    fixed: list[Finding]
    remaining: list[Finding]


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

    def __init__(self, text: str, path: str | None, settings: Settings, resolver: Resolver | None = None) -> None:
        self.settings = settings
        self.findings: list[Finding] = []
        self.fixes: list[KernelFix] = []
        with _deep_recursion():
            self.program = Program(Module(text, path), resolver or Resolver())
            self.source = self.program.module.source
            self.launches = Launches(self.program)
            self.directives = Directives(self.source)
            for kernel in self._candidates():
                if trace := self.program.trace(kernel):
                    self._lint(trace)
        self.findings.sort(key=lambda finding: (finding.span, finding.code))

    def _candidates(self) -> Iterator[Function]:
        """The kernels that have a loop and may have a reduction."""
        module = self.program.module
        names = set(REDUCTIONS)
        for name, bindings in module.scope.bindings.items():
            if any((b.name if isinstance(b, Import) else getattr(b, "attr", None)) in REDUCTIONS for b in bindings):
                names.add(name)
        calls = re.compile(rf"(?:{'|'.join(sorted(names))})[\s\\]*\(")
        for function in module.functions.values():
            if (
                function.node.decorator_list
                and any(type(statement) in (ast.For, ast.While) for statement in function.statements)
                and calls.search(self.program.body_text(function))
                and function in self.program.kernels
            ):
                yield function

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
            footprint = Footprint(trace, plans)
            grade = grading.grade(footprint, grading.configurations(footprint, self.launches, assumed), target)
            edits = edits_for(kernel, plans)
            ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
            fix = Fix(grade.safe, tuple(Change(self._span(start, end), text) for start, end, text in ordered))
            self.fixes.append(KernelFix(trace, [s for s in sites if isinstance(s.outcome, Plan)], plans, edits, fix))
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


def fix_all(lint: Lint) -> Fixed:
    """Apply fixes until none is left: one can expose another."""
    settings, path, resolver = lint.settings, lint.program.module.path, lint.program.resolver
    fixed: list[Finding] = []
    for _ in range(_MAX_ROUNDS):
        chosen = [fix for fix in lint.fixes if fix.public.safe or settings.unsafe_fixes]
        if not chosen:
            break
        applied = {id(fix.public) for fix in chosen}
        fixed += [finding for finding in lint.findings if id(finding.fix) in applied]
        try:
            lint = Lint(lint.rewritten(chosen), path, settings, resolver)
        except SourceError as error:
            raise SourceError(f"left unchanged, because its rewrite would be broken ({error})") from None
    return Fixed(lint.source.text, fixed, lint.findings)
