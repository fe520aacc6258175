"""expect: fix
rules: all

tl.where skips blocks that are wholly masked, whose factor is NaN. A fix must keep that guard.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    m = -float("inf")
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        top = tl.maximum(m, tl.max(x))
        new = total * tl.exp(m - top) + tl.sum(tl.exp(x - top))
        total = tl.where(top == -float("inf"), total, new)
        m = top
    tl.store(out_ptr, total)


def run():
    x, out = torch.where(torch.arange(256) < 64, -float("inf"), torch.randn(256)), torch.zeros(1)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
