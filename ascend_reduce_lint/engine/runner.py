"""A run over many files: read, look in the cache, work, write."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.discovery import Found
from ascend_reduce_lint.engine.findings import FileReport
from ascend_reduce_lint.engine.jobs import Job, Mode, Outcome, work
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.reading import may_hold_kernel, read

if TYPE_CHECKING:
    from ascend_reduce_lint.engine.cache import Cache

# Below this much source, starting workers takes longer than it saves.
_PARALLEL_BYTES = 400_000
_PROGRESS_BYTES = 4_000_000
_MAX_WORKERS = 16
Outcomes = Iterator[tuple[Job, Outcome]]
Track = Callable[[Outcomes, int], Outcomes]  # shows the progress through this many


class Runner:
    def __init__(
        self, configuration: Configuration, mode: Mode, writes: bool, cache: bool, cache_dir: str | None
    ) -> None:
        self.configuration = configuration
        self.mode = mode
        self.writes = writes
        self._caching = cache
        self._cache_dir = cache_dir
        self._caches: dict[str, Cache] = {}

    def run(self, files: list[Found], track: Track | None = None) -> list[FileReport]:
        """Reports, in the order of their paths, for the files that have anything to report."""
        reports, jobs = [], []
        for path, named, error, unchanged in files:
            try:
                if error:
                    raise SourceError(error)
                data = read(path)
            except SourceError as failure:
                reports.append(FileReport(path, b"", error=str(failure)))
                continue
            settings = self.configuration.project_of(path).settings_for(path)
            if (matters := may_hold_kernel(data) or settings.checks_comments_of(data)) or named:
                job = Job(path, data, settings, self.mode, self._caching and matters and not unchanged, unchanged)
                if (cached := self._cached(job)) is None:
                    jobs.append(job)
                elif cached.findings:
                    reports.append(cached)
        with _outcomes(jobs, track) as outcomes:
            for job, outcome in outcomes:
                report = self.finish(job, outcome)
                if report.findings or report.error or report.warnings or report.new is not None:
                    reports.append(report)
        for cache in self._caches.values():
            cache.save()
        return sorted(reports, key=lambda report: report.path)

    def job(self, path: str, data: bytes) -> Job:
        return Job(path, data, self.configuration.project_of(path).settings_for(path), self.mode)

    def _cache_for(self, job: Job) -> Cache | None:
        if not job.cached:
            return None
        folder = self._cache_dir or self.configuration.project_of(job.path).folder
        if folder not in self._caches:
            from ascend_reduce_lint.engine.cache import FOLDER, Cache

            self._caches[folder] = Cache(self._cache_dir or os.path.join(folder, FOLDER))
        return self._caches[folder]

    def _cached(self, job: Job) -> FileReport | None:
        cache = self._cache_for(job)
        findings = cache.get(job.path, job.data, job.settings) if cache else None
        if findings is None or (findings and self.mode == "add-noqa"):
            return None
        report = FileReport(job.path, job.data, findings, unsafe_fixes=job.settings.unsafe_fixes)
        # A fix is always made afresh: nothing that is written comes from the cache.
        return None if self.mode == "fix" and any(map(report.fixable, findings)) else report

    def finish(self, job: Job, outcome: Outcome) -> FileReport:
        if outcome.neighbours is not None and not outcome.warnings and (cache := self._cache_for(job)):
            cache.put(job.path, job.data, job.settings, outcome.neighbours, list(outcome.findings))
        report = FileReport(
            job.path,
            job.data,
            outcome.findings,
            outcome.new,
            outcome.changes,
            outcome.error,
            job.settings.unsafe_fixes,
            outcome.warnings,
        )
        if outcome.new is not None and self.writes:
            from ascend_reduce_lint.source.writing import replace

            try:
                replace(job.path, job.data, outcome.new)
            except SourceError as error:
                return report._replace(findings=outcome.before, new=None, changes=0, error=str(error))
        return report


@contextmanager
def _outcomes(jobs: list[Job], track: Track | None) -> Iterator[Outcomes]:
    size = sum(len(job.data) for job in jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    source: Generator[tuple[Job, Outcome]] = ((job, work(job)) for job in jobs)
    if size >= _PARALLEL_BYTES and len(jobs) > 1:
        from ascend_reduce_lint.engine.pool import in_parallel

        source = in_parallel(jobs, min(cores, len(jobs), _MAX_WORKERS, 2 * size // _PARALLEL_BYTES))
    gc.disable()
    try:
        yield track(source, len(jobs)) if track and size >= _PROGRESS_BYTES else source
    finally:
        source.close()
        gc.enable()
