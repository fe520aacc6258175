"""The maximum of each row, in a loop that counts blocks which fill the UB. Like `tl.max`, it skips NaN."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
BLOCKS = (8192, 16384)


@triton.jit
def large_max_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    best = -float("inf")
    for block in range(tl.cdiv(n, BLOCK)):
        cols = block * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        best = tl.maximum(best, tl.max(x))
    tl.store(out_ptr + row, best)


def launch(x, out, block, **options):
    rows, n = x.shape
    large_max_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.nan_to_num(-torch.inf, torch.inf, -torch.inf).amax(1)


def baseline(x):
    return x.amax(1)
