"""The sum of squares of each row, in blocks that fill the UB. The fix takes a smaller step."""

import triton
import triton.language as tl

LAYOUT = "rows"
BLOCKS = (8192, 16384)


@triton.jit
def large_squares_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    squares = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        squares += tl.sum(x * x)
    tl.store(out_ptr + row, squares)


def launch(x, out, block, **options):
    rows, n = x.shape
    large_squares_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.square().sum(1)
