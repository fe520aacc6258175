"""`--changed-since` in real repositories."""

import textwrap

import pytest
from samples import FIXED, IMPORTS, KERNEL, SAFE, commit_all, git, named, notebook, reported, write

A, B, C = map(named, "abc")


def changed(cli, *args):
    return sorted(finding["kernel"] for finding in reported(cli, "--changed-since", "HEAD", *args))


def edited(text):
    return text.replace("total = 0.0", "total = 1.0")


@pytest.mark.parametrize(
    ("files", "kernels"),
    [
        ({}, []),
        ({"k.py": IMPORTS + A + edited(B)}, ["b"]),
        ({"k.py": IMPORTS + C + B + "\n# moved down\n" + A}, ["c"]),
        ({"k.py": IMPORTS + A.replace("i < n", "(i<n)").replace("0.0\n", "0.0  # start\n") + B}, []),
        ({"k.py": IMPORTS + A + "class K:" + textwrap.indent(B, "    ")}, []),
        ({"k.py": IMPORTS + A, "new 核/m.py": IMPORTS + B}, []),
        ({"k.py": "", "n.ipynb": notebook(IMPORTS, edited(A), B)}, ["a"]),
        ({"copy.py": IMPORTS + B}, ["b"]),
        ({"k.py": IMPORTS + edited(A) + B, "copy.py": IMPORTS + B}, ["a", "b"]),
        ({"k.py": IMPORTS + A + B + B}, ["b"]),
        ({"quiet.py": IMPORTS + C}, ["c"]),
    ],
    ids=["same", "edited", "moved", "reformatted", "indented", "split", "notebook", "copy", "both", "twice", "noqa"],
)
def test_only_kernels_that_differ(cli, tmp_path, files, kernels):
    quiet = IMPORTS + C.replace("tl.sum(x)", "tl.sum(x)  # noqa: ARL001")
    write(tmp_path, {"k.py": IMPORTS + A + B, "quiet.py": quiet, "broken.py": IMPORTS + KERNEL + "def ("})
    commit_all(tmp_path)
    write(tmp_path, files)
    assert changed(cli) == kernels


def test_commits_since_the_ref_and_a_renamed_file(cli, tmp_path):
    write(tmp_path, {"src/old.py": IMPORTS + A + B})
    base = commit_all(tmp_path)
    git(tmp_path, "mv", "src/old.py", "src/new.py")
    write(tmp_path, {"src/new.py": IMPORTS + A + B + C})
    commit_all(tmp_path)
    assert len(reported(cli)) == 3  # and the cache now holds them all
    assert changed(cli) == [] and changed(cli, "--changed-since", base, "src") == ["c"]
    assert len(reported(cli)) == 3


def test_a_fix_leaves_the_unchanged_kernels(cli, tmp_path):
    write(tmp_path, {"k.py": IMPORTS + A})
    commit_all(tmp_path)
    write(tmp_path, {"k.py": SAFE + A})
    assert cli("--fix", "--changed-since", "HEAD").returncode == 0
    assert (tmp_path / "k.py").read_text() == FIXED + A


def test_a_submodule_that_did_not_move_is_unchanged(cli, tmp_path):
    write(tmp_path, {"vendor/k.py": SAFE})
    commit_all(tmp_path / "vendor")
    commit_all(tmp_path)
    assert changed(cli) == []


@pytest.mark.parametrize("ref", ["nowhere", "", "--output=made"])
def test_no_repository_or_no_such_commit(cli, tmp_path, ref):
    write(tmp_path, {"k.py": SAFE})
    outside = cli("--fix", f"--changed-since={ref}")
    commit_all(tmp_path)
    unknown = cli("--fix", f"--changed-since={ref}")
    assert outside.returncode == 2 and "is not in a git repository" in outside.stderr
    assert unknown.returncode == 2 and f"has no commit {ref!r}" in unknown.stderr
    assert git(tmp_path, "status", "--short") == ""
