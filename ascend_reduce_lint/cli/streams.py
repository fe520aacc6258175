"""Standard output and error that write everything or raise `OutputError`, whoever prints to them."""

from __future__ import annotations

import errno
import io
import os
import sys
from typing import Any, TextIO


class OutputError(Exception):
    """Not an OSError, which click and rich would take for a closed pipe, and keep quiet about."""


class _Checked(io.RawIOBase):
    """The buffer on top of it repeats a short write, which `python -u` would drop."""

    def __init__(self, stream: TextIO | None, title: str) -> None:
        self._stream = stream  # it closes the file when it is collected
        self._file: Any = stream and getattr(stream.buffer, "raw", stream.buffer)
        self._title = title
        self.abandoned = False

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._file and self._file.isatty())

    def fileno(self) -> int:
        return int(self._file.fileno()) if self._file else super().fileno()

    def write(self, data: Any) -> int:
        if self.abandoned:
            return len(data)
        try:
            if not self._file:
                raise OSError(errno.EBADF, os.strerror(errno.EBADF))
            while (written := self._file.write(data)) is None:  # a full pipe that was left non-blocking
                import select

                select.select([], [self._file], [])
            return int(written)
        except OSError as error:
            self.abandoned = True
            raise OutputError(f"cannot write to {self._title}: {error.strerror}") from None


def _checked(stream: TextIO | None, title: str) -> TextIO:
    prompt = bool(stream and (stream.line_buffering or getattr(stream, "write_through", False)))
    buffer = io.BufferedWriter(_Checked(stream, title))
    return io.TextIOWrapper(buffer, stream.encoding if stream else "utf-8", "backslashreplace", line_buffering=prompt)


def check_all_writes() -> None:
    sys.stdout, sys.stderr = _checked(sys.stdout, "standard output"), _checked(sys.stderr, "standard error")


def abandon_output() -> None:
    """Drop what is still buffered. Python flushes as it exits, which could fail, or wait for a reader that is gone."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(raw := getattr(stream.buffer, "raw", None), _Checked):
            raw.abandoned = True
