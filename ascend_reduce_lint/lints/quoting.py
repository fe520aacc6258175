"""Pointing at the user's own code, and showing it repaired."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from ascend_reduce_lint.ir.values import Alias, Bind, Value
from ascend_reduce_lint.lints.kernel import Kernel

_BREAK = re.compile(r"\s*(?:#[^\n]*)?\n\s*")
_MAX_STEPS = 5


def is_own(value: Value) -> bool:
    return not value.inlined and value.node.lineno > 0


def shown_at(value: Value, kernel: Kernel) -> Value:
    """The value itself, or for one inside a helper, the kernel's call of that helper."""
    values = kernel.trace.values
    later = (values[time] for time in range(value.time, len(values)))
    return next((each for each in later if is_own(each) and (each is value or type(each) is Alias)), value)


def is_judged_in_callers(kernel: Kernel) -> bool:
    """A helper's masks and dtypes are only whole in the kernels that call it."""
    program, helper = kernel.program, kernel.trace.function
    return bool(program.call_sites(helper)) and program.may_reduce(program.body_text(helper))


def one_line(code: str) -> str:
    return re.sub(r",? \)", ")", _BREAK.sub(" ", code).replace("( ", "("))


def code_of(value: Value, kernel: Kernel) -> str:
    return value.name if type(value) is Bind else one_line(kernel.source.code(value.node))


def replaced(whole: ast.expr | ast.stmt, part: ast.expr | ast.stmt, new: str, kernel: Kernel) -> str:
    """The code of `whole` with `part` replaced. In `new`, `{}` stands for what was there."""
    source = kernel.source
    before, after = (
        source.text[source.start(whole) : source.start(part)],
        source.text[source.end(part) : source.end(whole)],
    )
    return one_line(before + new.replace("{}", source.code(part)) + after)


def with_operand(reduction: Value, new: str, kernel: Kernel) -> str:
    """The statement of a reduction, or of a call that holds one, with its operand replaced."""
    call = reduction.node
    assert isinstance(call, ast.Call)
    callee, whole = call.func, call if hasattr(reduction.statement, "body") else reduction.statement
    is_method = isinstance(callee, ast.Attribute) and kernel.callee(reduction) == callee.attr
    keywords = (keyword.value for keyword in call.keywords if keyword.arg in ("input", "x"))
    operand = callee.value if isinstance(callee, ast.Attribute) and is_method else next(keywords, None) or call.args[0]
    return replaced(whole, operand, new, kernel)


def trail(values: Iterable[Value]) -> str:
    """The variables among them, as in "`x` (line 3) -> `y` (line 4)"."""
    steps = [f"`{each.name}` (line {each.node.lineno})" for each in values if type(each) is Bind and is_own(each)]
    if len(steps) > _MAX_STEPS:
        steps[2:-2] = ["..."]
    return " -> ".join(steps)
