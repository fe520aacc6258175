"""The work on one file's bytes. It touches no file, so a worker that dies in it loses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.files.reading import may_hold_kernel, refuse_if_large
from ascend_reduce_lint.files.source import decode, encode_like, parse
from ascend_reduce_lint.findings import Finding
from ascend_reduce_lint.settings import Settings

Mode = Literal["check", "fix", "add-noqa"]


class Job(NamedTuple):
    path: str
    data: bytes
    settings: Settings
    mode: Mode


class Outcome(NamedTuple):
    findings: Sequence[Finding] = ()  # those left in `new`, where there is one
    new: bytes | None = None
    before: Sequence[Finding] = ()  # the findings as the file stands, where there is a `new`
    changes: int = 0
    neighbours: dict[str, str | None] | None = None  # the other files that the findings depend on
    error: str | None = None


def work(job: Job) -> Outcome:
    try:
        return _work(job)
    except SourceError as error:
        return Outcome(error=str(error))
    except Exception as error:  # a bug of ours costs one file, not the run
        return Outcome(error=f"internal error, please report it: {type(error).__name__}: {error}")


def _work(job: Job) -> Outcome:
    refuse_if_large(len(job.data))
    text, _ = decode(job.data)
    if not may_hold_kernel(job.data):
        parse(text)
        return Outcome()
    # A run that meets no kernel should not pay for loading the analysis.
    from ascend_reduce_lint.cache import digest
    from ascend_reduce_lint.linter import Lint, fix_all

    lint = Lint(text, job.path, job.settings)
    findings, new, changes = lint.findings, text, 0
    if job.mode == "fix":
        new, fixed, findings = fix_all(lint)
        changes = len(fixed)
    elif job.mode == "add-noqa" and findings:
        (new, changes), findings = lint.directives.added_for(findings), []
        parse(new)
    if changes:
        return Outcome(findings, encode_like(new, job.data), lint.findings, changes)
    return Outcome(findings, neighbours={path: digest(data) for path, data in lint.program.resolver.files_read.items()})
