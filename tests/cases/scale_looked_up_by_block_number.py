"""expect: unsafe
sweep: BLOCK 4096 12288 16384 24576 28672

Each block has its own scale, found by the block's number.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def dequantised_total(x_ptr, scales_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for i in range(tl.cdiv(n, BLOCK)):
        cols = i * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)
        total += tl.sum(x * tl.load(scales_ptr + i))
    tl.store(out_ptr, total)


def group_size(x, ub_bytes=192 * 1024):
    return ub_bytes // (3 * x.element_size())


def run():
    x, out = torch.rand(40001), torch.empty(1)
    dequantised_total[(1,)](x, torch.arange(1.0, 1025.0), out, 40001, BLOCK=group_size(x))
    return [out]
