"""expect: fix
sweep: BLOCK 4096 12288 16384 24576 28672

Each padded lane adds exp(0), so the total depends on how many lanes are padded.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def partition(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)
        total += tl.sum(tl.exp(x))
    tl.store(out_ptr, total)


def fitting_block(x, ub_bytes=192 * 1024):
    return ub_bytes // (3 * x.element_size())


def run():
    x, out = torch.randn(32801), torch.empty(1)
    partition[(1,)](x, out, 32801, BLOCK=fitting_block(x))
    return [out]
