"""expect: refused

A helper in the same file returns the sum, which only feeds the total.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_of_squares(x):
    return tl.sum(x * x)


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        total += sum_of_squares(x)
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
