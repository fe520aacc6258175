"""The variance of each row, in two passes."""

import triton
import triton.language as tl

LAYOUT = "rows"


@triton.jit
def variance_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        total += tl.sum(x)
    mean = total / n
    squares = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        centred = tl.where(cols < n, x - mean, 0.0)
        squares += tl.sum(centred * centred)
    tl.store(out_ptr + row, squares / n)


def launch(x, out, block, **options):
    rows, n = x.shape
    variance_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.var(1, correction=0)
