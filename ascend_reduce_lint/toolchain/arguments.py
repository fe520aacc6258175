"""The signature that a launch's arguments give a kernel."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascend_reduce_lint.toolchain.compiler import Signature


def bound_arguments(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """By parameter. Launch options such as `num_warps` are left out."""
    signature = inspect.signature(function)
    bound = signature.bind(*args, **{name: value for name, value in kwargs.items() if name in signature.parameters})
    bound.apply_defaults()
    return dict(bound.arguments)


def _plain(value: Any) -> Any:
    import triton.language as tl

    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, tl.dtype):
        return {"dtype": value.name}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, int | float | str) else repr(value)


def signature_of(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Signature:
    from triton.runtime import jit

    type_of = getattr(jit, "mangle_type", None) or (lambda v: jit.JITFunction._type_of(jit.JITFunction._key_of(v)))
    parameters = inspect.signature(function).parameters
    constants = {
        name: _plain(value)
        for name, value in arguments.items()
        if value is None or "constexpr" in str(parameters[name].annotation)
    }
    return Signature(
        {name: str(type_of(value)) for name, value in arguments.items() if name not in constants}, constants
    )
