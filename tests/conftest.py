import os
import subprocess
import sys

import pytest

from ascend_reduce_lint.toolchain import compiler

# Triton fixes its mode at import. The compiler, `bench` and `verify` have processes of their own.
os.environ["TRITON_INTERPRET"] = "1"
collect_ignore = ["cases"]


def pytest_addoption(parser):
    parser.addoption("--kernels", type=int, default=60, help="how many kernels each property test generates")
    parser.addoption("--seed", type=int, default=0, help="the seed of the first generated kernel")


@pytest.fixture(scope="session")
def ascend():
    """Ascend's compiler. Without it a test is skipped, except in CI."""
    if not compiler.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("triton-ascend 3.6 is not installed")
    with compiler.Compiler() as running:
        yield running


@pytest.fixture
def cli(tmp_path):
    """Run the command in an empty folder."""

    def run(*args, stdin=None, env=None, **options):
        command = [sys.executable, "-m", "ascend_reduce_lint", *map(str, args)]
        environment = {k: v for k, v in os.environ.items() if k not in ("FORCE_COLOR", "NO_COLOR")} | (env or {})
        text = not isinstance(stdin, bytes)
        return subprocess.run(
            command, cwd=tmp_path, input=stdin, capture_output=True, text=text, env=environment, timeout=900, **options
        )

    return run
