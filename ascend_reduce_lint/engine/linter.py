"""Linting and fixing the text of one file: kernels, analysis, plans, edits."""

from __future__ import annotations

import ast
import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from ascend_reduce_lint.engine.findings import Change, Finding, Fix, Span
from ascend_reduce_lint.engine.noqa import Directives
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.fixes.grading import KernelFix
from ascend_reduce_lint.fixes.model import Pattern
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Value
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.lints.kernel import Kernel, Needs
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.module import Function, Module
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.source.text import last_row

_MAX_ROUNDS = 8
_LARGE_TEXT = 300_000
_RECURSION_LIMIT = 8000
_OBJECTS_BETWEEN_PASSES = 50_000


class Rewrite(NamedTuple):
    """A kernel's fix without the analysis behind it, which would take too much memory to keep."""

    edits: list[Edit]
    public: Fix


class Fixed(NamedTuple):
    text: str
    fixed: list[Finding]
    remaining: list[Finding]
    found: list[Finding]  # all findings in the text as it was


@contextmanager
def _room_to_analyse() -> Iterator[None]:
    """A deep stack, and few passes of the collector: each would search the whole syntax tree again."""
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], _OBJECTS_BETWEEN_PASSES), *thresholds[1:])
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    except RecursionError:
        raise SourceError("the code is nested too deeply to analyse") from None
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)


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
        self.settings = settings
        self.findings: list[Finding] = []
        self.fixes: list[Rewrite] = []
        self.planned: list[KernelFix] = []  # the same fixes whole, if `keep_plans` asks for them
        self.silenced: set[Span] = set()  # the reductions that have a fix rule's finding, but for a `noqa`
        self._checks = _checks(settings.codes)
        self._codes = {check.PATTERN: code for code, check in self._checks.items() if hasattr(check, "PATTERN")}
        with _room_to_analyse():
            self.program = Program(Module(text, path), resolver or Resolver())
            self.source = self.program.module.source
            self.directives = Directives(self.source)
            for function in self.program.module.functions.values():
                if (codes := self._applicable(function)) and (trace := self.program.trace(function)):
                    self._lint(trace, codes, keep_plans)
                    if not keep_plans:
                        self.program.forget(function)
        self.findings.sort(key=lambda finding: (finding.span, finding.code))

    def _applicable(self, function: Function) -> list[str]:
        if not function.node.decorator_list or function not in self.program.kernels:
            return []
        text = self.program.body_text(function)
        shown = Needs.REDUCTION if self.program.may_reduce(text) else Needs(0)
        if shown or "float16" in text:
            shown |= Needs.HALF
        if any(type(statement) in (ast.For, ast.While) for statement in function.statements):
            shown |= Needs.LOOP
        return [code for code, check in self._checks.items() if check.NEEDS in shown]

    def _is_silenced(self, code: str, value: Value) -> bool:
        nodes = [value.node] if hasattr(value.statement, "body") else [value.node, value.statement]
        return self.directives.silences(code, (row for node in nodes for row in (node.lineno, last_row(node))))

    def _wanted(self, pattern: Pattern, reduction: Value) -> bool:
        if pattern in self._codes and self._is_silenced(self._codes[pattern], reduction):
            self.silenced.add(self._span_of(reduction))
            return False
        return pattern in self._codes

    def _span(self, start: int, end: int) -> Span:
        return Span(*self.source.position(start), *self.source.position(end))

    def _span_of(self, value: Value) -> Span:
        return self._span(self.source.start(value.node), self.source.end(value.node))

    def _lint(self, trace: Trace, codes: list[str], keep_plans: bool) -> None:
        name, public = trace.function.name, None
        kernel = Kernel(trace, self.program, self.settings.target, self.settings.assumed_for(name), self._wanted)
        for code in codes:
            for at, message, advice, fix, loop, related in self._checks[code].check(kernel):
                if any(self._is_silenced(code, each) for each in (at, *related)):
                    continue
                if fix and not public:
                    ordered = sorted(fix.edits, key=lambda edit: (edit.start, edit.end))
                    public = Fix(fix.grade.safe, tuple(Change(self._span(*edit[:2]), edit.text) for edit in ordered))
                    self.fixes.append(Rewrite(fix.edits, public))
                    self.planned += [fix] * keep_plans
                row = loop.node.lineno if (loop := loop or at.block.loop) and loop.node in trace.spans else None
                self.findings.append(Finding(code, message, advice, self._span_of(at), name, row, fix and public))

    def rewritten(self, fixes: Iterable[Rewrite | KernelFix]) -> str:
        return apply_edits(self.source.text, (edit for fix in fixes for edit in fix.edits))


@cache
def _checks(codes: frozenset[str]) -> dict[str, ModuleType]:
    """The modules of the rules that judge a kernel."""
    modules = {code: import_module(RULES[code].module) for code in sorted(codes)}
    return {code: module for code, module in modules.items() if hasattr(module, "check")}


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
