"""Running jobs on all cores. A worker that dies costs the one file that killed it."""

from __future__ import annotations

import gc
import multiprocessing
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from ascend_reduce_lint.engine.jobs import Job, Outcome, work

_CHUNK = 12


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process handles Ctrl-C
    gc.disable()
    gc.freeze()


def _work_on(jobs: list[Job]) -> list[Outcome]:
    return [work(job) for job in jobs]


def _attempt(chunks: list[list[Job]], workers: int) -> Iterator[list[Outcome] | None]:
    """The outcomes of each chunk in order, or None where the pool broke first."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(workers, context, _prepare_worker)
    futures = []
    try:
        try:
            for chunk in chunks:
                futures.append(pool.submit(_work_on, chunk))
        except BrokenProcessPool:
            pass
        for future in futures:
            yield None if future.exception() else future.result()
        yield from [None] * (len(chunks) - len(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel(jobs: list[Job], workers: int) -> Iterator[tuple[Job, Outcome]]:
    size = max(min(_CHUNK, len(jobs) // (4 * workers)), 1)
    chunks = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    lost: list[Job] = []
    for chunk, outcomes in zip(chunks, _attempt(chunks, workers), strict=True):
        if outcomes is None:
            lost += chunk
        else:
            yield from zip(chunk, outcomes, strict=True)
    while lost:
        # With one worker and one job at a time, the first job without an outcome is the culprit.
        retried, lost = lost, []
        for position, outcomes in enumerate(_attempt([[job] for job in retried], 1)):
            yield retried[position], outcomes[0] if outcomes else Outcome(error="the process that checked it died")
            if outcomes is None:
                lost = retried[position + 1 :]
                break
