"""Log-sum-exp of each row in one pass: the online-softmax denominator."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
RULES = ("ARL004",)


@triton.jit
def logsumexp_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    top = -float("inf")
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(x))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(x - new_top))
        top = new_top
    tl.store(out_ptr + row, top + tl.log(total))


def launch(x, out, block, **options):
    assert block <= 4096
    rows, n = x.shape
    logsumexp_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    # The running maximum makes inf - inf of an infinite row.
    return torch.where(x.amax(1).isinf(), torch.nan, x.logsumexp(1))


def baseline(x):
    return x.logsumexp(1)
