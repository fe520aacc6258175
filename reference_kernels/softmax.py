"""Softmax over each row, in three passes."""

import triton
import triton.language as tl

LAYOUT = "rows"


@triton.jit
def softmax_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    top = -float("inf")
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        top = tl.maximum(top, tl.max(x))
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        total += tl.sum(tl.exp(x - top))
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        tl.store(out_ptr + row * n + cols, tl.exp(x - top) / total, mask=cols < n)


def launch(x, out, block, **options):
    rows, n = x.shape
    softmax_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.softmax(1)
