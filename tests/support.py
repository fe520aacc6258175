"""Kernels to lint, and running a module's kernels before and after a fix."""

import textwrap
import warnings
from typing import NamedTuple

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.toolchain.bundle import bundle_of
from ascend_reduce_lint.toolchain.compiler import Request

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"
LOOP = """\
for start in range(0, n, BLOCK):
    i = start + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other={other})
"""


def kernel(body, params="", decorators="", after=""):
    """A module with one kernel. A line `LOOP` or `LOOP other` in its body opens a loop that loads `x`."""
    lines = []
    for line in textwrap.dedent(body).strip("\n").split("\n"):
        word, _, other = line.strip().partition(" ")
        indent = line[: len(line) - len(line.lstrip())]
        lines.append(textwrap.indent(LOOP.format(other=other or "0.0"), indent)[:-1] if word == "LOOP" else line)
    head = f"{decorators}@triton.jit\ndef kernel(x_ptr, out_ptr, n, {params}BLOCK: tl.constexpr):\n"
    return f"{IMPORTS}\n\n{head}{textwrap.indent(chr(10).join(lines), '    ')}\n{textwrap.dedent(after)}"


SUM_BODY = "total = 0.0\nLOOP\n    total += tl.sum(x)\ntl.store(out_ptr, total)"
SUM = kernel(SUM_BODY)
FIXED_SUM = kernel(
    "total_acc = tl.zeros((BLOCK,), dtype=tl.float32)\nLOOP\n    total_acc += x\n"
    "total = tl.sum(total_acc)\ntl.store(out_ptr, total)"
)


def launched(size, body=SUM_BODY):
    return kernel(body, after=f"\n\ndef run(x, out):\n    kernel[(1,)](x, out, x.numel(), BLOCK={size})\n")


class Observed(NamedTuple):
    outputs: list
    reductions: int
    launches: list
    elements: int  # how many its tiles load and store


def interpret(text, as_compiled=False):
    """Call the module's `run()` in Triton's interpreter. `as_compiled` makes `tl.maximum` skip NaN, as on a device."""
    import numpy as np
    import pytest
    import torch
    from triton.runtime import interpreter

    from ascend_reduce_lint.toolchain.arguments import bound_arguments, signature_of
    from ascend_reduce_lint.toolchain.loading import execute

    reductions, launches, elements = [], [], []
    builder = interpreter.InterpreterBuilder
    reduce, launch = interpreter.ReduceOps.apply, interpreter.InterpretedFunction.run

    def counting(self, operands):
        reductions.append(isinstance(operands, tuple))  # it calls itself to wrap a lone operand
        return reduce(self, operands)

    def recording(self, *args, **kwargs):
        call = self.fn.__name__, signature_of(self.fn, bound_arguments(self.fn, args, kwargs))
        launches.extend([] if call in launches else [call])
        return launch(self, *args, **kwargs)

    def transferring(transfer, place):
        def counted(self, *args):
            elements.append(np.sum(args[place].data) * (args[0].data.size > 1))
            return transfer(self, *args)

        return counted

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        patch.setattr(interpreter.ReduceOps, "apply", counting)
        patch.setattr(interpreter.InterpretedFunction, "run", recording)
        patch.setattr(builder, "create_masked_load", transferring(builder.create_masked_load, 1))
        patch.setattr(builder, "create_masked_store", transferring(builder.create_masked_store, 2))
        if as_compiled:
            patch.setattr(builder, "create_maxnumf", lambda self, a, b: self.binary_op(a, b, np.fmax))
            patch.setattr(builder, "create_minnumf", lambda self, a, b: self.binary_op(a, b, np.fmin))
        namespace = {"__name__": "case"}
        execute(text, namespace)
        torch.manual_seed(0)
        return Observed(namespace["run"](), sum(reductions), launches, sum(elements))


def requests_for(text, launches, chip="Ascend910B3"):
    program = Lint(text, None, Settings()).program
    kernels = {each.name: each for each in program.kernels}
    return [Request(bundle_of(program, kernels[name], {}), signature, chip) for name, signature in launches]


def assert_same_outputs(before, after):
    import torch

    for old, new in zip(before.outputs, after.outputs, strict=True):
        tolerance = {torch.float16: 4e-3, torch.float32: 1e-4, torch.float64: 1e-11}.get(old.dtype, 0)
        torch.testing.assert_close(new, old, rtol=tolerance, atol=tolerance, equal_nan=True)
