"""The kernels of one file, traced on demand, each with what its launches and callers pass to it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, KeysView
from functools import cached_property
from functools import reduce as fold

from ascend_reduce_lint.host.bounds import UNKNOWN, Bound, as_bound, exactly
from ascend_reduce_lint.host.evaluator import Host
from ascend_reduce_lint.host.launches import Launches
from ascend_reduce_lint.host.values import Names, now
from ascend_reduce_lint.ir import shapes
from ascend_reduce_lint.ir.symbolic import evaluate, leaves, number, same
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.tracer import Tracer, is_constexpr
from ascend_reduce_lint.ir.values import Literal, Param, Shape, Value, is_absent
from ascend_reduce_lint.source import screen
from ascend_reduce_lint.source.module import Function, Module, parameters
from ascend_reduce_lint.source.resolver import Resolver
from ascend_reduce_lint.source.text import last_row

_CALLED_BACKWARDS = re.compile(r"\([ )]*(\w+)")
CallSite = tuple[Trace, dict[str, Value]]
Sizes = dict[str, Bound]


class Program:
    def __init__(self, module: Module, resolver: Resolver) -> None:
        self.module = module
        self.resolver = resolver
        self.host = Host(resolver)
        self.launches = Launches(module, self.host)
        self._traces: dict[Function, Trace | None] = {}
        self._arguments: dict[Function, list[Names]] = {}
        self._calls: dict[Function, dict[Function, list[CallSite]]] = {}

    @cached_property
    def kernels(self) -> KeysView[Function]:
        return dict.fromkeys(filter(self.resolver.is_jit, self.module.functions.values())).keys()

    @cached_property
    def reduction_calls(self) -> re.Pattern[str]:
        return screen.reduction_calls(self.module.source.text)

    @cached_property
    def reducing_helpers(self) -> set[str]:
        """The names of the jit functions that return something, and whose text may call a reduction."""
        returning = (each for each in self.kernels if any(type(s) is ast.Return and s.value for s in each.statements))
        return {each.name for each in returning if self.reduction_calls.search(self.body_text(each))}

    @cached_property
    def _leading_to_reductions(self) -> set[str]:
        """The names of the jit functions that another may call, and that may reduce, themselves or further down."""
        called = (each for each in self.kernels if each.name in self._mentions)
        pending = [each.name for each in called if self.reduction_calls.search(self.body_text(each))]
        found = set(pending)
        for name in pending:  # it grows
            callers = {each.name for each in self._mentions[name] if each.name in self._mentions} - found
            found |= callers
            pending += callers
        return found

    def may_reduce(self, text: str) -> bool:
        """Whether some text of this file may call a reduction, or a helper of the file that leads to one."""
        if self.reduction_calls.search(text):
            return True
        return bool(helpers := self._leading_to_reductions) and not helpers.isdisjoint(_called_in(text))

    def body_text(self, function: Function) -> str:
        source, node = self.module.source, function.node
        return source.text[source.line_start(node.body[0].lineno) : source.line_start(last_row(node) + 1)]

    @cached_property
    def _mentions(self) -> dict[str, list[Function]]:
        """For each name, the kernels whose text may call it."""
        found: dict[str, list[Function]] = {}
        for kernel in self.kernels if len(self.kernels) > 1 else ():
            for name in _called_in(self.body_text(kernel)):
                found.setdefault(name, []).append(kernel)
        return found

    def call_sites(self, helper: Function) -> list[CallSite]:
        return [
            site for caller in self._mentions.get(helper.name, ()) for site in self._calls_in(caller).get(helper, ())
        ]

    def _calls_in(self, caller: Function) -> dict[Function, list[CallSite]]:
        if caller not in self._calls and (trace := self.trace(caller)):
            calls = self._calls[caller] = {}
            for callee, arguments in trace.helper_calls:
                calls.setdefault(callee, []).append((trace, arguments))
        return self._calls.get(caller, {})

    def trace(self, function: Function) -> Trace | None:
        """None only for a function that is being traced already: one that calls itself."""
        if function not in self._traces:
            self._traces[function] = None
            self._traces[function] = self.trace_as(function, function)
        return self._traces[function]

    def trace_as(
        self, function: Function, original: Function, constexprs: Iterable[str] = (), flags_on: Iterable[str] = ()
    ) -> Trace:
        """Trace a rewritten function in the place of its original, with some further constexpr parameters."""
        trace, sites = Trace(function), self.call_sites(original)
        trace.flags_on = frozenset(flags_on)
        trace.launched = not sites and not any(type(s) is ast.Return and s.value for s in function.statements)
        trace.params = self._parameters(original, sites) | {name: Param(name, (), True) for name in constexprs}
        return Tracer(trace, self.resolver, self.host.constant).run()

    def forget(self, kernel: Function) -> None:
        """Let a graph go, so that a file of many kernels takes the memory of one."""
        self._arguments.pop(kernel, None)
        if (trace := self._traces.get(kernel)) and not trace.helper_calls:
            del self._traces[kernel]

    def _parameters(self, function: Function, sites: list[CallSite]) -> dict[str, Param]:
        """A launch passes scalars and pointers. Another jit function may pass tiles, so a fix has to check."""
        params = {p.arg: Param(p.arg, (), is_constexpr(p.annotation)) for p in parameters(function.node)}
        if not sites and any(type(s) is ast.Return and s.value for s in function.statements):
            for param in (param for param in params.values() if not param.static):
                param.shape = None
        also_launched: list[Shape] = [()] if sites and self.launches.is_launched(function) else []
        for name, param in params.items():
            given = [(arguments[name], arguments) for _, arguments in sites if name in arguments]
            seen = [_translated(value.shape, arguments, params) for value, arguments in given if not is_absent(value)]
            if seen and not param.static:
                param.shape = shapes.exact(fold(shapes.merge, [*seen, *also_launched]))
        return params

    def arguments(self, kernel: Function) -> list[Names]:
        """One entry for each way in which the kernel may be compiled: the host value of each parameter and option."""
        if kernel not in self._arguments:
            self._arguments[kernel] = []
            self._arguments[kernel] = self.launches.of(kernel, list(self._passed_by_callers(kernel)))
        return self._arguments[kernel]

    def sizes(self, kernel: Function, names: Iterable[str] | None = None) -> list[Sizes]:
        """The distinct settings of these parameters. By default, of the constexprs."""
        wanted = list(
            [p.arg for p in parameters(kernel.node) if is_constexpr(p.annotation)] if names is None else names
        )
        found = ({name: as_bound(now(given.get(name))) for name in wanted} for given in self.arguments(kernel))
        return list({tuple(sizes.items()): sizes for sizes in found}.values())

    def _passed_by_callers(self, helper: Function) -> Iterator[Names]:
        for caller, arguments in self.call_sites(helper):
            names = sorted({leaf.name for value in arguments.values() for leaf in leaves(value) if type(leaf) is Param})
            for sizes in self.sizes(caller.function, names):
                yield {name: _bound_of(value, sizes) for name, value in arguments.items()}


def _called_in(text: str) -> set[str]:
    # Backwards, the search starts from a literal, and is several times faster.
    return {name[::-1] for name in set(_CALLED_BACKWARDS.findall(text[::-1]))}


def _translated(shape: Shape | None, arguments: dict[str, Value], params: dict[str, Param]) -> Shape | None:
    """A caller's shape in the helper's own names."""
    if (shape := shapes.exact(shape)) is None:
        return None
    dims: list[Value] = []
    for dim in shape:
        named = [p for name, p in params.items() if p.static and name in arguments and same(arguments[name], dim)]
        if not named and number(dim) is None:
            return None
        dims.append(named[0] if named and not shapes.is_one(dim) else Literal(number(dim)))
    return tuple(dims)


def _bound_of(value: Value, sizes: Sizes) -> Bound:
    """An argument that one kernel passes to another. A kernel of another file may pass something else."""
    named = {leaf.name: sizes.get(leaf.name, UNKNOWN) for leaf in leaves(value) if type(leaf) is Param}
    high = UNKNOWN
    if all(bound.bounded for bound in named.values()):
        high = exactly(evaluate(value, {name: bound.high for name, bound in named.items()}))
    return Bound(high.low if all(bound.exact for bound in named.values()) else 0, high.high, open=True)
