"""Running the user's command with our hook in it, so that it behaves as it does alone."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import ascend_reduce_lint
from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.verify.journal import Journal, Record

# The terminal sends these to the command too, and a second one would cut its clean-up short.
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
# A scheduler's warnings, which the command may well survive.
_NOTICES = (signal.SIGUSR1, signal.SIGUSR2)
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, *_NOTICES)

# Python runs this at the start of every process of the command. It loads our package from where it lies, so the
# command may use another environment, and its own import path stays as it was.
_SITECUSTOMIZE = """\
import sys

sys.path[:] = [entry for entry in sys.path if entry != {folder!a}]
if sys.version_info >= (3, 10):
    import importlib.util

    try:
        spec = importlib.util.spec_from_file_location("ascend_reduce_lint", {package!a})
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        importlib.import_module("ascend_reduce_lint.verify.hook").install({folder!a})
    except Exception:
        sys.modules.pop("ascend_reduce_lint", None)
del sys.modules["sitecustomize"]
import sitecustomize  # the one that ours hides. Python says nothing if there is none.
"""


def run_watched(command: Sequence[str], watched: dict[str, list[Record]], quiet: bool) -> tuple[int, list[Record]]:
    """Its exit status, and a record of each launch of a watched kernel. `quiet` keeps standard output for us."""
    received: list[int] = []
    try:
        with tempfile.TemporaryDirectory(prefix="arl-") as folder:
            start_up = _SITECUSTOMIZE.format(package=ascend_reduce_lint.__file__, folder=folder)
            Path(folder, "sitecustomize.py").write_text(start_up)
            Path(folder, "watched.json").write_text(json.dumps(watched))
            journal = Journal.created_in(folder)
            search_path = os.pathsep.join(filter(None, (folder, os.environ.get("PYTHONPATH"))))
            # No process may add a `__pycache__` while the folder is being removed.
            Path(folder, "__pycache__").touch()
            status = _wait_for(command, os.environ | {"PYTHONPATH": search_path}, quiet, received)
            records = journal.read()
    except OSError as error:
        raise SettingsError(f"cannot run {command[0]}: {error.strerror}") from None
    if ending := [number for number in received if number not in _NOTICES]:
        signal.raise_signal(ending[0])
    return status if status >= 0 else 128 - status, records


def _wait_for(command: Sequence[str], environment: dict[str, str], quiet: bool, received: list[int]) -> int:
    """As a shell does: the command decides when a signal ends it. The signals are added to `received`."""
    process = None

    def note(number: int, _: object) -> None:
        received.append(number)
        if process and number in _PASSED_ON:
            process.send_signal(number)

    with ExitStack() as handlers:
        for number in (*_FROM_THE_TERMINAL, *_PASSED_ON):
            if signal.getsignal(number) is not signal.SIG_IGN:  # under `nohup`, the command must ignore it too
                handlers.callback(signal.signal, number, signal.signal(number, note))
        started = subprocess.Popen(command, env=environment, stdout=2 if quiet else None, close_fds=False)
        process, missed = started, received[:]
        for early in missed:
            process.send_signal(early)
        return process.wait()
