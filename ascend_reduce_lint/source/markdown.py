"""The Python fences of a Markdown file."""

from __future__ import annotations

import re
import textwrap

from markdown_it import MarkdownIt

from ascend_reduce_lint.source.documents import Cell, Cells, has_kernel, plain_lines, syntax_error_in
from ascend_reduce_lint.source.magics import without_magics
from ascend_reduce_lint.source.reading import refuse_if_large
from ascend_reduce_lint.source.text import lines_of

# Also as Quarto, Pandoc and MyST write it: `{python}`, `{.python}`, `{code-block} python`.
_PYTHON = re.compile(r"(?i)(?:\{code[-\w]*\} +|\{ *\.?)?(?:i?python3?|py3?|triton)(?![-\w])")


class Markdown(Cells):
    def __init__(self, text: str) -> None:
        refuse_if_large(len(text))
        lines, cells, warnings = lines_of(text), [], []
        # Without indented code blocks, a fence inside an admonition or a tab of MkDocs is seen too.
        parser = MarkdownIt("commonmark", {"html": False}).disable(["code", "inline"])
        for fence in parser.parse(text):
            if fence.type == "fence" and fence.map and _PYTHON.match(fence.info.strip()):
                code = lines_of(without_magics("".join(plain_lines(lines_of(_dedented(fence.content))))))
                first = fence.map[0] + 1
                cell = Cell(lines[first : first + len(code)], code, first + 1)
                if not (error := syntax_error_in(cell)):
                    cells.append(cell)
                elif has_kernel(cell):  # a guide may well shorten its code, so this is no error
                    warnings.append(
                        f"the fence at line {first} is not checked: {error.at(f'line {first + error.row}')}"
                    )
        super().__init__(text, cells)
        self.warnings = warnings


def _dedented(code: str) -> str:
    return textwrap.dedent(code) if code.lstrip("\n").startswith((" ", "\t")) else code
