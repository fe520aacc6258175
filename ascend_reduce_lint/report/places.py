"""Where a finding is, and the text that it points into."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_reduce_lint.engine.findings import FileReport, Finding, Span
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.text import Source, decode


def position(finding: Finding) -> str:
    """What follows the file's name, as in `:12:5` or `:cell 3:12:5`."""
    return f"{f':cell {finding.cell}' if finding.cell else ''}:{finding.span.row}:{finding.span.column}"


def span_in_file(finding: Finding) -> Span:
    """For a format that knows no cells. As in Ruff, a notebook's findings are put on its first line."""
    return Span(1, 1, 1, 1) if finding.cell else finding.span


def with_sources(report: FileReport) -> Iterator[tuple[Finding, Source]]:
    if not report.findings:
        return
    text = decode(report.new or report.data, report.path)[0]
    notebook = document_of(report.path, text) if report.findings[0].cell else None
    sources = {cell: Source(notebook.shown(cell) if notebook else text) for cell in {f.cell for f in report.findings}}
    yield from ((finding, sources[finding.cell]) for finding in report.findings)
