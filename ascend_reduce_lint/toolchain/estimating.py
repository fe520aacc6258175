"""`estimate`: the modelled time of a launch, from the kernel object and the launch's own arguments."""

from __future__ import annotations

import ast
import atexit
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, reduce
from types import ModuleType
from typing import Any

from ascend_reduce_lint.errors import MissingRequirement
from ascend_reduce_lint.toolchain import compiler
from ascend_reduce_lint.toolchain.arguments import bound_arguments, plain, signature_of
from ascend_reduce_lint.toolchain.bundle import Bundle
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.toolchain.model.launch import Estimate, modelled
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]


def estimate(kernel: Any, grid: Grid, *, target: str = DEFAULT) -> Callable[..., Estimate]:
    """`estimate(kernel, grid)(*args)` models `kernel[grid](*args)`. Nothing runs, so tensors may be on "meta"."""
    chip = target_named(target).chip
    if not compiler.is_installed():
        raise MissingRequirement(f"the model needs triton-ascend 3.6; run {compiler.INSTALL}")
    if not hasattr(kernel, "fn"):
        raise TypeError(f"estimate takes a @triton.jit kernel, not {type(kernel).__name__}")

    def launch(*args: Any, **kwargs: Any) -> Estimate:
        estimates = []
        for jitted, keywords in _configurations(kernel, args, kwargs):
            arguments = bound_arguments(jitted.fn, args, keywords)
            settings = getattr(jitted, "kwargs", None) or vars(jitted)  # the interpreter's kernels keep them apart
            signature = signature_of(jitted.fn, arguments, keywords, settings.get("do_not_specialize") or ())
            compiled = _compiled(json.dumps([_bundle(jitted.fn), signature, chip]))
            estimates.append(modelled(compiled, arguments, grid(arguments) if callable(grid) else grid))
        # An autotuner keeps the fastest of those that compile.
        return min(estimates, key=lambda each: (each.microseconds is None, each.microseconds))

    return launch


def _configurations(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The jit function under the decorators, with each set of keywords that they would launch it with."""
    from triton.runtime.autotuner import Autotuner, Heuristics

    if isinstance(kernel, Autotuner):
        for config in kernel.configs:
            yield from _configurations(kernel.fn, args, kwargs | config.all_kwargs())
    elif isinstance(kernel, Heuristics):
        kwargs = dict(kwargs)
        for name, heuristic in kernel.values.items():
            kwargs[name] = heuristic(dict(zip(kernel.arg_names, args, strict=False)) | kwargs)
        yield from _configurations(kernel.fn, args, kwargs)
    elif inspect.isfunction(kernel.fn):
        yield kernel, kwargs
    else:
        yield from _configurations(kernel.fn, args, kwargs)


def _bundle(kernel: Callable[..., Any]) -> Bundle:
    """As `bundle_of` makes from files, but with the values that the names have now."""
    import triton.language as tl

    functions = [kernel]

    def entry(value: Any) -> list[Any] | None:
        value = value.value if isinstance(value, tl.constexpr) else value
        function = getattr(value, "fn", value)
        if isinstance(value, ModuleType):
            return ["import", value.__name__] if value.__name__.partition(".")[0] in ("triton", "math") else None
        if hasattr(function, "__name__") and getattr(function, "__module__", "").startswith("triton."):
            return ["import", f"{function.__module__}.{function.__name__}"]
        if function is not value and inspect.isfunction(function):
            functions.extend([] if function in functions else [function])
            return ["function", functions.index(function)]
        return None if callable(value) else ["constant", plain(value)]

    bundle = []
    for function in functions:  # it grows as helpers turn up
        text = inspect.getsource(function)
        source = textwrap.dedent(text[next(re.finditer(r"(?m)^[ \t]*def ", text)).start() :])
        scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        names: dict[str, list[Any] | None] = {}
        references = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name | ast.Attribute))
        for dotted in sorted(set(map(ast.unparse, references))):
            root, *attributes = dotted.split(".")
            if root in scope and root not in function.__code__.co_varnames and not any(map(names.get, _owners(dotted))):
                value = reduce(lambda owner, name: getattr(owner, name, None), attributes, scope[root])
                names[dotted] = entry(value)
        found = {dotted: value for dotted, value in names.items() if value}
        bundle.append({"name": function.__name__, "source": source, "globals": found})
    return bundle


def _owners(dotted: str) -> Iterator[str]:
    return (dotted[: dot.start()] for dot in re.finditer(r"\.", dotted))


@cache
def _compiler() -> compiler.Compiler:
    running = compiler.Compiler()
    atexit.register(running.__exit__)
    return running


@lru_cache(maxsize=64)
def _compiled(request: str) -> Compiled:
    bundle, signature, chip = json.loads(request)
    return next(_compiler().compile([compiler.Request(bundle, compiler.Signature(*signature), chip)]))
