"""The standard deviation of each row, in one pass about its first element."""

import triton
import triton.language as tl

LAYOUT = "rows"


@triton.jit
def std_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    shift = tl.load(x_ptr).to(tl.float32)
    total = 0.0
    squares = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        shifted = tl.where(cols < n, x - shift, 0.0)
        total += tl.sum(shifted)
        squares += tl.sum(shifted * shifted)
    mean = total / n
    tl.store(out_ptr + row, tl.sqrt(squares / n - mean * mean))


def launch(x, out, block, **options):
    rows, n = x.shape
    std_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.std(1, correction=0)
