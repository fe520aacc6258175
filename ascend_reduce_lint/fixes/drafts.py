"""A kernel's text after some edits, traced again. What is estimated and proved is then what is written."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from functools import cached_property

from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.module import Function, Module
from ascend_reduce_lint.source.text import last_row

_WRAPPER = "if 1:\n"  # for a kernel that is indented


@dataclass
class Draft:
    """`text` stands for the part of the file from `start` to `end`."""

    program: Program
    kernel: Function
    start: int
    end: int
    text: str
    guard: str | None  # the flag under which its lanes are used
    sizes: tuple[str, ...] = ()  # names that stand for numbers yet to be chosen

    @classmethod
    def of(cls, program: Program, kernel: Function, edits: list[Edit], guard: str | None) -> Draft:
        source = kernel.module.source
        start = source.line_start(kernel.node.lineno)
        end = max([source.line_start(last_row(kernel.node) + 1), *(edit.end for edit in edits)])
        moved = (Edit(edit.start - start, edit.end - start, edit.text) for edit in edits)
        return cls(program, kernel, start, end, apply_edits(source.text[start:end], moved), guard)

    @property
    def _prefix(self) -> str:
        return _WRAPPER if self.kernel.module.source.indent(self.kernel.node.lineno) else ""

    @cached_property
    def trace(self) -> Trace:
        """With the guard taken to hold. Where it does not, the kernel is the original."""
        module = Module(self._prefix + self.text, None)
        node = next(each for each in module.scope.statements if isinstance(each, ast.FunctionDef))
        function = Function(node, module, self.kernel.parent)
        return self.program.trace_as(function, self.kernel, self.sizes, [self.guard] if self.guard else [])

    def edited(self, edits: list[Edit], *sizes: str) -> Draft:
        """The edits address the text that `trace` was made from."""
        return replace(self, text=apply_edits(self._prefix + self.text, edits).removeprefix(self._prefix), sizes=sizes)

    def as_edit(self) -> Edit:
        """One edit of the file, without the rows at either end that stay as they are."""
        old = self.kernel.module.source.text[self.start : self.end].splitlines(keepends=True)
        new, start, end = self.text.splitlines(keepends=True), self.start, self.end
        while old and new and old[-1] == new[-1]:
            end -= len(old.pop())
            new.pop()
        same = next((count for count, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
        return Edit(start + sum(map(len, old[:same])), end, "".join(new[same:]))
