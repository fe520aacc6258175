"""The product as users get it: from a wheel, and through pre-commit from a git URL."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from samples import FIXED, IMPORTS, KERNEL, SAFE, commit_all, named, notebook, write

from benchmarks.editor import Editor

ROOT = Path(__file__).parent.parent
SHIPPED = ("ascend_reduce_lint", "rules", "reference_kernels", "pyproject.toml", "README.md", ".pre-commit-hooks.yaml")


def run(*command, cwd, check=True, **env):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder, commit_all(folder)


def test_the_wheel_works_outside_the_checkout(repository, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=repository[0])
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"ascend_reduce_lint"}
        archive.extractall(site := tmp_path / "site")
    (work := tmp_path / "work").mkdir()
    (work / "k.py").write_text(SAFE)

    def python(*arguments):
        return run(sys.executable, *arguments, cwd=work, PYTHONPATH=str(site)).stdout

    pages = "from ascend_reduce_lint.lints.catalog import *; print(data_folder('rules'))"
    assert python("-c", pages).startswith(str(site))
    python("-m", "ascend_reduce_lint", "--fix")
    assert (work / "k.py").read_text() == FIXED
    assert python("-m", "ascend_reduce_lint", "rule", "ARL001") == (ROOT / "rules/ARL001.md").read_text(
        encoding="utf-8"
    )
    commit_all(work)
    write(
        work,
        {"k.py": FIXED + named("new"), "n.ipynb": notebook(IMPORTS + named("cell")), "g.md": f"```py\n{KERNEL}```"},
    )
    for form in ("gitlab", "markdown", "sarif"):
        report = python("-m", "ascend_reduce_lint", "-e", "--changed-since=HEAD", "--output-format", form, ".", "g.md")
        assert all(name in report for name in ("k.py", "n.ipynb", "g.md"))
    write(work, {"idle.py": f"{FIXED}x = 1  # noqa: ARL001\n"})
    assert "ARL900" in python("-m", "ascend_reduce_lint", "-e", "--select", "ARL900", "idle.py")
    editor = Editor(["env", f"PYTHONPATH={site}", sys.executable, "-m", "ascend_reduce_lint", "server"], work)
    assert len(editor.open("untitled:k", SAFE)) == 1 and editor.close() == 0
    assert "ARL001" in python("-m", "ascend_reduce_lint", "bench", "mean", "--device", "cpu")


def test_the_pre_commit_hook(repository, tmp_path):
    (project := tmp_path / "project").mkdir()
    hook = "{id: ascend-reduce-lint, args: [--fix]}"
    (project / ".pre-commit-config.yaml").write_text(
        f"repos: [{{repo: '{repository[0].as_uri()}', rev: '{repository[1]}', hooks: [{hook}]}}]"
    )
    (project / "pyproject.toml").write_text('[tool.ascend-reduce-lint]\nexclude = ["vendored.py"]\n')
    for name in ("k.py", "vendored.py"):
        (project / name).write_text(SAFE)
    write(project, {"n.ipynb": notebook(SAFE)})
    commit_all(project)
    home = tmp_path / "home"
    command = (sys.executable, "-m", "pre_commit", "run", "--all-files")
    assert "files were modified" in run(*command, cwd=project, check=False, PRE_COMMIT_HOME=str(home)).stdout
    assert [(project / name).read_text() for name in ("k.py", "vendored.py")] == [FIXED, SAFE]
    assert (project / "n.ipynb").read_text() == notebook(FIXED)
    run(*command, cwd=project, PRE_COMMIT_HOME=str(home))
    installed = {path.name for path in home.glob("*/py_env*/lib/*/site-packages/*")}
    assert "libcst" in installed and not installed & {"torch", "triton", "pygls", "rules", "reference_kernels"}
    assert run("git", "status", "--short", cwd=project).stdout == " M k.py\n M n.ipynb\n"
