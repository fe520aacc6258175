"""A file's text, addressed the way `ast` addresses it."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, TypeVar

from ascend_reduce_lint.errors import ParseError, SourceError
from ascend_reduce_lint.source.reading import MARKDOWN, NOTEBOOK

if TYPE_CHECKING:
    from symtable import SymbolTable

Located = ast.expr | ast.stmt
_Tree = TypeVar("_Tree")
_PAGE_BREAK = re.compile(r"^[ \t\f]*\f")
_PART = 40_000
_NEXT_DEFINITION = re.compile(r"\n\r?\n(?=@|def |class )")
_LINE_END = re.compile(r"\r\n|\r|\n")


def decode(data: bytes, path: str = "") -> tuple[str, str]:
    """Return the text, with its own line endings, and the encoding that Python would read it in."""
    try:
        # Only Python declares an encoding. Elsewhere `# Coding: a guide` is a heading, and only a BOM counts.
        head = BOM_UTF8 * data.startswith(BOM_UTF8) if path.lower().endswith((NOTEBOOK, *MARKDOWN)) else data
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        return data.decode(encoding), encoding
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise SourceError(f"cannot decode: {error}") from None


def lines_of(text: str) -> list[str]:
    """With their endings. str.splitlines would also split at form feeds, which Python does not count as line ends."""
    return io.StringIO(text, newline="").readlines()


def parse(text: str) -> ast.Module:
    """Python's parser takes twice the memory of the tree that it builds, so a long text is given to it in parts."""
    body: list[ast.stmt] = []
    start, rows, size = 0, 0, _PART
    while cut := _NEXT_DEFINITION.search(text, start + size):
        try:
            body += _parsed(ast.parse, "\n" * rows + text[start : cut.end()]).body
        except ParseError:
            size *= 2  # the cut may lie inside a string
        else:
            start, rows, size = cut.end(), rows + len(_LINE_END.findall(text, start, cut.end())), _PART
    module = _parsed(ast.parse, "\n" * rows + text[start:])
    module.body[:0] = body
    return module


def _symbols(text: str) -> SymbolTable:
    from symtable import symtable

    return _parsed(lambda code: symtable(code, "<source>", "exec"), text)


def check_syntax(text: str) -> None:
    """Quicker than `parse`, as it builds no tree."""
    try:
        _symbols(text)
    except SourceError:
        parse(text)  # the symbol table also objects to things that are not syntax


def parses(text: str) -> bool:
    try:
        check_syntax(text)
    except SourceError:
        return False
    return True


def unbound(text: str, names: list[str]) -> list[str]:
    """Those of the names that the code reads as globals, but never binds. Code that does not parse has none."""
    try:
        scopes = [_symbols(text)]
    except SourceError:
        return []
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [scope.lookup(name) for scope in scopes for name in names if name in scope.get_identifiers()]
    read, bound = ({each.get_name() for each in symbols if each.is_local() == local} for local in (False, True))
    return sorted(read - bound)


def _parsed(parser: Callable[[str], _Tree], text: str) -> _Tree:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return parser(text)
    except SyntaxError as error:
        raise ParseError(error.msg if error.lineno else f"syntax error: {error.msg}", error.lineno or 0) from None
    except ValueError as error:
        raise ParseError(f"cannot parse: {error}") from None
    except (RecursionError, MemoryError):
        raise ParseError("cannot parse: the code is nested too deeply") from None


class Source:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        lines = lines_of(self.text)
        ends_open = lines and lines[-1][-1] not in "\r\n"
        return [0, *accumulate(map(len, lines)), *(() if ends_open else (len(self.text),))]

    @property
    def line_count(self) -> int:
        return len(self._line_starts) - 1

    def line_start(self, row: int) -> int:
        return self._line_starts[row - 1]

    def line(self, row: int) -> str:
        return self.text[self.line_start(row) : self.line_start(row + 1)].rstrip("\r\n")

    def line_end(self, row: int) -> int:
        return self.line_start(row) + len(self.line(row))

    def newline(self, row: int) -> str:
        """The line ending in use at `row`."""
        return self.text[self.line_end(row) : self.line_start(row + 1)] or (self.newline(row - 1) if row > 1 else "\n")

    def indent(self, row: int) -> str:
        line = self.line(row)
        return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]

    def rows(self, statement: ast.stmt) -> dict[int, str]:
        """A statement's whole lines, without its own indentation or the form feeds that Python ignores before it."""
        indent = self.indent(statement.lineno)
        span = range(statement.lineno, last_row(statement) + 1)
        return {row: _PAGE_BREAK.sub("", self.line(row)).removeprefix(indent) for row in span}

    def _offset(self, row: int, utf8_column: int) -> int:
        return self.line_start(row) + len(self.line(row).encode()[:utf8_column].decode())

    def start(self, node: Located) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self._offset(last_row(node), node.end_col_offset or 0)

    def position(self, offset: int) -> tuple[int, int]:
        """The row and column of an offset, both counted from 1, in characters."""
        row = bisect_right(self._line_starts, offset, hi=self.line_count)
        return row, offset - self.line_start(row) + 1

    def stands_alone(self, statement: ast.stmt) -> bool:
        """Whether no other code shares a row with it."""
        before = self.text[self.line_start(statement.lineno) : self.start(statement)]
        after = self.text[self.end(statement) : self.line_end(last_row(statement))].strip(" \t\f;")
        continued = statement.lineno > 1 and self.line(statement.lineno - 1).endswith("\\")
        return not before.strip() and not continued and after[:1] in ("", "#")

    def code(self, node: Located, last: Located | None = None) -> str:
        """A node's text, or that of all up to `last`, with plain line ends, indented relative to its first line."""
        first, *rest = _LINE_END.split(self.text[self.start(node) : self.end(last or node)])
        indent = self.indent(node.lineno)
        return "\n".join([first, *(line.removeprefix(indent) for line in rest)])


def last_row(node: Located) -> int:
    return node.end_lineno or node.lineno


def encode_like(new: str, old: bytes, path: str = "") -> bytes:
    """Encode a file's new text as its old bytes were, BOM included."""
    text, encoding = decode(old, path)
    if text.encode(encoding) != old:
        raise SourceError(f"not fixed: writing it back as {encoding} would change other bytes")
    return new.encode(encoding)
