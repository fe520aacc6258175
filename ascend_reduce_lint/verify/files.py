"""Reading the fixes that `verify` is to prove, and writing those that it has."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.discovery import discover
from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.runner import Runner
from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.text import decode, encode_like, parse
from ascend_reduce_lint.source.writing import replace
from ascend_reduce_lint.verify.subjects import Subject

OnError = Callable[[str, str], None]


class Fixable(NamedTuple):
    path: str
    data: bytes
    subjects: list[Subject]


def fixable_files(paths: list[str], configuration: Configuration, on_error: OnError) -> list[Fixable]:
    runner = Runner(configuration, "check", writes=False, cache=False, cache_dir=None)
    found = []
    for report in runner.run(discover(paths, configuration)):
        if report.error:
            on_error(report.path, report.error)
        elif any(finding.fix for finding in report.findings):
            lint = Lint(
                decode(report.data)[0], report.path, runner.job(report.path, report.data).settings, keep_plans=True
            )
            found.append(Fixable(report.path, report.data, [Subject(lint, fix) for fix in lint.planned]))
    return found


def apply(file: Fixable, proved: set[Subject], on_error: OnError) -> list[Subject]:
    """Gives the fixes that were written."""
    chosen = [subject for subject in file.subjects if subject in proved]
    # A helper's fix and its caller's were each compiled without the other, and share the buffer.
    chosen = [s for s in chosen if not any(s.function in other.users[1:] for other in chosen)]
    if chosen:
        try:
            parse(text := chosen[0].lint.rewritten([subject.fix for subject in chosen]))
            replace(file.path, file.data, encode_like(text, file.data))
        except SourceError as error:
            on_error(file.path, str(error))
            return []
    return chosen
