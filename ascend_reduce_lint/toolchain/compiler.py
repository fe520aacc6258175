"""Compiling for Ascend in processes of their own, so that a crash or a hang costs one kernel."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import LifoQueue
from typing import Any, NamedTuple

from ascend_reduce_lint.toolchain.bundle import Bundle
from ascend_reduce_lint.toolchain.installing import cpu_extra
from ascend_reduce_lint.toolchain.instructions import Code, Compiled, LoopCost

TIMEOUT_SECONDS = 120
INSTALL = cpu_extra()
_MAX_WORKERS = 8


class Signature(NamedTuple):
    types: dict[str, str]  # such as "*fp32" and "i32"
    constants: dict[str, Any]  # JSON values; a dtype is {"dtype": "fp32"}
    options: Mapping[str, Any] = {}  # of the launch, such as {"multibuffer": False}


class Request(NamedTuple):
    bundle: Bundle
    signature: Signature
    chip: str


def is_installed() -> bool:
    spec = find_spec("triton")
    return bool(spec and spec.origin and Path(spec.origin).with_name("backends").joinpath("ascend/bishengir").is_dir())


class _Worker:
    def __init__(self, command: list[str], scratch: str) -> None:
        self.command = command
        # The backend insists on a CANN folder, and an empty one serves.
        self.environment = os.environ | {"ASCEND_HOME_PATH": os.environ.get("ASCEND_HOME_PATH") or scratch}
        self.environment |= {"TRITON_INTERPRET": "0", "TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "TMPDIR": scratch}
        self.environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path[1:]))
        self.scratch = scratch
        self.process: subprocess.Popen[str] | None = None

    def compile(self, request: Request, timeout: float) -> Compiled:
        process = self.process = self.process or subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self.environment,
            cwd=self.scratch,
            text=True,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([request.bundle, *request.signature, request.chip]), file=process.stdin, flush=True)
        ready = select.select([process.stdout], [], [], timeout)[0]
        if ready and (answer := process.stdout.readline()):
            compiled = Compiled(*json.loads(answer))
            return compiled._replace(loops=tuple(LoopCost(*cost) for cost in compiled.loops), code=Code(*compiled.code))
        self.stop()
        return Compiled("crashed", "the compiler crashed" if ready else f"the compiler took over {timeout:g} s")

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Compiler:
    """Use it in a `with`."""

    command = (sys.executable, "-m", "ascend_reduce_lint.toolchain.lowering")

    def __init__(self, timeout: float = TIMEOUT_SECONDS) -> None:
        self.timeout = timeout
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        count = min(os.cpu_count() or 1, _MAX_WORKERS)
        self._workers = [_Worker(list(self.command), self._scratch.name) for _ in range(count)]
        self._idle: LifoQueue[_Worker] = LifoQueue()  # a worker that has started is preferred
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> Compiler:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._scratch.cleanup()

    def _one(self, request: Request) -> Compiled:
        worker = self._idle.get()
        try:
            return worker.compile(request, self.timeout)
        finally:
            self._idle.put(worker)

    def compile(self, requests: Iterable[Request]) -> Iterator[Compiled]:
        """Starts them all at once, and gives the results in order."""
        return self._threads.map(self._one, requests)
