"""Finding the assumed sizes that no kernel can use, which are most likely misspelt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.outline import inputs_of, kernels_of
from ascend_reduce_lint.source.reading import read


def unmatched(keys: Iterable[str], files: Iterable[tuple[str, bytes | None]]) -> list[str]:
    """Each file is a path, with its bytes unless they are on disk. Only one that spells a sought name is parsed."""
    sought = {key: re.compile(re.escape(key.rpartition(".")[2].encode()) + rb"\b") for key in keys}
    for path, data in files:
        if not sought:
            break
        with suppress(SourceError):
            data = read(path) if data is None else data
            if any(not key.isascii() or spelling.search(data) for key, spelling in sought.items()):
                for kernel in kernels_of(path, data)[1]:
                    for name in inputs_of(kernel):
                        sought.pop(name, None)
                        sought.pop(f"{kernel.name}.{name}", None)
    return list(sought)
