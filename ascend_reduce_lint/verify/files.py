"""Reading the fixes that `verify` is to prove, and writing those that it has."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.discovery import Found
from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.runner import Runner
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.documents import Document, document_of
from ascend_reduce_lint.source.reading import may_hold_kernel, read_if_present
from ascend_reduce_lint.source.text import decode, encode_like, parse
from ascend_reduce_lint.source.writing import replace
from ascend_reduce_lint.verify.subjects import Subject

OnError = Callable[[str, str], None]


class Fixable(NamedTuple):
    path: str
    data: bytes
    document: Document
    subjects: list[Subject]
    silenced: int  # the reductions whose finding a `noqa` hides


def fixable_files(files: list[Found], configuration: Configuration, on_error: OnError) -> list[Fixable]:
    runner = Runner(configuration, "check", writes=False, cache=False, cache_dir=None)
    reports = {report.path: report for report in runner.run(files)}
    found = []
    for path, *_ in files:
        report = reports.get(path)
        if report and report.error:
            on_error(path, report.error)
            continue
        data = report.data if report else read_if_present(path) or b""
        if (report and any(finding.fix for finding in report.findings)) or _may_hide_a_fix(data):
            document = document_of(path, decode(data, path)[0])
            try:
                lint = Lint(document.code, path, runner.job(path, data).settings, keep_plans=True)
            except SourceError as error:
                on_error(path, str(error))
                continue
            found.append(
                Fixable(path, data, document, [Subject(lint, fix) for fix in lint.planned], len(lint.silenced))
            )
    return found


def _may_hide_a_fix(data: bytes) -> bool:
    return may_hold_kernel(data) and b"noqa" in data.lower()


def apply(file: Fixable, wanted: Container[Subject], on_error: OnError) -> list[Subject]:
    """Gives the fixes that were written."""
    chosen = [subject for subject in file.subjects if subject in wanted]
    # A helper's fix and its caller's were each compiled without the other, and share the buffer.
    chosen = [s for s in chosen if not any(s.function in other.users[1:] for other in chosen)]
    if chosen:
        try:
            parse(code := chosen[0].lint.rewritten([subject.fix for subject in chosen]))
            replace(file.path, file.data, encode_like(file.document.rewritten(code), file.data, file.path))
        except SourceError as error:
            on_error(file.path, str(error))
            return []
    return chosen
