"""The signature that a launch's arguments give a kernel."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ascend_reduce_lint.toolchain.compiler import Signature

_NOT_OPTIONS = ("grid", "warmup", "stream")


def bound_arguments(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """By parameter. Launch options such as `num_warps` are left out."""
    signature = inspect.signature(function)
    bound = signature.bind(*args, **{name: value for name, value in kwargs.items() if name in signature.parameters})
    bound.apply_defaults()
    return dict(bound.arguments)


def plain(value: Any) -> Any:
    import triton.language as tl

    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, tl.dtype):
        return {"dtype": value.name}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, int | float | str) else repr(value)


def signature_of(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    options: Mapping[str, Any] | None = None,
    do_not_specialize: Collection[int | str] = (),
) -> Signature:
    """`options` are the launch's keywords. `do_not_specialize` is as given to `triton.jit`."""
    from triton.runtime import jit

    type_of = getattr(jit, "mangle_type", None) or (lambda v: jit.JITFunction._type_of(jit.JITFunction._key_of(v)))
    types, constants = {}, {}
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        value = arguments[name]
        # A launch folds a 1 into the code, which is how a unit stride makes a load contiguous.
        folded = type(value) is int and value == 1 and not {place, name} & {*do_not_specialize}
        if folded or value is None or "constexpr" in str(parameter.annotation):
            constants[name] = plain(value)
        else:
            types[name] = str(type_of(value))
    passed = {name: plain(value) for name, value in (options or {}).items() if name not in (*arguments, *_NOT_OPTIONS)}
    return Signature(types, constants, passed)
