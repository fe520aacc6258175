"""A report to post as a review comment. Whatever came from the user stands in a code span or a fence."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ascend_reduce_lint.engine.findings import FileReport, Fix, applied
from ascend_reduce_lint.report.diff import hunks
from ascend_reduce_lint.report.places import position, with_sources
from ascend_reduce_lint.report.terminal import counted, printable, shown_path
from ascend_reduce_lint.source.text import Source, lines_of

_MAX_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
_CONTEXT = 3


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it cannot end its own span or fence."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    ticks, padding = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def _prose(message: str) -> str:
    """A message of ours, which quotes code in backticks. That code may hold a backtick too, so the rest is escaped."""

    def escaped(piece: str) -> str:
        # A zero-width space keeps a forge from making a mention or a link of it.
        return re.sub(
            r"[@#]|:(?=\S)|(?<=www)\.", r"\g<0>&#8203;", re.sub(r"[][\\`*_<>&|~$!]", r"\\\g<0>", printable(piece))
        )

    pieces = re.split("`([^`]+)`", message.replace("``", "` `"))
    return "".join(_span(piece) if place % 2 else escaped(piece) for place, piece in enumerate(pieces))


def _diff(source: Source, fix: Fix) -> str:
    first = max(fix.changes[0].span.row - _CONTEXT, 1)
    last = min(fix.changes[-1].span.end_row + _CONTEXT, source.line_count)
    old = source.text[source.line_start(first) : source.line_start(last + 1)]
    before, after = (
        [printable(line.rstrip("\r\n")).encode() + b"\n" for line in lines_of(side)]
        for side in (old, applied(old, fix.changes, first))
    )
    body = b"".join(hunks(before, after, first)).decode()
    return f"{_ticks(body, 3)}diff\n{body}{_ticks(body, 3)}\n"


def _entries(report: FileReport) -> Iterator[str]:
    path = shown_path(report.path)
    if report.error:
        yield f"**error** {_span(path)}: {_span(report.error)}\n"
    # A kernel's findings share one fix, which follows the last of them.
    last_with = {id(finding.fix): finding for finding in report.findings}
    for finding, source in with_sources(report):
        place = _span(path + position(finding))
        entry = f"**{finding.code}** {place}: {_prose(finding.message)}. {_prose(finding.help)}.\n"
        if finding.fix and last_with[id(finding.fix)] is finding:
            owner = f" for {_span(finding.kernel)}" if finding.kernel else ""
            entry += f"\n{finding.fix.applicability.capitalize()} fix{owner}:\n\n{_diff(source, finding.fix)}"
        yield entry


def as_markdown(reports: list[FileReport]) -> str:
    findings, errors = sum(len(report.findings) for report in reports), sum(bool(report.error) for report in reports)
    tally = counted(findings, "finding") + (f", and {counted(errors, 'file')} with an error" if errors else "")
    parts, room = [f"### ascend-reduce-lint: {tally}\n"], _MAX_CHARACTERS
    for entry in (entry for report in reports for entry in _entries(report)):
        if (room := room - len(entry) - 1) < 0:
            parts.append(f"{findings + errors - (len(parts) - 1)} more would not fit in a comment.\n")
            break
        parts.append(entry)
    return "\n".join(parts)
