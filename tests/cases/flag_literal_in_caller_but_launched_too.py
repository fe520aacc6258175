"""expect: fix

One caller passes a literal flag, but the kernel is also launched with a run-time one.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def batched(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    kernel(x_ptr + tl.program_id(0) * n, out_ptr + tl.program_id(0), n, 1, BLOCK)


@triton.jit
def kernel(x_ptr, out_ptr, n, enabled, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        if enabled:
            total += tl.sum(x)
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, 2, BLOCK=32)
    return [out]
