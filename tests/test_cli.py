"""The `check` command: exit codes, formats, settings and walking."""

import json
import os
import pty
import subprocess
import sys

import pytest
from samples import CONCISE, FIXED, SAFE, TABLE, UNSAFE, named, reported, with_edits, write

from ascend_reduce_lint import __version__


def test_exit_codes_through_a_fix(cli, tmp_path):
    write(tmp_path, {"k.py": SAFE})
    assert [cli(*args).returncode for args in ((), ("check", "-e"), ("--diff",))] == [1, 0, 1]
    assert (tmp_path / "k.py").read_text() == SAFE
    done = cli("--fix", ".")
    assert (done.returncode, done.stdout) == (0, "Found 1 finding (1 fixed, 0 remaining).\n")
    assert (tmp_path / "k.py").read_text() == FIXED
    assert cli().stdout == "All checks passed!\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["missing.py"], "missing.py: cannot read"),
        (["--select", "ARL01"], "did you mean 'ARL"),
        (["--target", "Ascend91B"], "did you mean 'Ascend910B'"),
        (["--assume", "BLOCK=big"], "BLOCK=4096"),
        (["--fix", "--add-noqa"], "cannot be combined"),
        (["rule", "ARL999"], "unknown rule"),
    ],
)
def test_a_bad_call_exits_2_and_says_why(cli, args, cause):
    done = cli(*args)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr


def test_version(cli):
    assert cli("--version").stdout == f"ascend-reduce-lint {__version__}\n"


def test_full_marks_the_reduction_and_its_loop(cli, tmp_path):
    write(tmp_path, {"k.py": SAFE})
    lines = cli().stdout.splitlines()
    assert lines[0].startswith("k.py:12:18: ARL001 [*] ")
    assert lines[2:4] == [" 9 |     for start in range(0, n, BLOCK):", "   |     " + "-" * 32 + " in this loop"]
    assert lines[5:7] == ["12 |         total += tl.sum(x)", "   |                  ^^^^^^^^^ sum-in-loop"]


def test_json_edits_make_the_fix(cli, tmp_path):
    write(tmp_path, {"k.py": SAFE})
    (finding,) = reported(cli)
    assert (finding["location"], finding["end_location"]) == ({"row": 12, "column": 18}, {"row": 12, "column": 27})
    assert finding["fix"]["applicability"] == "safe"
    assert with_edits(SAFE, finding["fix"]["edits"]) == FIXED


@pytest.mark.parametrize("tool", [("git", "apply", "-p0"), ("patch", "-p0", "--batch")])
def test_the_diff_applies_whatever_the_files_are_called(cli, tmp_path, tool):
    long = (SAFE + "".join(named(f"k{number}") for number in range(20))).rstrip("\n")
    odd = [
        "a b.py",
        "in here/c.py",
        " lead.py",
        'q"uote.py',
        "tab\t.py",
        "new\nline.py",
        "back\\slash.py",
        "核 函数.py",
    ]
    write(tmp_path, {"k.py": long} | dict.fromkeys(odd, SAFE))
    subprocess.run(tool, input=cli("--diff").stdout, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "k.py").read_text() == cli("--fix", "-", stdin=long).stdout != long
    assert {(tmp_path / name).read_text() for name in odd} == {FIXED}


def test_sarif_has_rules_results_and_fixes(cli, tmp_path):
    write(tmp_path, {"a b.py": SAFE})
    log = json.loads(cli("--output-format", "sarif").stdout)
    ((result,), driver) = log["runs"][0]["results"], log["runs"][0]["tool"]["driver"]
    assert log["version"] == "2.1.0" and result["ruleId"] in {rule["id"] for rule in driver["rules"]}
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b.py"
    assert len(result["fixes"][0]["artifactChanges"][0]["replacements"]) == 3
    assert all(rule["id"] in rule["fullDescription"]["text"] for rule in driver["rules"])


def test_users_text_stays_text(cli, tmp_path):
    source = SAFE.replace("tl.sum(x)", "tl.sum(x)  # [/bold] [red] \x1b[2J")
    write(tmp_path, {"[red]a,b\n::error::x.py": source, "::warning::b.py": SAFE})
    github = cli("--output-format", "github").stdout.splitlines()
    assert len(github) == 2 and all(
        line.startswith("::error title=ascend-reduce-lint (ARL001),file=") for line in github
    )
    assert "file=[red]a%2Cb%0A%3A%3Aerror%3A%3Ax.py," in github[1]
    assert not any(line.startswith("::") for line in cli().stdout.splitlines())
    coloured = cli(env={"FORCE_COLOR": "1"}).stdout
    assert "# [/bold] [red] \\x1b[2J" in coloured and "\x1b[1m" in coloured


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(tmp_path, env, coloured):
    write(tmp_path, {"k.py": SAFE})
    ours, theirs = pty.openpty()
    plain = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-m", "ascend_reduce_lint"], cwd=tmp_path, stdout=theirs, env=plain | env)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured


def test_statistics(cli, tmp_path):
    write(tmp_path, {"a.py": SAFE, "b.py": UNSAFE})
    assert cli("--statistics").stdout == "    2\tARL001\t[-] sum-in-loop\n"


def test_standard_input(cli, tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.ascend-reduce-lint.per-file-ignores]\n"old/*" = ["ARL001"]'})
    assert cli(*CONCISE, "--stdin-filename", "k.py", "-", stdin=SAFE).stdout.startswith("k.py:12:18")
    assert cli("--stdin-filename", "old/k.py", stdin=SAFE).returncode == 0
    assert cli("--fix", "-", stdin=SAFE).stdout == FIXED
    broken = cli("--fix", "-", stdin="def (")
    assert (broken.returncode, broken.stdout) == (2, "def (")


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [("# noqa", True), ("# noqa: E501, ARL001", True), ("# why  # NOQA:ARL001", True), ("# noqa: ARL002", False)],
)
def test_noqa_silences_the_finding_and_its_fix(cli, comment, silenced):
    text = SAFE.replace("tl.sum(x)", f"tl.sum(x)  {comment}")
    assert (cli("--fix", "-", stdin=text).stdout == text) == silenced


def test_noqa_leaves_the_other_sum_of_an_accumulator_fixable(cli):
    text = SAFE.replace("tl.sum(x)", "tl.sum(x)  # noqa: ARL001\n        total += tl.sum(x * x)")
    fixed = cli("--fix", "-", stdin=text).stdout
    assert all(line in fixed for line in ("total = 0.0", "total += tl.sum(x)  # noqa", "total += tl.sum(total_acc)"))


def test_add_noqa(cli, tmp_path):
    files = {
        "a.py": SAFE,
        "b.py": SAFE.replace("tl.sum(x)", "tl.sum(x)  # noqa: E501 because"),
        "c.py": SAFE.replace("tl.sum(x)", "tl.sum(x) + \\\n            1"),
        "d.py": "# ascend-reduce-lint: noqa\n" + SAFE,
    }
    write(tmp_path, files)
    assert cli("--add-noqa").stderr == "Added 3 noqa directives.\n"
    assert "# noqa: E501, ARL001 because" in (tmp_path / "b.py").read_text()
    assert cli().returncode == 0


def test_the_cache_follows_content_settings_and_neighbours(cli, tmp_path):
    uses = "from sizes import WIDTH\n" + UNSAFE.replace("x.shape[0]", "WIDTH")
    write(tmp_path, {"k.py": uses, "sizes.py": "WIDTH = 64"})

    def grade(*args):
        return [finding["fix"]["applicability"] for finding in reported(cli, *args)]

    assert grade() == grade() == ["safe"]
    (shard,) = (tmp_path / ".ascend_reduce_lint_cache").glob("[!.]*")
    written = shard.stat().st_mtime_ns
    assert reported(cli) == reported(cli, "--no-cache") and shard.stat().st_mtime_ns == written
    assert grade("--assume", "BLOCK=32768") == ["unsafe"] and grade() == ["safe"]
    write(tmp_path, {"sizes.py": "WIDTH = 32768"})
    assert grade() == ["unsafe"]
    shard.write_bytes(shard.read_bytes().replace(b"false", b"true"))
    assert grade() == grade("--cache-dir", "k.py/impossible") == ["unsafe"]
    write(tmp_path, {"k.py": FIXED})
    assert grade() == []


def test_a_file_without_kernels_loads_no_heavy_package(cli, tmp_path):
    write(tmp_path, {"sub/plain.py": "x = 1\n", "k.py": SAFE, ".gitignore": "build/\n*.so\n", "pyproject.toml": TABLE})

    def loaded(name):
        report = cli(*CONCISE, name, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        heavy = {"libcst", "rich", "triton", "torch", "pathspec", "pygls", "markdown_it"}
        return heavy & {line.split("|")[-1].strip() for line in report.splitlines()}

    assert (loaded("sub"), loaded("k.py")) == (set(), {"libcst"})


def test_a_file_named_like_a_standard_module_is_not_run(cli, tmp_path):
    write(tmp_path, {f"{name}.py": "raise SystemExit(9)\n" + SAFE for name in ("copy", "typing", "click")})
    assert len(reported(cli)) == 3
