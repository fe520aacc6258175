"""Asking git about a repository."""

from __future__ import annotations

import os


class GitError(Exception):
    """git is missing, or refused."""


def root_of(folder: str) -> str | None:
    """The top of the working tree that holds the folder."""
    while not os.path.exists(os.path.join(folder, ".git")):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


def git(root: str, *arguments: str, stdin: bytes = b"") -> bytes:
    import subprocess

    # Inside a hook these point at the repository that is being committed to, which need not be this one.
    hook_variables = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hook_variables}
    # A file system monitor is a program that the repository's own configuration names.
    command = ["git", "-c", "core.fsmonitor=", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=root, env=environment, input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise GitError(os.fsdecode(done.stderr).strip().partition("\n")[0])
    return done.stdout


def listed(root: str, command: str, *arguments: str) -> list[str]:
    """The paths that a git command lists, from the root and with forward slashes."""
    return os.fsdecode(git(root, command, "-z", *arguments)).split("\0")[:-1]
