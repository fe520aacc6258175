"""Settings: what they mean, which one wins, and that a wrong one is never taken silently."""

import os

import pytest
from samples import CONCISE, SAFE, TABLE, UNSAFE, names, reported, write

from ascend_reduce_lint import SettingsError, lint_source
from ascend_reduce_lint.engine.config import Configuration


def settings_of(folder, table, **flags):
    (folder / "pyproject.toml").write_text(TABLE + table)
    path = str(folder / "k.py")
    return Configuration(flags).project_of(path).settings_for(path)


@pytest.mark.parametrize("own", ['"norm.BLOCK" = 64', "norm.BLOCK = 64", "norm = { BLOCK = 64 }"])
def test_a_size_for_one_kernel_wins_there_alone(tmp_path, own):
    settings = settings_of(tmp_path, f"assume = {{ {own}, BLOCK = 128, n = 7 }}")
    assert settings.assumed_for("norm") == {"BLOCK": 64, "n": 7}
    assert settings.assumed_for("other") == {"BLOCK": 128, "n": 7}


def test_a_flag_wins_over_a_setting_that_names_the_kernel(tmp_path):
    settings = settings_of(tmp_path, "assume = { norm.BLOCK = 64 }", assume={"BLOCK": 32, "other.BLOCK": 16})
    assert (settings.assumed_for("norm"), settings.assumed_for("other")) == ({"BLOCK": 32}, {"BLOCK": 16})


@pytest.mark.parametrize("sizes", [{"BLOCK": 0}, {"k.n": 0}, {"k": {"n": -1}}, {"a.b.c": 1}, {".n": 1}, {"n": True}])
def test_a_wrong_size_is_refused(sizes):
    with pytest.raises(SettingsError, match="from 1 up"):
        lint_source("", assume=sizes)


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
        {"pyproject.toml": settings} | dict.fromkeys(["a.py", "wide/b.py", "vendored/c.py", "x/legacy.py"], UNSAFE),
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
        ("exclude = ['']", "pattern is empty"),
        ("assume = { BLOCK = 0 }", "from 1 up"),
        ("[tools.ascend-reduce-lint]", "did you mean [tool.ascend-reduce-lint]"),
        ("[tool.ascend_reduce_linter]", "did you mean [tool.ascend-reduce-lint]"),
    ],
)
def test_a_wrong_setting_is_an_error(cli, tmp_path, line, advice):
    write(tmp_path, {"pyproject.toml": f"[tool.ascend-reduce-lint]\n{line}\n"})
    done = cli()
    assert done.returncode == 2 and advice in done.stderr


@pytest.mark.parametrize("bold", ["a", "b"])
def test_each_files_own_settings_say_what_is_fixable(cli, tmp_path, bold):
    write(tmp_path, {"a/k.py": UNSAFE, "b/k.py": UNSAFE, f"{bold}/pyproject.toml": TABLE + "unsafe-fixes = true"})
    for _ in ("uncached", "cached"):
        lines = cli(*CONCISE).stdout.splitlines()
        assert [line[0] for line in lines[:2] if "[*]" in line] == [bold]
        assert lines[3].startswith("[*] 1 fixable") and lines[4].startswith("1 fix may not fit")
    assert reported(cli, "--statistics")[0]["fixable_count"] == 1


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([""], "a path is empty"),
        (["k.py", ""], "a path is empty"),
        (["--select", ""], "--select is empty"),
        (["--select", " , "], "--select is empty"),
        (["--exclude", ""], "--exclude is empty"),
        (["--assume", ""], "--assume is empty"),
        (["--assume", "BLOCK=0"], "from 1 up"),
        (["--target", ""], "unknown target"),
        (["--stdin-filename", ""], "--stdin-filename is empty"),
        (["--isolated", "--config", "k.py"], "cannot be combined"),
    ],
)
def test_a_wrong_flag_fixes_nothing(cli, tmp_path, args, cause):
    write(tmp_path, {"k.py": SAFE})
    done = cli("--fix", *args, stdin="")
    assert done.returncode == 2 and cause in done.stderr and (tmp_path / "k.py").read_text() == SAFE


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.symlink_to("gone"), "cannot read: No such file"),
        (lambda file: file.mkdir(), "cannot read: not a regular file"),
        (lambda file: file.write_text(TABLE + "exclude = ['k.py']", encoding="utf-16"), "saved as UTF-8"),
    ],
)
def test_settings_that_cannot_be_read_stop_the_run(cli, tmp_path, spoil, cause):
    write(tmp_path, {"a.py": SAFE, "z/k.py": SAFE})
    spoil(tmp_path / "z/pyproject.toml")
    done = cli("--fix")
    assert done.returncode == 2 and "pyproject.toml: " in done.stderr and cause in done.stderr
    assert {file.read_text() for file in tmp_path.rglob("*.py")} == {SAFE}


def test_an_assumed_size_that_matches_no_kernel_gets_a_warning(cli, tmp_path):
    write(tmp_path, {"k.py": SAFE.replace("other=0.0", "other=PAD") + "UNREAD = 1  # BLOK\n"})
    used, idle = ["BLOCK", "kernel.n", "PAD"], ["BLOK", "other.BLOCK", "total", "UNREAD", "out"]
    flag = ",".join(f"{name}={64 if name == 'BLOCK' else 999}" for name in used + idle)
    for args in ((), (), ("-",)):  # uncached, cached, and from standard input
        done = cli("--assume", flag, *args, stdin=(tmp_path / "k.py").read_text())
        assert done.returncode == 1 and [line.split()[2] for line in done.stderr.splitlines()] == idle
