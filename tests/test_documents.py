"""Notebooks, Markdown and snippets: the same findings as in a Python file, and no other byte changed."""

import json
import textwrap

import pytest
from samples import CONCISE, FIXED, IMPORTS, KERNEL, LAUNCH, SAFE, UNSAFE, notebook, reported, with_edits, write

from ascend_reduce_lint import fix_source, lint_source

FIXED_KERNEL = FIXED.removeprefix(IMPORTS + "\n\n").removesuffix("\n\n" + LAUNCH)


SAVED = {
    "Jupyter": lambda *cells: notebook(*cells, ensure_ascii=False).encode() + b"\n",
    "escaped": lambda *cells: notebook(*cells, indent=2).encode(),
    "one line": lambda *cells: notebook(*cells, indent=None, separators=(",", ":")).encode(),
    "one string": lambda *cells: notebook(*cells, split=False).encode(),
    "Colab's escapes": lambda *cells: notebook(*cells).replace("<", "\\u003c").encode(),
    "CRLF and BOM": lambda *cells: notebook(*cells).replace("\n", "\r\n").encode("utf-8-sig"),
    "CRLF in cells": lambda *cells: notebook(*(cell.rstrip().replace("\n", "\r\n") for cell in cells)).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_notebook_is_walked_and_fixed(cli, tmp_path, way):
    def saved(kernel):
        imports = "%matplotlib inline\n!pip install 'a \\\n  b\nimport triton\nimport triton.language as L"
        cells = imports, "%%bash\nls (", "pip install x", "", "%%time\n# 核\n" + kernel + "kernel??", LAUNCH
        return SAVED[way](*(cell.replace("tl.", "L.") for cell in cells))

    write(tmp_path, {"n.ipynb": saved(KERNEL)})
    for _ in ("uncached", "cached"):
        assert cli(*CONCISE).stdout.startswith("n.ipynb:cell 6:9:18: ARL001 [*] ")
    assert cli("--fix").returncode == 0
    assert (tmp_path / "n.ipynb").read_bytes() == saved(FIXED_KERNEL)


def test_each_format_places_a_notebooks_finding(cli, tmp_path):
    write(tmp_path, {"n.ipynb": notebook(IMPORTS, KERNEL, LAUNCH)})
    (finding,) = reported(cli)
    assert (finding["cell"], finding["location"]) == (3, {"row": 7, "column": 18})
    assert with_edits(KERNEL.rstrip(), finding["fix"]["edits"]) == FIXED_KERNEL.rstrip()
    assert "7 |         total += tl.sum(x)" in cli().stdout
    for name, place in (("github", "n.ipynb:cell 3:7:18"), ("gitlab", "Cell 3, line 7"), ("sarif", "Cell 3, line 7")):
        assert place in cli("--output-format", name).stdout
    assert "+        total_acc += x\n" in cli("--output-format", "markdown").stdout
    assert cli("--add-noqa").returncode == 0
    silenced = KERNEL.replace("tl.sum(x)", "tl.sum(x)  # noqa: ARL001")
    assert (tmp_path / "n.ipynb").read_text() == notebook(IMPORTS, silenced, LAUNCH)


@pytest.mark.parametrize(
    ("cell", "safe"),
    [
        ("WIDTH = 64", True),
        ("WIDTH = 64\nWIDTH = %env WIDTH", False),
        ("WIDTH = 64\n%timeit -n 3 -q kernel[(1,)](x, out, 9, BLOCK=65536)", False),
        ("WIDTH = (64\n  % 100)\nif WIDTH:\n    !ls", True),
    ],
)
def test_what_a_magic_does_to_sizes(cell, safe):
    text = notebook(cell, UNSAFE.replace("x.shape[0]", "WIDTH"))
    assert [finding.fix.safe for finding in lint_source(text, path="n.ipynb", select="ARL001")] == [safe]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (notebook(SAFE)[:-9], "its JSON breaks at line"),
        (json.dumps({"worksheets": [SAFE]}), "not a notebook in format 4"),
        (notebook(IMPORTS, KERNEL + "def ("), "syntax error at cell 3, line 9"),
    ],
    ids=["cut short", "format 3", "broken kernel"],
)
def test_a_broken_notebook_is_an_error(cli, tmp_path, text, cause):
    write(tmp_path, {"n.ipynb": text})
    done = cli("--fix")
    assert done.returncode == 2 and cause in done.stderr and (tmp_path / "n.ipynb").read_text() == text


def test_large_outputs_do_not_count_against_the_limit(cli):
    text = notebook(SAFE).replace("stdout", "x" * 3_000_000)
    assert len(reported(cli, "--stdin-filename", "n.ipynb", stdin=text)) == 1


def guide(kernel, margin="", opening="", fence="```", info="python"):
    body = textwrap.indent(f"{fence}{info}\n{kernel}\n{LAUNCH}{fence}\n", margin)
    body = body.replace("\n\n", f"\n{margin.rstrip()}\n")
    return f"# Vibe coding: 指南\n\n```sh\n{KERNEL}```\n\n```python\nf(...) ->\n```\n{opening}\n{body}\nThe end."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"fence": "~~~~", "info": 'py title="k.py"'},
        {"margin": "   ", "opening": "1. Step"},
        {"margin": "> "},
        {"margin": "    ", "opening": "!!! note\n"},
        {"opening": "<details>", "info": "{code-block} python"},
    ],
)
def test_a_named_guide_has_its_fences_linted(cli, tmp_path, style, newline):
    before, after = (guide(kernel, **style).replace("\n", newline) for kernel in (KERNEL, FIXED_KERNEL))
    write(tmp_path, {"g.md": before})
    (finding,) = reported(cli, "g.md")
    assert before.splitlines()[finding["location"]["row"] - 1][finding["location"]["column"] - 1 :] == "tl.sum(x)"
    assert finding["location"]["row"] > 20 and with_edits(before, finding["fix"]["edits"]) == after
    assert fix_source(before, path="g.md").text == after


def test_a_guide_is_not_walked_and_a_shortened_kernel_only_warns(cli, tmp_path):
    write(tmp_path, {"g.MD": "```python\n@triton.jit\ndef k(x, ...):\n```\n" + guide(KERNEL)})
    assert cli().returncode == 0
    for _ in ("uncached", "cached"):
        done = cli("g.MD")
        assert done.returncode == 1
        assert done.stderr.startswith("warning: g.MD: the fence at line 1 is not checked: syntax error at line 3")


@pytest.mark.parametrize("head", ["", "import triton\n", "# import triton.language as tl\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_snippet_needs_no_imports(cli, head, newline):
    before, after = (f"{head}{LAUNCH}{each}".rstrip().replace("\n", newline) for each in (KERNEL, FIXED_KERNEL))
    assert cli("--fix", "-", stdin=before.encode()).stdout == after.encode()
    (finding,) = lint_source(before)
    assert finding.span.row == 9 + bool(head)


def test_a_snippet_that_ends_in_its_loop(cli):
    text = LAUNCH + KERNEL.replace("total = 0.0", "total = 1.0").partition("\n    tl.store")[0]
    (finding,) = reported(cli, "-", stdin=text)
    assert with_edits(text, finding["fix"]["edits"]) == fix_source(IMPORTS + text).text.removeprefix(IMPORTS) != text


def test_a_name_that_the_file_binds_is_not_taken_for_triton():
    assert lint_source("import tilelang.language as tl\n" + KERNEL) == []
