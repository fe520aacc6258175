"""expect: refused
rules: all

A gate overflows exp, so the total is inf. It must not become NaN.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 1.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        g = tl.load(x_ptr + start)
        total = total * tl.exp(g) + tl.sum(x)
    tl.store(out_ptr, total)


def run():
    x, out = torch.where(torch.arange(256) == 0, 100.0, 0.01), torch.zeros(1)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
