"""What a command needs installed, and advice that cannot break an environment that works."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from ascend_reduce_lint.errors import MissingRequirement, install_command


def has_compiler() -> bool:
    spec = find_spec("triton")
    return bool(spec and spec.origin and Path(spec.origin).with_name("backends").joinpath("ascend/bishengir").is_dir())


def require_compiler() -> None:
    if not has_compiler():
        raise MissingRequirement(f"the model needs triton-ascend 3.6; run {install_command('cpu')}")
