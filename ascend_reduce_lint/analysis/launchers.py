"""What the function that launches a kernel has checked, and what it has other kernels compute for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ascend_reduce_lint.analysis.signs import never_negative
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.values import Param, Transfer
from ascend_reduce_lint.source.module import Function, Scope, parameters
from ascend_reduce_lint.source.text import last_row

_MAX_EARLIER = 8


class Launch(NamedTuple):
    scope: Scope
    call: ast.Call
    passed: dict[str, ast.expr]  # by parameter

    def checks(self) -> Iterator[tuple[ast.AST, bool]]:
        """The tests that it has passed, or failed, on its way."""
        row = self.call.lineno
        for statement in (each for each in self.scope.statements if each.lineno < row):
            if type(statement) is ast.Assert:
                yield statement.test, True
            elif type(statement) is ast.If:
                if row <= last_row(statement):
                    yield statement.test, row <= last_row(statement.body[-1])
                elif type(statement.body[-1]) in (ast.Raise, ast.Return):
                    yield statement.test, False


def _passed(call: ast.Call, kernel: Function) -> dict[str, ast.expr]:
    names = [parameter.arg for parameter in parameters(kernel.node)]
    return dict(zip(names, call.args, strict=False)) | {
        each.arg: each.value for each in call.keywords if each.arg in names
    }


def launches_of(kernel: Function, program: Program) -> list[Launch]:
    found = chain.from_iterable(program.launches.calls(kernel))
    return [Launch(mention.scope, call, _passed(call, kernel)) for mention, call in found]


def reads_no_negatives(load: Transfer, kernel: Function, program: Program) -> bool:
    """Whether an earlier kernel fills its tensor with such numbers, as the first stage of a norm does."""
    names = [base.name for base in load.args[0].dtype.bases if type(base) is Param]
    for launch in launches_of(kernel, program):
        tensors = {arg.id for name in names if type(arg := launch.passed.get(name)) is ast.Name}
        earlier = [each for each in launch.scope.statements if each.lineno < launch.call.lineno]
        for statement in earlier[-_MAX_EARLIER:]:
            match statement:
                case ast.Expr(ast.Call(ast.Subscript(callee)) as call):
                    for other in program.resolver.resolve(callee, launch.scope):
                        if isinstance(other, Function) and other in program.kernels and other is not kernel:
                            shared = {n for n, arg in _passed(call, other).items() if getattr(arg, "id", "") in tensors}
                            if _stores_no_negatives(other, shared, program):
                                return True
    return False


def _stores_no_negatives(kernel: Function, pointers: set[str], program: Program) -> bool:
    trace = program.trace(kernel) if pointers else None
    stores = (value for value in (trace.values if trace else ()) if type(value) is Transfer and value.op.acts)
    own = [each for each in stores if any(getattr(base, "name", "") in pointers for base in each.args[0].dtype.bases)]
    return bool(own) and all(each.data and never_negative(each.data) for each in own)
