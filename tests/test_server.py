"""The language server, as an editor sees it through a real connection."""

import random
import re
import signal

import pytest
from samples import COMMAND, FIXED, IMPORTS, KERNEL, LAUNCH, SAFE, TABLE, UNSAFE, named, write

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.server import incremental
from benchmarks.editor import Editor

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    connected = Editor([*COMMAND, "server"], tmp_path_factory.mktemp("workspace"))
    yield connected
    assert connected.close() == 0


@pytest.fixture
def uri(editor, tmp_path):
    yield (address := (tmp_path / "核 k.py").as_uri())
    editor.notify("textDocument/didClose", textDocument={"uri": address})
    assert editor.diagnostics(address) == []


def offset(text, position, encoding="utf-16"):
    codec, width = UNITS[encoding]
    *above, line = re.findall(r".*\n|.*", text)[: position["line"] + 1]
    return len("".join(above)) + len(line.encode(codec)[: position["character"] * width].decode(codec))


def edited(text, edits, encoding="utf-16"):
    (edit,) = edits
    start, end = (offset(text, edit["range"][side], encoding) for side in ("start", "end"))
    return text[:start] + edit["newText"] + text[end:]


def actions(editor, uri, line, **context):
    place = {"line": line, "character": 0}
    where = {"textDocument": {"uri": uri}, "range": {"start": place, "end": place}}
    return editor.request("textDocument/codeAction", **where, context={"diagnostics": [], **context})


def rows(diagnostics):
    return [diagnostic["range"]["start"]["line"] + 1 for diagnostic in diagnostics]


def test_diagnostics_follow_the_unsaved_buffer(editor, uri, tmp_path):
    write(tmp_path, {"核 k.py": FIXED})
    (diagnostic,) = editor.open(uri, SAFE)
    assert (diagnostic["code"], diagnostic["source"]) == ("ARL001", "ascend-reduce-lint")
    assert rows(editor.change(uri, "\n\n" + SAFE)) == [14]
    assert editor.change(uri, SAFE + "def (") == [] == actions(editor, uri, 11)
    assert rows(editor.change(uri, SAFE + named("other"))) == [12, 26]
    assert editor.change(uri, FIXED) == []


@pytest.mark.parametrize("saved", [str, lambda text: text.replace("\n", "\r\n"), "\ufeff{}".format, str.rstrip])
def test_the_fix_and_the_noqa_as_actions(editor, uri, saved):
    editor.open(uri, text := saved(SAFE))
    fix, noqa = actions(editor, uri, 11)
    assert fix["isPreferred"] and edited(text, fix["edit"]["changes"][uri]) == saved(FIXED)
    silenced = SAFE.replace("tl.sum(x)", "tl.sum(x)  # noqa: ARL001")
    assert edited(text, noqa["edit"]["changes"][uri]) == saved(silenced)
    assert actions(editor, uri, 3) == []


def test_fix_all_leaves_an_unsafe_fix_which_is_offered_by_name(editor, uri):
    unsafe = named("other", UNSAFE.removeprefix(IMPORTS))
    _, second = rows(editor.open(uri, SAFE + unsafe))
    (everything,) = actions(editor, uri, 0, only=["source.fixAll"])
    assert edited(SAFE + unsafe, everything["edit"]["changes"][uri]) == FIXED + unsafe
    offered, _ = actions(editor, uri, second - 1)
    assert offered["title"].endswith("(unsafe fix)") and not offered["isPreferred"]


@pytest.mark.parametrize("encoding", UNITS)
def test_positions_after_chinese_text_and_emoji(tmp_path, encoding):
    text = "# \x0c 😀\n" + SAFE.replace("total +=", '"求和😀\u2028"; total +=') + "# 完 😀"
    capabilities = {
        "general": {"positionEncodings": [encoding]},
        "workspace": {"workspaceEdit": {"documentChanges": True}},
    }
    editor = Editor([*COMMAND, "server"], tmp_path, capabilities)
    assert editor.started["capabilities"]["positionEncoding"] == encoding
    (diagnostic,) = editor.open(uri := "untitled:Untitled-1", text)
    start, end = (offset(text, diagnostic["range"][side], encoding) for side in ("start", "end"))
    assert text[start:end] == "tl.sum(x)"
    (change,) = actions(editor, uri, 12)[0]["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": uri, "version": 0}
    assert edited(text, change["edits"], encoding) == fix_source(text).text != text
    editor.process.terminate()
    assert editor.process.wait(timeout=30) == -signal.SIGTERM


def test_settings_and_neighbours_are_read_as_they_change(editor, uri, tmp_path):
    text = "from sizes import WIDTH\n" + UNSAFE.replace("x.shape[0]", "WIDTH")
    write(tmp_path, {"sizes.py": "WIDTH = 64"})
    assert "unsafe" not in editor.open(uri, text)[0]["message"]
    write(tmp_path, {"sizes.py": "WIDTH = 32768"})
    assert "unsafe" in editor.change(uri, text)[0]["message"]
    for setting in ("ignore = ['ALL']", "exclude = ['*k.py']"):
        write(tmp_path, {"pyproject.toml": TABLE + setting})
        assert editor.change(uri, text) == []
    write(tmp_path, {"pyproject.toml": TABLE + "selct = []"})
    editor.notify("textDocument/didSave", textDocument={"uri": uri})
    assert "did you mean 'select'" in editor.diagnostics(uri)[0]["message"]


def test_a_guide(editor):
    assert rows(editor.open("untitled:guide", f"Text\n\n```python\n{KERNEL}{LAUNCH}```\n", "markdown")) == [10]


LINKED = (
    UNSAFE.replace("x.shape[0]", "width()")
    + "\n\nWIDE = 512\n\n\ndef width():\n    return WIDE\n"
    + "\n\n@triton.jit\ndef scaled(x):\n    return x * 2\n"
    + named("calls").replace("tl.sum(x)", "tl.sum(scaled(x))")
    + named("alone")
)
EDITS = [
    ("WIDE = 512", "WIDE = 32768"),
    ("return WIDE", "return WIDE * 64"),
    ("return x * 2", "return x * unknown(x)"),
    ("BLOCK=1024", "BLOCK=x.shape[0]"),
    ("def alone", "def calls"),
    ("    total = 0.0", "    # a line\n    total = 0.0"),
    ("tl.sum(x)", "tl.sum(x)  # noqa"),
    ("import triton.language as tl", "import tilelang.language as tl"),
    ("\n\nWIDE", "\n# ascend-reduce-lint: noqa\nWIDE"),
]


def test_after_any_edit_the_findings_are_those_of_a_whole_lint():
    rng, buffer, text, seen = random.Random(0), incremental.Buffer(None), LINKED, set()
    for _ in range(150):
        old, new = rng.choice(EDITS)
        text = text.replace(new, old, 1) if new in text and rng.random() < 0.9 else text.replace(old, new, 1)
        whole = [finding[:5] for finding in lint_source(text)]
        assert [finding[:5] for finding in buffer.findings(text, Settings())] == whole
        seen.add(tuple(whole))
        text = text if whole else LINKED
    assert len(seen) > 10


def test_an_edit_costs_only_the_kernel_that_it_reaches(monkeypatch):
    buffer, linted = incremental.Buffer(None), []
    before = buffer.findings(LINKED, Settings())
    review = buffer.review
    monkeypatch.setattr(buffer, "review", lambda text, settings: linted.append(text) or review(text, settings))
    assert len(buffer.findings(LINKED.replace("x * 2", "x * 3"), Settings())) == len(before) == 3
    assert [re.findall(r"jit\ndef (\w+)", text) for text in linted] == [["scaled", "calls"]]
