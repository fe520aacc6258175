"""expect: refused

The helper returns nothing and the linter sees no caller, but it is given a column of pointers.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def store_row_sums(row_ptrs, out_ptrs, n, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    total = tl.zeros((ROWS,), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(row_ptrs + cols[None, :]), axis=1)
    tl.store(out_ptrs, total)


epilogue = globals()["store_row_sums"]  # stands for an import in another file


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    rows = tl.arange(0, 8)
    epilogue(x_ptr + rows[:, None] * n, out_ptr + rows, n, 8, BLOCK)


def run():
    x, out = torch.randn(2048), torch.zeros(8)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
