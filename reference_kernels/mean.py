"""The mean of each row."""

import triton
import triton.language as tl

LAYOUT = "rows"


@triton.jit
def mean_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    mean = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        mean += tl.sum(x) / n
    tl.store(out_ptr + row, mean)


def launch(x, out, block, **options):
    rows, n = x.shape
    mean_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.mean(1)
