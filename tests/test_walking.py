"""The walk lists the files that git lists, less those that the settings exclude."""

import os
import random

import pytest
from samples import TABLE, commit_all, git, write

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.discovery import discover


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


def walked(folder, **flags):
    return [os.path.relpath(file.path, folder) for file in discover([str(folder)], Configuration(flags))]


def by_git(folder):
    return sorted(git(folder, "ls-files", "-zco", "--exclude-standard", "*.py").split("\0")[:-1])


def touch(folder, *paths):
    write(folder, dict.fromkeys(paths, ""))


FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "b/a/b/", "x.py/", "a b/"]
FILES = ["a.py", "b.py", "k1.py", "#c.py", "!d.py", "e f.py", "[g].py", "核.py"]
PARTS = ["a", "b", "*", "**", "*.py", "a.py", "?.py", "[a-b].py", "[!a]*", "k[[:digit:]].py", "x.py", "a*", "a b"]
PARTS += ["\\#c.py", "\\!d.py", "e\\ f.py", "\\[g].py", "核.py", "*a**", "#c.py", " a.py"]


def random_rules(rng):
    def line():
        start, end = (
            rng.choice(["", "", "!", "!", "/", "!/"]),
            rng.choice(["", "", "", "/", "/", "  ", "\r", "[", "\\"]),
        )
        return start + "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3]))) + end

    return "\n".join(line() for _ in range(rng.randint(0, 4))) + "\n"


def test_random_ignore_files(tmp_path, request):
    touch(tmp_path, *(folder + file for folder in FOLDERS for file in FILES))
    git(tmp_path, "init", "-q")
    places = (".gitignore", ".git/info/exclude", "a/.gitignore", "b/a/.gitignore")
    sizes = set()
    for seed in range(request.config.getoption("kernels")):
        rng = random.Random(seed)
        write(tmp_path, rules := {place: random_rules(rng) for place in places})
        listed = by_git(tmp_path)
        assert walked(tmp_path) == listed, rules
        if inner := by_git(tmp_path / "a/b"):
            assert walked(tmp_path / "a/b") == inner, rules
        sizes.add(len(listed))
    assert len(sizes) > 10


def test_a_worktree_uses_its_repositorys_exclude_file(tmp_path):
    touch(main := tmp_path / "main", "kept.py")
    commit_all(main)
    git(main, "worktree", "add", "-q", tree := tmp_path / "tree")
    write(main, {".git/info/exclude": "/src/local.py\n"})
    touch(tree, "src/local.py", "src/new.py")
    assert walked(tree) == by_git(tree) == ["kept.py", "src/new.py"]
    assert walked(tree / "src") == ["new.py"]


def test_a_nested_repository_has_only_its_own_rules(tmp_path):
    touch(tmp_path, "gen.py", "own.py", "inner/gen.py", "inner/own.py", "skipped/k.py")
    for folder in ("", "inner", "skipped"):
        git(tmp_path / folder, "init", "-q")
    write(tmp_path, {".gitignore": "gen.py\nskipped\n", "inner/.git/info/exclude": "own.py\n"})
    assert walked(tmp_path) == ["inner/gen.py", "own.py"]
    assert walked(tmp_path / "inner") == by_git(tmp_path / "inner") == ["gen.py"]


def test_a_tracked_file_is_not_ignored(tmp_path):
    touch(tmp_path, "build/deep/added.py", "build/deep/made.py", "build/other/made.py")
    write(tmp_path, {".gitignore": "build/\n"})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-f", "build/deep/added.py")
    assert walked(tmp_path) == by_git(tmp_path) == ["build/deep/added.py"]
    assert len(walked(tmp_path, **{"respect-gitignore": False})) == 3


def test_the_users_own_ignore_file(tmp_path, own_git_settings):
    touch(tmp_path, "a.py", "b.py")
    git(tmp_path, "init", "-q")
    write(own_git_settings, {".config/git/ignore": "a.py\n", "other": "b.py\n"})
    assert walked(tmp_path) == by_git(tmp_path) == ["b.py"]
    git(tmp_path, "config", "core.excludesFile", "~/other")
    assert walked(tmp_path) == by_git(tmp_path) == ["a.py"]


def test_ignore_files_hold_without_git(tmp_path, monkeypatch):
    touch(tmp_path, "a.py", "b.py", "c.py", "env/pyvenv.cfg", "env/d.py")
    write(tmp_path, {".gitignore": "a.py\n", ".git/info/exclude": "b.py\n"})
    monkeypatch.setenv("PATH", "")
    assert walked(tmp_path) == ["c.py"]


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("ops", ["ops/deep/norm_b.py", "ops/norm_a.py", "src/ops/k.py"]),
        ("./ops/", ["ops/deep/norm_b.py", "ops/norm_a.py"]),
        ("{root}/ops", ["ops/deep/norm_b.py", "ops/norm_a.py"]),
        ("k.py", ["k.py", "src/ops/k.py"]),
        ("ops/*.py", ["ops/deep/norm_b.py", "ops/norm_a.py"]),
        ("ops/**/norm_?.py", ["ops/deep/norm_b.py", "ops/norm_a.py"]),
        ("**/ops/k.py", ["src/ops/k.py"]),
        ("norm_[^a].py", ["ops/deep/norm_b.py"]),
        ("op", []),
    ],
)
def test_what_a_settings_pattern_means(tmp_path, pattern, excluded):
    touch(tmp_path, *(files := ["k.py", "ops/deep/norm_b.py", "ops/norm_a.py", "src/ops/k.py"]))
    write(tmp_path, {"pyproject.toml": f"{TABLE}exclude = ['{pattern.format(root=tmp_path)}']"})
    assert sorted(set(files) - set(walked(tmp_path))) == excluded
    forced = Configuration({"force-exclude": True})
    assert [file for file in files if forced.skips_named(str(tmp_path / file))] == excluded
