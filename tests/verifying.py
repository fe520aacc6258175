"""Kernels for the tests of `verify`."""

import pytest
from support import kernel

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.engine.discovery import discover
from ascend_reduce_lint.verify import files

SUM = "total = 0.0\nLOOP\n    total += tl.sum(x.to(tl.float32))\ntl.store(out_ptr, total)"
# The lane number is data, so the loop cannot take a smaller step, and its fix needs a tile more.
WEIGHTED = SUM.replace("float32)", "float32) * tl.arange(0, BLOCK)")
HELPER = kernel(SUM.replace("tl.store(out_ptr, total)", "return total")) + (
    "\n@triton.jit\ndef outer(x_ptr, out_ptr, n, B: tl.constexpr = 64):\n"
    "    tl.store(out_ptr, kernel(x_ptr, out_ptr, n, B))\n"
)


def module(body, arguments, params=""):
    """A kernel, and a `run(x, out)` that passes it `x, out, n` and these arguments."""
    launcher = f"\n\ndef run(x, out):\n    n = x.numel()\n    kernel[(1,)](x, out, n, {arguments})\n"
    return kernel(body, params, after=launcher)


def subject_of(folder, text, **flags):
    (folder / "k.py").write_text(text)
    configuration = Configuration(flags)
    (file,) = files.fixable_files(discover([str(folder)], configuration), configuration, pytest.fail)
    return file.subjects[0]
