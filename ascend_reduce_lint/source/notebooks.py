"""The code cells of a Jupyter notebook. A rewrite touches only the `source` of the cells that change."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ascend_reduce_lint.errors import ParseError
from ascend_reduce_lint.source.documents import Cell, Cells, has_kernel, plain_lines, syntax_error_in
from ascend_reduce_lint.source.edits import Edit, apply_edits
from ascend_reduce_lint.source.magics import is_python, without_magics
from ascend_reduce_lint.source.text import lines_of

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Notebook(Cells):
    def __init__(self, text: str) -> None:
        self._sources = _sources(text)
        cells = []
        for number, source in self._sources.items():
            lines = lines_of(source)
            cell = Cell(lines, lines_of(without_magics("".join(plain_lines(lines)))), number=number)
            if not (error := syntax_error_in(cell)):
                cells.append(cell)
            elif has_kernel(cell):  # any other may be a magic without its sign, as in `pip install triton`
                raise ParseError(error.at(f"cell {number}, line {error.row}"))
        super().__init__(text, cells)

    def shown(self, cell: int | None) -> str:
        return self._sources[cell or 0]

    def with_cells(self, changed: list[tuple[Cell, str]]) -> str:
        text = self.text
        cells = list(_items(text, _member(text, text.index("{"), "cells")[0]))
        edits = []
        for cell, source in changed:
            start, end = _member(text, cells[(cell.number or 0) - 1][0], "source")
            edits.append(Edit(start, end, _spelled_like(text[start:end], source)))
        return apply_edits(text, edits)


def _sources(text: str) -> dict[int, str]:
    """The Python cells, by their place among all cells."""
    try:
        notebook = json.loads(text) if text.strip() else {"cells": []}
        about = notebook.get("metadata") or {}
        language = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language")
        cells = enumerate(notebook["cells"] if "python" in (language or "python").lower() else (), 1)
        sources = {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}
    except json.JSONDecodeError as error:
        raise ParseError(f"not a notebook: its JSON breaks at line {error.lineno}: {error.msg}") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise ParseError("not a notebook in format 4, which has `cells`, each with `cell_type` and `source`") from None
    return {number: source for number, source in sources.items() if is_python(source)}


def _items(text: str, opening: int) -> Iterator[tuple[int, int, Any]]:
    """Where each item of the array at `opening` starts and ends, and its value. An object gives keys and values."""
    end = opening + 1
    while (gap := _BETWEEN.match(text, end)) and text[gap.end()] not in "]}":
        value, end = _DECODER.raw_decode(text, gap.end())
        yield gap.end(), end, value


def _member(text: str, opening: int, key: str) -> tuple[int, int]:
    items = _items(text, opening)
    return {name: (start, end) for (_, _, name), (start, end, _) in zip(items, items, strict=True)}[key]


def _spelled_like(old: str, source: str) -> str:
    """JSON for the source in the layout of the old one. A line that stays keeps its own escapes."""
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=old.isascii())
    items = list(_items(old, 0))
    known = {value: old[start:end] for start, end, value in items}
    opening, closing = old[: items[0][0]], old[items[-1][1] :]
    comma = old[items[0][1] : items[1][0]] if len(items) > 1 else "," + opening[1:]
    lines = (known.get(line) or json.dumps(line, ensure_ascii=old.isascii()) for line in lines_of(source))
    return opening + comma.join(lines) + closing
