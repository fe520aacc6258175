"""Running jobs on all cores. A worker that dies costs the one file that killed it, and none outlives the run."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from ascend_reduce_lint.engine.jobs import Job, Outcome, load_analysis_for, work

_CHUNK = 12
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else None)


def _end_with_parent() -> None:
    """Also after a SIGKILL, and in the middle of a job. A worker that lived on would hold standard output open."""
    _CONTEXT.parent_process().join()
    os._exit(1)


def _serve(connection: Connection, jobs: list[Job]) -> None:
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_IGN)  # the main process handles it, and ends us
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    gc.freeze()
    with suppress(EOFError, OSError):
        while True:
            connection.send([work(jobs[number]) for number in connection.recv()])


def in_parallel(jobs: list[Job], workers: int) -> Generator[tuple[Job, Outcome]]:
    """The outcomes as they arrive. Closing the generator ends the workers at once."""
    if _CONTEXT.get_start_method() == "fork":
        load_analysis_for(jobs)
    waiting: deque[range] = deque()
    while (start := waiting[-1].stop if waiting else 0) < len(jobs):
        # Smaller towards the end, so that the workers finish together.
        waiting.append(range(start, start + max(min(_CHUNK, (len(jobs) - start) // (4 * workers)), 1)))
    busy: dict[Connection, range] = {}
    processes = []

    def hand_out(connection: Connection) -> None:
        if waiting:
            busy[connection] = waiting.popleft()
            with suppress(OSError):  # its death is noticed when its answer is read
                connection.send(busy[connection])

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                ours, theirs = _CONTEXT.Pipe()
                process = _CONTEXT.Process(target=_serve, args=(theirs, jobs), daemon=True)
                process.start()
                processes.append(process)
                theirs.close()
                hand_out(ours)
            for connection in wait(list(busy)):
                assert isinstance(connection, Connection)
                chunk = busy.pop(connection)
                try:
                    outcomes = connection.recv()
                except (EOFError, OSError):
                    if len(chunk) > 1:  # one by one, to find the file that killed it
                        waiting.extend(range(number, number + 1) for number in chunk)
                        continue
                    outcomes = [Outcome(error="the process that checked it died")]
                else:
                    hand_out(connection)
                yield from zip((jobs[number] for number in chunk), outcomes, strict=True)
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
