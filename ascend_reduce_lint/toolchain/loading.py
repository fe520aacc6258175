"""Making Triton functions from text."""

from __future__ import annotations

import linecache
from itertools import count
from typing import Any

_SERIAL = count()


def execute(source: str, namespace: dict[str, Any]) -> None:
    """Run code so that `inspect` can find its text: Triton compiles a kernel from its source."""
    filename = f"/ascend-reduce-lint/{next(_SERIAL)}.py"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec", dont_inherit=True), namespace)


def jit_from(source: str, name: str, namespace: dict[str, Any], **options: Any) -> Any:
    """Define a function in `namespace`, as `@triton.jit` would have."""
    import triton

    # Triton finds where a kernel starts by its `def` at the start of a line.
    execute(source, namespace)
    namespace[name] = triton.jit(namespace[name], **options)
    return namespace[name]
