"""expect: fix

tl.cdiv of two constexprs is a run-time value, so lanes defined under this condition do not exist after it.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, N: tl.constexpr, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        if tl.cdiv(N, BLOCK) > 1:
            total += tl.sum(x)
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, 256, BLOCK=32)
    return [out]
