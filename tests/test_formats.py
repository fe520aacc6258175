"""The formats for reviews: GitLab's Code Quality report, and Markdown."""

import json

from markdown_it import MarkdownIt
from samples import FIXED, IMPORTS, SAFE, UNSAFE, named, write

from ascend_reduce_lint.engine.findings import FileReport, Finding, Span
from ascend_reduce_lint.report.markdown import as_markdown

TWICE = SAFE.replace("tl.sum(x)", "tl.sum(x)\n        total += tl.sum(x)")


def test_gitlab_fingerprints_are_unique_and_survive_a_move(cli, tmp_path):
    def report(text, **env):
        write(tmp_path, {"src/k.py": text, "src/same.py": TWICE})
        return json.loads(cli("--output-format", "gitlab", env=env).stdout)

    before = report(TWICE)
    assert before[0]["location"] == {"path": "src/k.py", "lines": {"begin": 12, "end": 12}}
    assert (before[0]["check_name"], before[0]["severity"]) == ("ARL001", "major") and before[0]["description"]
    after = report(IMPORTS + named("other") + TWICE.replace("1024", "512"))
    old, new = ({item["fingerprint"] for item in items} for items in (before, after))
    assert len(old) == 4 and old < new and len(new) == 5
    assert report(SAFE, CI_PROJECT_DIR=str(tmp_path / "src"))[0]["location"]["path"] == "k.py"


def rendered(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [*blocks, *(inline for block in blocks for inline in block.children or ())]


def test_markdown_shows_each_fix_once(cli, tmp_path):
    write(tmp_path, {"a.py": SAFE, "b.py": TWICE, "c.py": UNSAFE, "d.py": SAFE + "def ("})
    text = cli("--output-format", "markdown").stdout
    fences = [token for token in rendered(text) if token.type == "fence"]
    assert [fence.info for fence in fences] == ["diff"] * 3
    assert text.startswith("### ascend-reduce-lint: 4 findings, and 1 file with an error\n") and "Unsafe fix" in text
    header, *lines = fences[0].content.splitlines(True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert SAFE.replace(old, new) == FIXED and header.startswith(f"@@ -{SAFE[: SAFE.index(old)].count(chr(10)) + 1},")


def test_users_text_stays_text_in_markdown(cli, tmp_path):
    source = SAFE.replace("    for ", '    """\n```\n````\n<img src=x> \x1b[2J\n"""\n    for ')
    write(tmp_path, {"`<img src=x>\n# [a](b) *c* @d.py": source})
    message = "`x` and `'` <img src=x> [a](b) _c_ @team #1 www.a.b http://c `'` <b>`"
    odd = FileReport("k.py", b"x\n", [Finding("ARL101", message, "", Span(1, 1, 1, 2), "k")])
    tokens = rendered(cli("--output-format", "markdown").stdout + "\n" + as_markdown([odd]))
    assert {token.tag for token in tokens} == {"", "h3", "p", "strong", "code"}
    assert not any(token.type.startswith("html") or "\x1b" in token.content for token in tokens)
    prose = "".join(token.content for token in tokens if token.type == "text")
    assert "<img src=x> [a](b) _c_" in prose and not any(live in prose for live in ("@t", "@d", "#1", "www.a", "://"))


def test_markdown_fits_in_a_comment():
    finding = Finding("ARL101", "long " * 100, "", Span(1, 1, 1, 2), "k")
    text = as_markdown([FileReport("k.py", b"x\n", [finding] * 500)])
    assert len(text) < 65_536 and text.endswith(f"\n{500 - text.count('ARL101')} more would not fit in a comment.\n")
