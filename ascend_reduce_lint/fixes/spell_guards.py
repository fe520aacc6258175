"""The code of the flag that says whether a kernel's lanes are used."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping

from ascend_reduce_lint.analysis.facts import in_order
from ascend_reduce_lint.analysis.ranges import is_number
from ascend_reduce_lint.fixes.model import Guard, HasElements, HasShapes, Kind
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir.structure import Place
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Param, Transfer, Value

_TESTS = {Kind.FLOATS: "is_floating", Kind.INT64: "is_int64"}
_REASONS = {Kind.FLOATS: "float data", Kind.INT64: "int64 data"}


def top_of(trace: Trace) -> Place:
    """Where the kernel's code begins."""
    body = trace.function.node.body
    return trace.before(body[ast.get_docstring(trace.function.node, clean=False) is not None])


def define_guard(name: str, guards: Iterable[Guard], speller: Speller, limits: Mapping[str, int]) -> None:
    place, tests = top_of(speller.trace), dict[str, str]()
    for guard in guards:
        for test in (
            [_elements(guard, speller, place)] if isinstance(guard, HasElements) else _shapes(guard, speller, place)
        ):
            for flag in reversed(in_order(guard.flags)):
                test = (
                    f"{f'({test})' if ' if ' in test else test} if {speller.test(flag, place, guard.flags)} else True"
                )
            tests[test] = _REASONS[guard.kind] if isinstance(guard, HasElements) else "arguments of these shapes"
    # On triton-ascend 3.2.0 some of these are plain bools, which cannot take a constexpr on their right.
    mixed = not limits and len(tests) > 1 and any(" if " in test for test in tests)
    tests = {f"{size} <= {limit}": "room in the unified buffer" for size, limit in limits.items()} | tests
    # `&`, because triton-ascend 3.2.0 has no `and` for these.
    parts = [f"({test})" if " " in test and len(tests) > 1 else test for test in tests]
    parts[0] = f"{speller.tl('constexpr')}({next(iter(tests))})" if mixed else parts[0]
    joined = " & ".join(parts)
    if len(joined) > 80 and len(parts) > 1:
        joined = "\n".join(["(", *speller.layout.indented([parts[0], *(f"& {part}" for part in parts[1:])]), ")"])
    note = f"# Accumulating per lane needs {' and '.join(dict.fromkeys(tests.values()))}."
    lines = speller.layout.before.setdefault(place.statement, [])
    lines[:0] = [note, f"{name}: {speller.tl('constexpr')} = {joined}"]


def _sum(params: Iterable[Value], speller: Speller, place: Place) -> str:
    code = " + ".join(speller.code(param, place) for param in params)
    return code if code.isidentifier() else f"({code})"


def _elements(guard: HasElements, speller: Speller, place: Place) -> str:
    pointers = (_sum(pointer.bases, speller, place) for pointer in guard.pointers)
    return " | ".join(f"{pointer}.dtype.element_ty.{_TESTS[guard.kind]}()" for pointer in pointers)


def _shapes(guard: HasShapes, speller: Speller, place: Place) -> Iterator[str]:
    """A pointer is always a tensor. A number may be a constexpr, which has no shape until it is made one."""
    length, scalars = speller.builtin("len"), [param for param in guard.params if not param.shape]
    addresses = [value.args[0].dtype.bases for value in speller.trace.values if type(value) is Transfer]
    pointers = {bases[0] for each in addresses if len(bases := [b for b in each if not is_number(b)]) == 1}
    numbers = [p for p in scalars if is_number(p) or not any(p in each for each in addresses)]

    def tensor(param: Param) -> str:
        return param.name if param in pointers else f"{speller.tl('where')}(True, {param.name}, {param.name})"

    yield from (f"{length}({tensor(param)}.shape) == 0" for param in scalars if param not in numbers)
    if numbers:
        total = f"{speller.tl('cast')}({' + '.join(param.name for param in numbers)}, {speller.tl('float32')})"
        yield f"{length}({total}.shape) == 0"
    for param in guard.params:
        if dims := [f"({param.name}.shape[{k}] == {speller.code(d, place)})" for k, d in enumerate(param.shape or ())]:
            yield f"{' & '.join(dims)} if {length}({tensor(param)}.shape) == {len(dims)} else False"
