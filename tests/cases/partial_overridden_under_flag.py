"""expect: fix

The partial has a default, which an `if` without `else` replaces. A fix must not add both.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, L1: tl.constexpr, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        part = tl.sum(x * x)
        if L1:
            part = tl.sum(tl.abs(x))
        total += part
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, True, BLOCK=32)
    return [out]
