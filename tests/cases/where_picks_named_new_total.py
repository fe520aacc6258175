"""expect: fix

The new total has a name, and tl.where keeps it only for blocks before `limit`. A fix must keep that
condition.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, limit, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        new_total = total + tl.sum(x)
        total = tl.where(start < limit, new_total, total)
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, 100, BLOCK=32)
    return [out]
