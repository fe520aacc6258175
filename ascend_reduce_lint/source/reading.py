"""Reading a file's bytes, within the size limit."""

from __future__ import annotations

import os
import re
import stat

from ascend_reduce_lint.errors import SettingsError, SourceError

# `@triton.jit`, `@jit`, or either under another name; not `@torch.jit.script`.
_JIT = (re.compile(rb"@[\w.]*jit\b(?!\.)"), re.compile(rb"jit as "), re.compile(rb"= *triton\.jit"))
NOTEBOOK = ".ipynb"
MARKDOWN = (".md", ".markdown")
WALKED = (".py", NOTEBOOK)
MAX_BYTES = 2 * 2**20
# Past this a file is not even searched for kernels.
MAX_SCANNED_BYTES = 64 * 2**20


def read(path: str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("cannot read: not a regular file")
        refuse_if_large(status.st_size, MAX_SCANNED_BYTES)
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise SourceError(f"cannot read: {error.strerror}") from None


def read_if_present(path: str) -> bytes | None:
    """A neighbouring file, or None where it is missing or could not be analysed."""
    try:
        data = read(path)
    except SourceError:
        return None
    return data if len(data) <= MAX_BYTES else None


def read_settings(path: str) -> bytes | None:
    """None only where there is no such file. To pass over one would fix the files that it excludes."""
    try:
        return read(path) if os.path.lexists(path) else None
    except SourceError as error:
        raise SettingsError(f"{path}: {error}") from None


def refuse_if_large(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise SourceError(f"too large: {size:,} bytes, and the limit is {limit >> 20} MiB; split or exclude it")


def may_hold_kernel(data: bytes) -> bool:
    return b"jit" in data and (b"triton" in data or b"tl." in data) and any(mark.search(data) for mark in _JIT)
