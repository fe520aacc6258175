"""Replacing a file so that, whatever happens, it is either the old one or the new one."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from functools import partial

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.reading import read


def replace(path: str, old: bytes, new: bytes) -> None:
    target = os.path.realpath(path)
    try:
        status = os.stat(target)
        if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
            raise SourceError("not fixed: the file is read-only")
        if status.st_nlink > 1:
            raise SourceError("not fixed: the file has other hard links, which replacing it would leave behind")
        # Named before it is made, so that no signal can come between making it and knowing what to remove.
        temporary = os.path.join(os.path.dirname(target), f".arl-{os.urandom(8).hex()}.tmp")
        try:
            with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(new)
                file.flush()
                os.fsync(file.fileno())
            with suppress(PermissionError, AttributeError):  # only root may give a file away, and not on Windows
                os.chown(temporary, status.st_uid, status.st_gid)
            os.chmod(temporary, stat.S_IMODE(status.st_mode))
            if read(target) != old:
                raise SourceError("not fixed: the file changed while it was being checked")
            os.replace(temporary, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary)
    except OSError as error:
        raise SourceError(f"not fixed: cannot write: {error.strerror}") from None
