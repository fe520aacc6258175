"""The Python in a file: all of it, or its cells. The analysis sees one module either way."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from ascend_reduce_lint.errors import ParseError, SourceError
from ascend_reduce_lint.source.reading import MARKDOWN, MAX_BYTES, NOTEBOOK, may_hold_kernel, refuse_if_large
from ascend_reduce_lint.source.text import check_syntax, lines_of, unbound

# A statement, so that no fix can take it for a part of the function above.
_CELL_END = "pass  # the end of a cell, for ascend-reduce-lint\n"
_IMPORTS = {"triton": "import triton\n", "tl": "import triton.language as tl\n"}
# Most files show at a glance that they need neither.
_USUAL_IMPORTS = {name: re.compile(rf"\n *(?:from \S+ )?import (?:[\w., ]* )?{name}[\r\n,]") for name in _IMPORTS}


class Cell(NamedTuple):
    """A notebook's cell, a Markdown fence, or a snippet."""

    lines: list[str]  # as the user wrote them
    code: list[str]  # for each of them, a line of Python that ends with "\n"
    first_row: int = 1  # in the text that rows are reported in: the file, or a notebook's cell
    number: int | None = None  # of a notebook's cell, from 1

    def margin(self, index: int) -> str:
        """What stands before the code on a line, such as the `> ` of a quotation."""
        return self.lines[index].rstrip("\r\n").removesuffix(self.code[index][:-1])

    def written(self, code: str, start: int = 0, end: int | None = None) -> str:
        """What to put in place of the lines from `start` to `end`, for their code to be this."""
        old = self.lines[start:end]
        margin = next((self.margin(i) for i, line in enumerate(self.code) if line.strip() and self._is_plain(i)), "")
        newline = next((line[len(line.rstrip("\r\n")) :] for line in old[:1]), "") or "\n"
        kept: dict[str, deque[str]] = defaultdict(deque)
        for line, own in zip(self.code[start:end], old, strict=True):
            kept[line].append(own if own.endswith(("\r", "\n")) else own + newline)
        text = "".join(kept[line].popleft() if kept[line] else margin + line[:-1] + newline for line in lines_of(code))
        return text if old[-1].endswith(("\r", "\n")) else text.removesuffix(newline)

    def _is_plain(self, index: int) -> bool:
        return self.lines[index].rstrip("\r\n").endswith(self.code[index][:-1])


class Document:
    """A Python file."""

    def __init__(self, text: str) -> None:
        self.text = self.code = text
        self.warnings: list[str] = []

    def rewritten(self, code: str) -> str:
        """The file's text, with this in place of `self.code`."""
        return code

    def shown(self, cell: int | None) -> str:
        """The text that a finding's rows count in."""
        return self.text


class Cells(Document):
    """Pieces of Python that run one after another, so that an import in one holds in the others."""

    def __init__(self, text: str, cells: Sequence[Cell]) -> None:
        super().__init__(text)
        self.cells = [cell for cell in cells if cell.lines]
        self._paddings: list[int] = []
        self._starts: list[int] = []
        pieces, rows = [], 0
        for cell in self.cells:
            # Outside a notebook the code keeps the file's rows, which a message may name.
            padding = max(cell.first_row - 1 - rows, 0)
            self._paddings.append(padding)
            self._starts.append(rows + padding + 1)
            pieces.append("\n" * padding + "".join(cell.code) + _CELL_END)
            rows += padding + len(cell.code) + 1
        self.code = "".join(pieces)
        self.code += "".join(_IMPORTS[name] for name in _missing_imports(self.code))

    def place(self, row: int) -> tuple[Cell, int]:
        """The cell that holds a row of the code, and the index of the line in it."""
        number = bisect_right(self._starts, row) - 1
        return self.cells[number], row - self._starts[number]

    def rewritten(self, code: str) -> str:
        *pieces, _ = code.split(_CELL_END)
        if len(pieces) != len(self.cells):
            raise SourceError("not fixed: a fix crosses the end of a cell")
        new = (piece[padding:] for piece, padding in zip(pieces, self._paddings, strict=True))
        pairs = zip(self.cells, new, strict=True)
        return self.with_cells([(cell, cell.written(own)) for cell, own in pairs if own != "".join(cell.code)])

    def with_cells(self, changed: list[tuple[Cell, str]]) -> str:
        lines = lines_of(self.text)
        for cell, text in reversed(changed):
            lines[cell.first_row - 1 : cell.first_row - 1 + len(cell.lines)] = [text]
        return "".join(lines)


def plain_lines(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") + "\n" for line in lines]


def syntax_error_in(cell: Cell) -> ParseError | None:
    try:
        refuse_if_large(len(code := "".join(cell.code)))
        check_syntax(code)
    except ParseError as error:
        return error
    return None


def has_kernel(cell: Cell) -> bool:
    return may_hold_kernel(("triton " + "".join(cell.code)).encode(errors="replace"))


def _missing_imports(code: str) -> list[str]:
    if "@triton.jit" not in code:
        return []
    lines = f"\n{code}"
    doubtful = [name for name, usual in _USUAL_IMPORTS.items() if f"{name}." in code and not usual.search(lines)]
    # A code generator has the decorator only inside its strings.
    return unbound(code, doubtful) if doubtful and re.search(r"[\r\n][ \t\f]*@triton\.jit", lines) else []


def document_of(path: str | None, text: str) -> Document:
    suffix = os.path.splitext(path or "")[1].lower()
    if suffix == NOTEBOOK:
        from ascend_reduce_lint.source.notebooks import Notebook

        return Notebook(text)
    if suffix in MARKDOWN:
        from ascend_reduce_lint.source.markdown import Markdown

        return Markdown(text)
    if len(text) <= MAX_BYTES and _missing_imports(text):
        return Cells(text, [Cell(lines := lines_of(text), plain_lines(lines))])
    return Document(text)
