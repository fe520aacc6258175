"""Advice on what to install that cannot break an environment which works."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ascend_reduce_lint.errors import MissingRequirement, install_command


def cpu_extra() -> str:
    """It pins torch and Triton, so it would replace those that go with a machine's device."""
    apart = ", in a virtual environment of its own" if find_spec("torch_npu") or find_spec("triton") else ""
    return install_command("cpu") + apart


def require(module: str, advice: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        cause = "is not installed" if error.name == module else f"cannot be imported ({error})"
        raise MissingRequirement(f"{module} {cause}; {advice}") from None
