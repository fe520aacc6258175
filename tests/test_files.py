"""Nobody's work is lost, and one bad file costs only itself."""

import ast
import errno
import os
import re
import textwrap

import pytest
from samples import FIXED, IMPORTS, KERNEL, LAUNCH, SAFE, named

from ascend_reduce_lint import SourceError, fix_source
from ascend_reduce_lint.engine import jobs, pool
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.source import writing
from ascend_reduce_lint.source.text import parse

AWKWARD = "try :\n    pass\nexcept OSError :\n    x = ( 1 ,\\\n 2 )\n\x0c\n"
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "GBK": lambda text: ("# coding: gbk\n" + text.replace(".to(tl.float32)", ".to(tl.float32)  # 读取")).encode("gbk"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feed and odd spacing": lambda text: (AWKWARD + text.replace("    for", "\x0c    for")).encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "wide characters": lambda text: text.replace(", BLOCK):", ", BLOCK):  # 求和😀\u2028。").encode(),
    "indented": lambda text: re.sub(
        r"(?s)@triton.*?\n\n", lambda kernel: "if True:\n" + textwrap.indent(kernel[0], "  "), text, count=1
    ).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_byte_outside_the_fix_stays(cli, tmp_path, way):
    (file := tmp_path / "k.py").write_bytes(SAVED[way](SAFE))
    assert cli("--fix").returncode == 0
    assert file.read_bytes() == SAVED[way](FIXED)


def test_a_loop_that_ends_the_file():
    text = IMPORTS + LAUNCH + KERNEL.replace("total = 0.0", "total = 1.0").partition("\n    tl.store")[0]
    assert fix_source(text).text.endswith("        total_acc += x\n    total += tl.sum(total_acc)")


def test_a_write_keeps_the_mode_and_follows_a_symlink(cli, tmp_path):
    (real := tmp_path / "real.py").write_text(SAFE)
    real.chmod(0o750)
    (link := tmp_path / "link.py").symlink_to(real)
    assert cli("--fix", "link.py", "real.py").returncode == 0
    assert link.is_symlink() and real.read_text() == FIXED and real.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [(lambda file: file.chmod(0o444), "read-only"), (lambda file: os.link(file, file.with_name("twin")), "hard links")],
)
def test_a_file_that_cannot_be_replaced_stays(cli, tmp_path, prepare, cause):
    (file := tmp_path / "k.py").write_text(SAFE)
    prepare(file)
    done = cli("--fix")
    assert done.returncode == 2 and cause in done.stderr and "ARL001" in done.stdout and file.read_text() == SAFE


@pytest.mark.parametrize(
    ("trouble", "raised"), [(OSError(errno.ENOSPC, "No space"), SourceError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_an_interrupted_write_leaves_the_original_alone(tmp_path, monkeypatch, trouble, raised):
    def fail(_):
        raise trouble

    (file := tmp_path / "k.py").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        writing.replace(str(file), b"old", b"new")
    assert file.read_bytes() == b"old" and list(tmp_path.iterdir()) == [file]


def test_a_file_edited_meanwhile_is_not_overwritten(tmp_path):
    (file := tmp_path / "k.py").write_bytes(b"edited")
    with pytest.raises(SourceError, match="changed"):
        writing.replace(str(file), b"old", b"new")
    assert file.read_bytes() == b"edited"


def test_a_rewrite_that_does_not_parse_is_never_written(monkeypatch):
    monkeypatch.setattr("ascend_reduce_lint.engine.linter.apply_edits", lambda text, _: text + "not a statement (")
    outcome = jobs.work(jobs.Job("/k.py", SAFE.encode(), Settings(), "fix"))
    assert outcome.new is None and "left unchanged" in outcome.error


BAD = {
    "syntax error at line": (SAFE + "def (").encode(),
    "cannot decode": SAFE.encode() + b"# \xff\n",
    "nested": SAFE.replace("tl.sum(x)", f"tl.sum({' + '.join('x' * 5000)})").encode(),
    "too large": (SAFE + "#" * 2**21).encode(),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_costs_only_itself(cli, tmp_path, cause):
    (tmp_path / "bad.py").write_bytes(BAD[cause])
    (tmp_path / "good.py").write_text(SAFE)
    done = cli("--fix")
    assert (
        done.returncode == 2 and re.match(f"error: bad.py: .*{cause}", done.stderr) and "Traceback" not in done.stderr
    )
    assert (tmp_path / "bad.py").read_bytes() == BAD[cause] and (tmp_path / "good.py").read_text() == FIXED


def test_generated_kernels_are_within_the_limits():
    long_expression = SAFE.replace("tl.sum(x)", f"tl.sum({' + '.join('x' * 900)})")
    long_chain = SAFE.replace("        total +=", "        x = x * 0.5\n" * 5000 + "        total +=")
    assert fix_source(long_expression).fixed and fix_source(long_chain).fixed


def test_a_dead_worker_costs_one_file(monkeypatch):
    monkeypatch.setattr(pool, "work", lambda job: os._exit(1) if job.path == "/7.py" else jobs.work(job))
    outcomes = pool.in_parallel([jobs.Job(f"/{n}.py", SAFE.encode(), Settings(), "check") for n in range(30)], 2)
    found = {job.path: len(outcome.findings) or outcome.error for job, outcome in outcomes}
    assert found == {f"/{n}.py": 1 for n in range(30)} | {"/7.py": "the process that checked it died"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_long_file_parses_in_parts_as_it_does_whole(newline):
    kernels = "".join(named(f"k{number}") for number in range(150))
    text = f"{SAFE}{kernels}\n\nTEMPLATE = '''{kernels}'''\n{kernels}".replace("\n", newline)
    assert ast.dump(parse(text), include_attributes=True) == ast.dump(ast.parse(text), include_attributes=True)
    with pytest.raises(SourceError, match=f"at line {text.count(newline) + 1}:"):
        parse(f"{text}def f(:{kernels}")
