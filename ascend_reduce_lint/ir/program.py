"""The kernels of one file, traced on demand, each with what its callers pass to it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, KeysView
from functools import cached_property
from functools import reduce as fold

from ascend_reduce_lint.host.evaluator import Host
from ascend_reduce_lint.ir import dtypes, shapes
from ascend_reduce_lint.ir.expressions import is_absent
from ascend_reduce_lint.ir.symbolic import number, same
from ascend_reduce_lint.ir.tracer import Tracer, is_constexpr
from ascend_reduce_lint.ir.values import Shape, Trace, Value, literal
from ascend_reduce_lint.source import screen
from ascend_reduce_lint.source.module import Function, Module, parameters
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.source.text import last_row

_CALLED_BACKWARDS = re.compile(r"\( *(\w+)")
CallSite = tuple[Trace, dict[str, Value]]


class Program:
    def __init__(self, module: Module, resolver: Resolver) -> None:
        self.module = module
        self.resolver = resolver
        self.host = Host(resolver)
        self._traces: dict[Function, Trace | None] = {}

    @cached_property
    def kernels(self) -> KeysView[Function]:
        return dict.fromkeys(filter(self.resolver.is_jit, self.module.functions.values())).keys()

    @cached_property
    def reduction_calls(self) -> re.Pattern[str]:
        return screen.reduction_calls(self.module.source.text)

    def candidates(self) -> Iterator[Function]:
        """The kernels that have a loop and may have a reduction."""
        for function in self.module.functions.values():
            if (
                function.node.decorator_list
                and any(type(statement) in (ast.For, ast.While) for statement in function.statements)
                and self.reduction_calls.search(self.body_text(function))
                and function in self.kernels
            ):
                yield function

    def body_text(self, function: Function) -> str:
        source, node = self.module.source, function.node
        return source.text[source.line_start(node.body[0].lineno) : source.line_start(last_row(node) + 1)]

    @cached_property
    def _mentions(self) -> dict[str, list[Function]]:
        """For each name, the kernels whose text may call it."""
        found: dict[str, list[Function]] = {}
        for kernel in self.kernels if len(self.kernels) > 1 else ():
            # Backwards, the search starts from a literal, and is several times faster.
            for name in set(_CALLED_BACKWARDS.findall(self.body_text(kernel)[::-1])):
                found.setdefault(name[::-1], []).append(kernel)
        return found

    def call_sites(self, helper: Function) -> list[CallSite]:
        callers = [self.trace(caller) for caller in self._mentions.get(helper.name, ())]
        return [(t, arguments) for t in callers if t for callee, arguments in t.helper_calls if callee is helper]

    def trace(self, function: Function) -> Trace | None:
        """None only for a function that is being traced already: one that calls itself."""
        if function not in self._traces:
            self._traces[function] = None
            trace = Trace(function)
            trace.params = self._parameters(function)
            self._traces[function] = Tracer(trace, self.resolver, self.host.constant).run()
        return self._traces[function]

    def forget(self, kernel: Function) -> None:
        """Let a graph go, so that a file of many kernels takes the memory of one."""
        trace = self._traces[kernel]
        if trace and not trace.helper_calls:
            del self._traces[kernel]

    def _parameters(self, function: Function) -> dict[str, Value]:
        """A launch passes scalars and pointers. Another jit function may pass tiles."""
        sites = self.call_sites(function)
        launched = not sites and not _takes_tiles(function)
        also_launched = bool(sites) and f"{function.name}[" in self.module.source.text
        params = {}
        for parameter in parameters(function.node):
            name = parameter.arg
            passed = [arguments.get(name) for _, arguments in sites]
            static = is_constexpr(parameter.annotation) or (bool(sites) and all(v and v.static for v in passed))
            params[name] = Value("param", (), () if launched or static else None, None, name, static)
        for name, param in params.items():
            given = [(arguments.get(name), arguments) for _, arguments in sites]
            used = [(value, arguments) for value, arguments in given if value and not is_absent(value)]
            if used and not param.static:
                seen = [_translated(value.shape, arguments, params) for value, arguments in used]
                param.shape = shapes.exact(fold(shapes.merge, [*seen, *[()] * also_launched]))
                dtype = fold(dtypes.merge, (value.dtype for value, _ in used))
                param.dtype = dtype if isinstance(dtype, str) and not also_launched else None
        return params


def _takes_tiles(function: Function) -> bool:
    """Whether it can only be a helper: a launched kernel returns nothing."""
    return any(type(statement) is ast.Return and statement.value for statement in function.statements)


def _translated(shape: Shape | None, arguments: dict[str, Value], params: dict[str, Value]) -> Shape | None:
    """A caller's shape in the helper's own names."""
    if (shape := shapes.exact(shape)) is None:
        return None
    dims = []
    for dim in shape:
        named = [p for name, p in params.items() if p.static and name in arguments and same(arguments[name], dim)]
        if not named and number(dim) is None:
            return None
        dims.append(named[0] if named and not shapes.is_one(dim) else literal(number(dim)))
    return tuple(dims)
