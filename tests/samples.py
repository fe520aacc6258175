"""Small files for the tests of the command line, whose grades do not depend on how the analysis estimates."""

import json
import os
import signal
import subprocess
import sys

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"
KERNEL = """\
@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + i, mask=i < n, other=0.0).to(tl.float32)
        total += tl.sum(x)
    tl.store(out_ptr, total)
"""
LAUNCH = "def run(x, out):\n    kernel[(1,)](x, out, x.numel(), BLOCK=1024)\n"
SAFE = f"{IMPORTS}\n\n{KERNEL}\n\n{LAUNCH}"
FIXED = SAFE.replace("total = 0.0", "total_acc = tl.zeros((BLOCK,), dtype=tl.float32)").replace(
    "total += tl.sum(x)", "total_acc += x\n    total = tl.sum(total_acc)"
)
# The lane's number is data, so the loop cannot take a smaller step, and nothing bounds its block.
UNSAFE = SAFE.replace("tl.sum(x)", "tl.sum(x * tl.arange(0, BLOCK))").replace("1024", "x.shape[0]")
COMMAND = (sys.executable, "-m", "ascend_reduce_lint")
CONCISE = ("--output-format", "concise")
TABLE = "[tool.ascend-reduce-lint]\n"
OUTPUT = {"output_type": "stream", "name": "stdout", "text": ['"source": ["求和 <b>"]\n', KERNEL]}


def notebook(*sources, split=True, **layout):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": [KERNEL]}]
    for text in (source.rstrip("\n") for source in sources):
        source = text.splitlines(True) if split else text
        cells.append({"cell_type": "code", "metadata": {"x": 1e-7}, "outputs": [OUTPUT], "source": source})
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, **({"indent": 1} | layout))


def named(name, text=f"{KERNEL}\n\n{LAUNCH}"):
    """Another kernel with its launcher, to stand in the same file."""
    return "\n\n" + text.replace("kernel", name).replace("def run", f"def run_{name}")


def reset_signals(ignored=None):
    """In a child process. The tests may run in the background or under `nohup`, which ignore these."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def reported(cli, *args, **options):
    done = cli("--output-format", "json", *args, **options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def names(cli, *args):
    return sorted(os.path.basename(finding["filename"]) for finding in reported(cli, *args))


def with_edits(text, edits):
    """The text after the edits of a finding in JSON."""
    lines = text.splitlines(True)
    for edit in reversed(edits):
        start, end = (
            len("".join(lines[: edit[key]["row"] - 1])) + edit[key]["column"] - 1
            for key in ("location", "end_location")
        )
        text = text[:start] + edit["content"] + text[end:]
    return text


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "all", "--allow-empty"]):
        git(folder, *arguments)
    return git(folder, "rev-parse", "HEAD").strip()
