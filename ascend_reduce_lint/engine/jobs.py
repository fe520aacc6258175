"""The work on one file's bytes. It writes no file, so a worker that dies in it loses nothing."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from importlib import import_module
from itertools import cycle
from typing import Literal, NamedTuple

from ascend_reduce_lint.engine.findings import Finding
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.reading import MAX_SCANNED_BYTES, NOTEBOOK, may_hold_kernel, refuse_if_large
from ascend_reduce_lint.source.screen import may_reduce_in_kernel
from ascend_reduce_lint.source.text import check_syntax, decode, encode_like

_LARGE_BYTES = 150_000
_MAX_SYNTAX_CHECKED_BYTES = 2**20
_GENERATIONS = cycle([*[0] * 499, 2])  # now and then, what outlived its file too
Mode = Literal["check", "fix", "add-noqa"]


class Job(NamedTuple):
    path: str
    data: bytes
    settings: Settings
    mode: Mode
    cached: bool = False  # whether the outcome is wanted for the cache
    unchanged: frozenset[int] = frozenset()


class Outcome(NamedTuple):
    findings: Sequence[Finding] = ()  # those left in `new`, where there is one
    new: bytes | None = None
    before: Sequence[Finding] = ()  # the findings as the file stands, where there is a `new`
    changes: int = 0
    neighbours: dict[str, str | None] | None = None  # the other files that the findings depend on
    error: str | None = None
    warnings: Sequence[str] = ()


def load_analysis_for(jobs: list[Job]) -> None:
    """Before workers are forked, so that they share it and do not each import it."""
    if any(may_reduce_in_kernel(job.data.decode("latin-1")) for job in jobs):
        import_module("ascend_reduce_lint.engine.review")
        import_module("libcst")


def work(job: Job) -> Outcome:
    collects = gc.isenabled()
    try:
        return _work(job)
    except SourceError as error:
        return Outcome(error=str(error))
    except Exception as error:  # a bug of ours costs one file, not the run
        return Outcome(error=f"internal error, please report it: {type(error).__name__}: {error}")
    finally:
        # A file's tree and graph die together. The runner turns the collector off, so that it passes over them once.
        if not collects:
            gc.disable()
            gc.collect(next(_GENERATIONS))


def _work(job: Job) -> Outcome:
    refuse_if_large(len(job.data), MAX_SCANNED_BYTES)
    document = document_of(job.path, decode(job.data, job.path)[0])
    code, warnings = document.code, document.warnings
    if not (job.settings.checks_comments_of(job.data) or (may_hold_kernel(job.data) and may_reduce_in_kernel(code))):
        if len(code) <= _MAX_SYNTAX_CHECKED_BYTES:
            check_syntax(code)
        return Outcome(neighbours={}, warnings=warnings)
    refuse_if_large(len(code) if job.path.lower().endswith(NOTEBOOK) else len(job.data))
    if len(code) > _LARGE_BYTES:
        gc.enable()  # its kernels' graphs must not pile up
    # A run that meets no kernel should not pay for loading the analysis.
    from ascend_reduce_lint.engine.review import Review

    review = Review(document, job.path, job.settings, job.unchanged)
    new, changes = "", 0
    if job.mode == "fix":
        new, fixed, findings, before = review.fixed()
        changes = len(fixed)
    else:
        findings = before = review.findings
        if job.mode == "add-noqa" and findings:
            (new, changes), findings = review.silenced(), []
    if changes:
        return Outcome(findings, encode_like(new, job.data, job.path), before, changes, warnings=warnings)
    if not job.cached:
        return Outcome(findings, warnings=warnings)
    from ascend_reduce_lint.engine.cache import digest

    neighbours = {path: digest(data) for path, data in review.files_read.items()}
    return Outcome(findings, neighbours=neighbours, warnings=warnings)
