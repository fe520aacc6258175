"""The conversation with an editor: diagnostics as the user types, and code actions."""

from __future__ import annotations

import asyncio
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from operator import eq

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ascend_reduce_lint import __version__
from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.findings import Finding, Span, applied
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.errors import ParseError, SettingsError, SourceError
from ascend_reduce_lint.server.incremental import Buffer
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.reading import MARKDOWN, may_hold_kernel, refuse_if_large
from ascend_reduce_lint.source.text import Source, check_syntax, lines_of

NAME = "ascend-reduce-lint"
_QUICK_FIX = types.CodeActionKind.QuickFix.value
_FIX_ALL = f"{types.CodeActionKind.SourceFixAll.value}.{NAME}"
_PAUSE = 0.005  # seconds: long enough to read the edits that queued up during the last lint
_BOM = "\ufeff"


class Server(LanguageServer):
    def __init__(self, configuration: Callable[[], Configuration]) -> None:
        # Whole texts: pygls would apply an edit by lines that also end at a form feed, which editors' do not.
        super().__init__(NAME, __version__, types.TextDocumentSyncKind.Full)
        self._configuration = configuration
        self._buffers: dict[str, Buffer] = {}
        self._waiting: dict[str, asyncio.TimerHandle] = {}

        @self.feature(types.TEXT_DOCUMENT_DID_OPEN)
        def opened(params: types.DidOpenTextDocumentParams) -> None:
            uri = params.text_document.uri
            unnamed_guide = params.text_document.language_id == "markdown"
            self._buffers[uri] = Buffer(
                to_fs_path(uri) or (os.path.abspath(f"-{MARKDOWN[0]}") if unnamed_guide else None)
            )
            self._publish(uri)
            gc.freeze()  # what has been imported need not be searched for cycles at each keystroke

        @self.feature(types.TEXT_DOCUMENT_DID_CHANGE)
        def changed(params: types.DidChangeTextDocumentParams) -> None:
            self._publish_soon(params.text_document.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_SAVE)
        def saved(params: types.DidSaveTextDocumentParams) -> None:
            uri = params.text_document.uri
            self._buffers[uri] = Buffer(self._buffers[uri].path)
            for each in self._buffers:  # others may import from it
                self._publish_soon(each)

        @self.feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def closed(params: types.DidCloseTextDocumentParams) -> None:
            self._buffers.pop(params.text_document.uri, None)
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))

        @self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([_QUICK_FIX, _FIX_ALL]))
        def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
            with suppress(SourceError, SettingsError):  # the diagnostics say what is wrong
                return list(self._actions(params))
            return []

    def _publish_soon(self, uri: str) -> None:
        if uri in self._waiting:
            self._waiting[uri].cancel()
        self._waiting[uri] = asyncio.get_running_loop().call_later(_PAUSE, self._publish, uri)

    def _text(self, uri: str) -> str:
        return self.workspace.get_text_document(uri).source

    def _settings(self, uri: str) -> Settings | None:
        """None where there is nothing to lint. They are read each time, so an edited pyproject.toml holds at once."""
        text = self._text(uri) if uri in self._buffers else ""
        if not text:
            return None
        path = self._buffers[uri].path or os.path.join(self.workspace.root_path or os.getcwd(), "-")
        project = self._configuration().project_of(path)
        settings, data = project.settings_for(path), text.encode(errors="replace")
        if project.excludes(path, by_parents=True) or not (may_hold_kernel(data) or settings.checks_comments_of(data)):
            return None
        refuse_if_large(len(text))
        return settings

    def _findings(self, uri: str) -> list[Finding]:
        settings = self._settings(uri)
        return self._buffers[uri].findings(self._text(uri).removeprefix(_BOM), settings) if settings else []

    def _publish(self, uri: str) -> None:
        if uri not in self._buffers:
            return
        source = Source(self._text(uri))
        try:
            diagnostics = [self._diagnostic(source, finding) for finding in self._findings(uri)]
        except ParseError:
            diagnostics = []  # half-typed code is for Python's own server to report
        except Exception as error:
            cause = error if isinstance(error, SourceError | SettingsError) else f"internal error: {error!r}"
            start, severity = self._range(source, Span(1, 1, 1, 1)), types.DiagnosticSeverity.Error
            diagnostics = [types.Diagnostic(start, f"not checked: {cause}", severity, source=NAME)]
        version = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def _range(self, source: Source, span: Span) -> types.Range:
        """Editors count columns in UTF-16 or UTF-8 units, where we count characters."""

        def position(row: int, column: int) -> types.Position:
            before = source.line(row)[: column - 1] if column > 1 else ""
            return types.Position(row - 1, self.workspace.position_codec.client_num_units(before))

        return types.Range(position(*span[:2]), position(*span[2:]))

    def _diagnostic(self, source: Source, finding: Finding) -> types.Diagnostic:
        message, severity = f"{finding.message}\nhelp: {finding.help}", types.DiagnosticSeverity.Warning
        return types.Diagnostic(self._range(source, finding.span), message, severity, finding.code, source=NAME)

    def _actions(self, params: types.CodeActionParams) -> Iterator[types.CodeAction]:
        uri, asked = params.text_document.uri, params.context.only
        if not (settings := self._settings(uri)):
            return
        source = Source(self._text(uri))
        text, rows = source.text.removeprefix(_BOM), range(params.range.start.line + 1, params.range.end.line + 2)

        def here(findings: list[Finding]) -> list[Finding]:
            return [each for each in findings if each.span.row < rows.stop and each.span.end_row >= rows.start]

        # Editors ask at each move of the cursor, so the whole buffer is only analysed when there is something to offer.
        review = self._buffers[uri].review(text, settings)
        if (not asked or _QUICK_FIX in asked) and here(self._findings(uri)):
            for finding in here(review.findings):
                about = [self._diagnostic(source, finding)]
                if fix := finding.fix:
                    check_syntax(document_of(review.path, new := applied(text, fix.changes)).code)
                    title = f"{finding.code}: {finding.help}{'' if fix.safe else ' (unsafe fix)'}"
                    yield types.CodeAction(title, _QUICK_FIX, about, fix.safe, edit=self._edit(uri, new))
                silenced = self._edit(uri, review.silenced(finding)[0])
                yield types.CodeAction(f"{finding.code}: Disable for this line", _QUICK_FIX, about, edit=silenced)
        if (
            any(f"{_FIX_ALL}.".startswith(f"{getattr(kind, 'value', kind)}.") for kind in asked or ())
            and (result := review.fixed()).fixed
        ):
            yield types.CodeAction(f"{NAME}: Fix all", _FIX_ALL, edit=self._edit(uri, result.text))

    def _edit(self, uri: str, new: str) -> types.WorkspaceEdit:
        """Replaces the lines from the first that differs to the last."""
        document = self.workspace.get_text_document(uri)
        old_lines, new_lines = lines_of(document.source), lines_of(_BOM * document.source.startswith(_BOM) + new)
        start = _common(old_lines[:-1], new_lines)
        end = _common(old_lines[:start:-1], new_lines[start:][::-1])
        source = Source(document.source)
        stop = source.position(source.line_start(len(old_lines) - end + 1))
        text = "".join(new_lines[start : len(new_lines) - end])
        edits = [types.TextEdit(self._range(source, Span(start + 1, 1, *stop)), text)]
        workspace = self.client_capabilities.workspace
        if workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes:
            # With its version, the editor refuses an edit that was made for an older text.
            versioned = types.OptionalVersionedTextDocumentIdentifier(uri, document.version)
            return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(versioned, edits)])
        return types.WorkspaceEdit(changes={uri: edits})


def _common(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))
