"""The `check` command: exit codes, formats, settings and walking."""

import json
import os
import pty
import subprocess
import sys

import pytest
from support import FIXED_SUM, SUM, kernel, launched

from ascend_reduce_lint import __version__

CONCISE = ("--output-format", "concise")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def reported(cli, *args):
    done = cli("--output-format", "json", *args)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def names(cli, *args):
    return sorted(os.path.basename(finding["filename"]) for finding in reported(cli, *args))


def test_exit_codes_through_a_fix(cli, tmp_path):
    write(tmp_path, {"k.py": SUM})
    assert [cli(*args).returncode for args in ((), ("check", "-e"), ("--diff",))] == [1, 0, 1]
    assert (tmp_path / "k.py").read_text() == SUM
    done = cli("--fix", ".")
    assert (done.returncode, done.stdout) == (0, "Found 1 finding (1 fixed, 0 remaining).\n")
    assert (tmp_path / "k.py").read_text() == FIXED_SUM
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
    write(tmp_path, {"k.py": SUM})
    lines = cli().stdout.splitlines()
    assert lines[0].startswith("k.py:12:18: ARL001 [*] ")
    assert lines[2:4] == [" 9 |     for start in range(0, n, BLOCK):", "   |     " + "-" * 32 + " in this loop"]
    assert lines[5:7] == ["12 |         total += tl.sum(x)", "   |                  ^^^^^^^^^ sum-in-loop"]


def test_json_edits_make_the_fix(cli, tmp_path):
    write(tmp_path, {"k.py": SUM})
    (finding,) = reported(cli)
    assert (finding["location"], finding["end_location"]) == ({"row": 12, "column": 18}, {"row": 12, "column": 27})
    assert finding["fix"]["applicability"] == "safe"
    text = SUM
    for edit in reversed(finding["fix"]["edits"]):
        start, end = (
            len("".join(SUM.splitlines(True)[: edit[key]["row"] - 1])) + edit[key]["column"] - 1
            for key in ("location", "end_location")
        )
        text = text[:start] + edit["content"] + text[end:]
    assert text == FIXED_SUM


def test_the_diff_applies(cli, tmp_path):
    text = SUM + "".join(SUM.replace("def kernel", f"def kernel{k}") for k in range(20))
    write(tmp_path, {"k.py": text.rstrip("\n")})
    subprocess.run(["git", "apply", "-p0"], input=cli("--diff").stdout, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "k.py").read_text() == cli("--fix", "-", stdin=text.rstrip("\n")).stdout


def test_sarif_has_rules_results_and_fixes(cli, tmp_path):
    write(tmp_path, {"a b.py": SUM})
    log = json.loads(cli("--output-format", "sarif").stdout)
    ((result,), driver) = log["runs"][0]["results"], log["runs"][0]["tool"]["driver"]
    assert log["version"] == "2.1.0" and result["ruleId"] in {rule["id"] for rule in driver["rules"]}
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b.py"
    assert len(result["fixes"][0]["artifactChanges"][0]["replacements"]) == 3


def test_users_text_stays_text(cli, tmp_path):
    source = SUM.replace("tl.sum(x)", "tl.sum(x)  # [/bold] [red] \x1b[2J")
    write(tmp_path, {"[red]a,b\n::error::x.py": source, "::warning::b.py": SUM})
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
    write(tmp_path, {"k.py": SUM})
    ours, theirs = pty.openpty()
    plain = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-m", "ascend_reduce_lint"], cwd=tmp_path, stdout=theirs, env=plain | env)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured


def test_statistics(cli, tmp_path):
    write(tmp_path, {"a.py": SUM, "b.py": launched(32768)})
    assert cli("--statistics").stdout == "    2\tARL001\t[-] sum-in-loop\n"


def test_standard_input(cli, tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.ascend-reduce-lint.per-file-ignores]\n"old/*" = ["ARL001"]'})
    assert cli(*CONCISE, "--stdin-filename", "k.py", "-", stdin=SUM).stdout.startswith("k.py:12:18")
    assert cli("--stdin-filename", "old/k.py", stdin=SUM).returncode == 0
    assert cli("--fix", "-", stdin=SUM).stdout == FIXED_SUM
    broken = cli("--fix", "-", stdin="def (")
    assert (broken.returncode, broken.stdout) == (2, "def (")


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [("# noqa", True), ("# noqa: E501, ARL001", True), ("# why  # NOQA:ARL001", True), ("# noqa: ARL002", False)],
)
def test_noqa_silences_the_finding_and_its_fix(cli, comment, silenced):
    text = SUM.replace("tl.sum(x)", f"tl.sum(x)  {comment}")
    assert (cli("--fix", "-", stdin=text).stdout == text) == silenced


def test_noqa_leaves_the_other_sum_of_an_accumulator_fixable(cli):
    text = kernel("t = 0.0\nLOOP\n    t += tl.sum(x)  # noqa: ARL001\n    t += tl.sum(x * x)\ntl.store(out_ptr, t)")
    fixed = cli("--fix", "-", stdin=text).stdout
    assert "t = 0.0" in fixed and "t += tl.sum(x)  # noqa" in fixed and "t += tl.sum(t_acc)" in fixed


def test_add_noqa(cli, tmp_path):
    files = {
        "a.py": SUM,
        "b.py": SUM.replace("tl.sum(x)", "tl.sum(x)  # noqa: E501 because"),
        "c.py": SUM.replace("tl.sum(x)", "tl.sum(x) + \\\n            1"),
        "d.py": "# ascend-reduce-lint: noqa\n" + SUM,
    }
    write(tmp_path, files)
    assert cli("--add-noqa").stderr == "Added 3 noqa directives.\n"
    assert "# noqa: E501, ARL001 because" in (tmp_path / "b.py").read_text()
    assert cli().returncode == 0


def test_settings_and_the_flags_that_win(cli, tmp_path):
    settings = """
[tool.ascend-reduce-lint]
exclude = ["vendored"]
assume = { BLOCK = 1024 }
per-file-assume = { "wide/*.py" = { BLOCK = 32768 } }
per-file-ignores = { "legacy.py" = ["ARL0"] }
"""
    write(
        tmp_path,
        {"pyproject.toml": settings} | dict.fromkeys(["a.py", "wide/b.py", "vendored/c.py", "x/legacy.py"], SUM),
    )
    grades = [(os.path.basename(f["filename"]), f["fix"]["applicability"]) for f in reported(cli)]
    assert grades == [("a.py", "safe"), ("b.py", "unsafe")]
    assert {f["fix"]["applicability"] for f in reported(cli, "--assume", "BLOCK=64")} == {"safe"}
    assert names(cli, "vendored/c.py") == ["c.py"]
    assert names(cli, "--force-exclude", "vendored/c.py") == []
    assert len(names(cli, "--isolated")) == 4
    write(tmp_path, {"pyproject.toml": '[tool.ascend-reduce-lint]\nignore = ["ARL001"]\nunsafe-fixes = true'})
    assert names(cli, "a.py") == [] and names(cli, "--select", "ARL001", "a.py") == ["a.py"]
    fix = ("--select", "ARL001", "--assume", "BLOCK=32768", "--fix", "a.py")
    assert (cli(*fix, "--no-unsafe-fixes").returncode, cli(*fix).returncode) == (1, 0)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("unsafe_fixes = true", "did you mean 'unsafe-fixes'"),
        ('select = ["ALR001"]', "did you mean 'ARL001'"),
        ('select = "ARL001"', "a list of strings"),
        ("select = [", "pyproject.toml"),
    ],
)
def test_a_wrong_setting_is_an_error(cli, tmp_path, line, advice):
    write(tmp_path, {"pyproject.toml": f"[tool.ascend-reduce-lint]\n{line}\n"})
    done = cli()
    assert done.returncode == 2 and advice in done.stderr


def test_walking_agrees_with_git_and_skips_environments(cli, tmp_path):
    ignored = ["build/a.py", "src/gen_b.py", "top.py", "src/deep/x/c.py", "src/own/d.py", "logs/keep.py"]
    kept = ["src/gen_keep.py", "src/top.py", "src/own/e.py", "src/build.py"]
    rules = {
        ".gitignore": "build/\ngen_*.py\n!gen_keep.py\n/top.py\n**/deep/**\nlogs\n!logs/keep.py\n",
        "src/own/.gitignore": "[a-d].py",
    }
    write(tmp_path, dict.fromkeys(ignored + kept, SUM) | rules)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    by_git = subprocess.run(
        ["git", "ls-files", "-o", "--exclude-standard", "*.py"], cwd=tmp_path, capture_output=True, text=True
    )
    write(tmp_path, {"env/pyvenv.cfg": "", "env/f.py": SUM})
    for path in (".", "src"):
        assert (
            [os.path.relpath(f["filename"], tmp_path) for f in reported(cli, path)]
            == by_git.stdout.split()
            == sorted(kept)
        )


def test_the_cache_follows_content_settings_and_neighbours(cli, tmp_path):
    uses = "from sizes import WIDTH\n" + launched("WIDTH")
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
    write(tmp_path, {"k.py": FIXED_SUM})
    assert grade() == []


def test_a_file_without_kernels_loads_no_heavy_package(cli, tmp_path):
    write(tmp_path, {"plain.py": "x = 1\n", "k.py": SUM})

    def loaded(name):
        report = cli(*CONCISE, name, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return {"libcst", "rich", "triton", "torch"} & {line.split("|")[-1].strip() for line in report.splitlines()}

    assert (loaded("plain.py"), loaded("k.py")) == (set(), {"libcst"})
