"""The formats for programs: JSON, GitHub annotations, GitLab Code Quality and SARIF."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ascend_reduce_lint import __version__
from ascend_reduce_lint.engine.findings import Change, FileReport, Finding, Span
from ascend_reduce_lint.lints.catalog import RULES, page_of
from ascend_reduce_lint.report.markdown import as_markdown
from ascend_reduce_lint.report.places import position, span_in_file, with_sources
from ascend_reduce_lint.report.terminal import printable, shown_path

# A kernel's findings share its edits. Repeating them without end would make the output grow as a square.
_MAX_REPEATS = 32


def _with_changes(reports: list[FileReport]) -> Iterator[tuple[str, Finding, tuple[Change, ...]]]:
    for report in reports:
        repeats: Counter[int] = Counter()
        for finding in report.findings:
            repeats[id(finding.fix)] += 1
            shown = finding.fix.changes if finding.fix and repeats[id(finding.fix)] <= _MAX_REPEATS else ()
            yield report.path, finding, shown


def _locations(span: Span) -> dict[str, Any]:
    return {
        "location": {"row": span.row, "column": span.column},
        "end_location": {"row": span.end_row, "column": span.end_column},
    }


def as_json(reports: list[FileReport]) -> str:
    items = []
    for path, finding, changes in _with_changes(reports):
        edits = [{"content": change.text, **_locations(change.span)} for change in changes]
        fix = finding.fix and {"applicability": finding.fix.applicability, "message": finding.help, "edits": edits}
        head = {"code": finding.code, "name": RULES[finding.code].name, "message": finding.message}
        place = {"filename": path, "cell": finding.cell, **_locations(finding.span), "kernel": finding.kernel}
        items.append(json.dumps({**head, "help": finding.help, **place, "fix": fix}))
    return "[\n" + ",\n".join(items) + "\n]\n" if items else "[]\n"


def _escaped(text: str, special: str = "") -> str:
    for character in f"%\r\n{special}":
        text = text.replace(character, f"%{ord(character):02X}")
    return printable(text)


def as_github(reports: list[FileReport]) -> str:
    lines = []
    for report in reports:
        path = shown_path(report.path)
        file = f"file={_escaped(path, ':,')}"
        if report.error:
            lines.append(f"::error title=ascend-reduce-lint,{file}::{_escaped(report.error)}\n")
        for finding in report.findings:
            span = span_in_file(finding)
            # GitHub takes columns only for an annotation on one line.
            columns = f",col={span.column},endColumn={span.end_column}" if span.row == span.end_row else ""
            place = f"{file},line={span.row},endLine={span.end_row}{columns}"
            text = _escaped(f"{path}{position(finding)}: {finding.code} {finding.message}\n{finding.help}")
            lines.append(f"::error title=ascend-reduce-lint ({finding.code}),{place}::{text}\n")
    return "".join(lines)


def _in_cell(finding: Finding) -> str:
    return f"Cell {finding.cell}, line {finding.span.row}: " if finding.cell else ""


def as_gitlab(reports: list[FileReport]) -> str:
    items = []
    repeats: Counter[tuple[str, ...]] = Counter()
    for report in reports:
        path = os.path.relpath(report.path, os.environ.get("CI_PROJECT_DIR") or os.curdir).replace(os.sep, "/")
        for finding, source in with_sources(report):
            row, column, end_row, end_column = finding.span
            code = source.text[source.line_start(row) + column - 1 : source.line_start(end_row) + end_column - 1]
            # No row and no message: neither moving the kernel nor resizing its block makes it a new finding.
            identity = (path, finding.kernel, finding.code, "".join(code.split()))
            repeats[identity] += 1
            span = span_in_file(finding)
            items.append(
                {
                    "check_name": finding.code,
                    "description": printable(f"{finding.code}: {_in_cell(finding)}{finding.message}"),
                    "severity": "major",
                    "fingerprint": hashlib.sha256(ascii((identity, repeats[identity])).encode()).hexdigest()[:32],
                    "location": {"path": path, "lines": {"begin": span.row, "end": span.end_row}},
                }
            )
    return json.dumps(items, indent=2) + "\n"


def _region(span: Span) -> dict[str, int]:
    return {"startLine": span.row, "startColumn": span.column, "endLine": span.end_row, "endColumn": span.end_column}


def _artifact(path: str) -> dict[str, str]:
    from pathlib import Path
    from urllib.parse import quote

    shown = shown_path(path)
    return {"uri": Path(path).as_uri() if os.path.isabs(shown) else quote(os.fsencode(shown.replace(os.sep, "/")))}


def as_sarif(reports: list[FileReport]) -> str:
    results = []
    for path, finding, changes in _with_changes(reports):
        result: dict[str, Any] = {
            "ruleId": finding.code,
            "level": "error",
            "message": {"text": f"{_in_cell(finding)}{finding.message}. {finding.help}."},
            "locations": [
                {"physicalLocation": {"artifactLocation": _artifact(path), "region": _region(span_in_file(finding))}}
            ],
        }
        if changes and finding.fix and not finding.cell:
            replacements = [{"deletedRegion": _region(c.span), "insertedContent": {"text": c.text}} for c in changes]
            change = {"artifactLocation": _artifact(path), "replacements": replacements}
            grade = {"applicability": finding.fix.applicability}
            result["fixes"] = [
                {"description": {"text": finding.help}, "artifactChanges": [change], "properties": grade}
            ]
        results.append(result)
    rules = [
        {
            "id": code,
            "name": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": page_of(code)},
            "help": {"text": page_of(code), "markdown": page_of(code)},
        }
        for code, rule in RULES.items()
    ]
    failures = [
        {
            "message": {"text": report.error},
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(report.path)}}],
        }
        for report in reports
        if report.error
    ]
    run = {
        "tool": {"driver": {"name": "ascend-reduce-lint", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return (
        json.dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
        + "\n"
    )


FORMATS: dict[str, Callable[[list[FileReport]], str]] = {
    "json": as_json,
    "github": as_github,
    "gitlab": as_gitlab,
    "sarif": as_sarif,
    "markdown": as_markdown,
}
