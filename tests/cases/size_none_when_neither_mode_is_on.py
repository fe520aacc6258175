"""expect: unsafe
rules: all

Two branches share lanes. With neither on, their block size is None.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, NORM: tl.constexpr, BLOCK_W: tl.constexpr, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        tl.store(out_ptr + 1 + start + tl.arange(0, BLOCK), x)
        if NORM == 1:
            total += tl.sum(tl.abs(tl.load(x_ptr + start + tl.arange(0, BLOCK_W))))
        elif NORM == 2:
            w = tl.load(x_ptr + start + tl.arange(0, BLOCK_W))
            total += tl.sum(w * w)
    tl.store(out_ptr, total)


def run():
    x, a, b = torch.randn(256), torch.zeros(257), torch.zeros(257)
    kernel[(1,)](x, a, 256, 1, 16, BLOCK=32)
    kernel[(1,)](x, b, 256, 0, None, BLOCK=32)
    return [a, b]
