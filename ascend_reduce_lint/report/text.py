"""The formats for people: full, concise, statistics, and the summary under them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ascend_reduce_lint.engine.findings import FileReport, Finding
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.report.places import position, with_sources
from ascend_reduce_lint.report.terminal import Line, counted, printable, shown_path
from ascend_reduce_lint.source.text import Source

_GUTTER = "bold blue"
_MAX_EXCERPT_ROWS = 6
_MAX_EXCERPT_WIDTH = 400


def _headline(path: str, finding: Finding, fixable: bool) -> Line:
    place = f"{position(finding)}: "
    mark = " [*]" if fixable else ""
    return [(path, "bold"), (place, ""), (finding.code, "bold red"), (mark, "cyan"), (f" {finding.message}", "")]


def concise(report: FileReport) -> Iterator[Line]:
    path = shown_path(report.path)
    return (_headline(path, finding, report.fixable(finding)) for finding in report.findings)


def full(report: FileReport) -> Iterator[Line]:
    for (finding, source), headline in zip(with_sources(report), concise(report), strict=True):
        yield from (headline, *_excerpt(source, finding), [])


def _visible(text: str) -> str:
    return printable(text[:_MAX_EXCERPT_WIDTH].replace("\t", "    "))


def _width(text: str) -> int:
    text = _visible(text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _excerpt(source: Source, finding: Finding) -> Iterator[Line]:
    span = finding.span
    margin = " " * len(str(span.end_row))

    def marked(row: int, start: int, end: int, mark: str, label: str, style: str) -> Iterator[Line]:
        line = source.line(row)
        yield [(f"{row:>{len(margin)}} | ", _GUTTER), (_visible(line), "")]
        underline = " " * _width(line[:start]) + mark * max(_width(line[start:end]), 1)
        yield [(f"{margin} | ", _GUTTER), (f"{underline} {label}".rstrip(), style)]

    yield [(f"{margin} |", _GUTTER)]
    if finding.loop_row and finding.loop_row < span.row:
        row = finding.loop_row
        yield from marked(row, len(source.indent(row)), len(source.line(row)), "-", "in this loop", _GUTTER)
        if row + 1 < span.row:
            yield [(f"{margin} :", _GUTTER)]
    last = min(span.end_row, span.row + _MAX_EXCERPT_ROWS - 1)
    for row in range(span.row, last + 1):
        start = span.column - 1 if row == span.row else len(source.indent(row))
        end = span.end_column - 1 if row == span.end_row else len(source.line(row))
        yield from marked(row, start, end, "^", RULES[finding.code].name if row == last else "", "bold red")
    yield [(f"{margin} = ", _GUTTER), ("help", "bold cyan"), (f": {finding.help}", "")]


def _fixable(reports: list[FileReport]) -> list[Finding]:
    return [finding for report in reports for finding in report.findings if report.fixable(finding)]


def statistics(reports: list[FileReport]) -> list[dict[str, object]]:
    findings = [finding for report in reports for finding in report.findings]
    fixable = Counter(finding.code for finding in _fixable(reports))
    return [
        {
            "code": code,
            "name": RULES[code].name,
            "count": n,
            "fixable": fixable[code] == n,
            "fixable_count": fixable[code],
        }
        for code, n in Counter(finding.code for finding in findings).most_common()
    ]


def statistics_line(row: dict[str, object]) -> Line:
    mark = "*" if row["fixable"] else "-" if row["fixable_count"] else " "
    return [(f"{row['count']:>5}\t", "bold"), (str(row["code"]), "bold red"), (f"\t[{mark}] {row['name']}", "")]


def summary(reports: list[FileReport]) -> Iterator[Line]:
    findings = [finding for report in reports for finding in report.findings]
    fixed = sum(report.changes for report in reports)
    if not findings and not fixed:
        if not any(report.error for report in reports):
            yield [("All checks passed!", "green")]
        return
    tally = f" ({fixed} fixed, {len(findings)} remaining)" if fixed else ""
    yield [(f"Found {counted(len(findings) + fixed, 'finding')}{tally}.", "")]
    if fixable := len(_fixable(reports)):
        yield [("[*]", "cyan"), (f" {fixable} fixable with `--fix`.", "")]
    if held := sum(bool(finding.fix) for finding in findings) - fixable:
        advice = "prove them with `verify --fix`, state sizes with `--assume`, or apply them with `--unsafe-fixes`"
        yield [(f"{counted(held, 'fix', 'fixes')} may not fit the UB: {advice}.", "")]
