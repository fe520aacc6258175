"""expect: fix

Assigning H * W makes a tensor, which has `.to`. The expression itself is a Python int.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, H: tl.constexpr, W: tl.constexpr, BLOCK: tl.constexpr):
    mean = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        count = H * W
        mean += tl.sum(x) / count.to(tl.float32)
    tl.store(out_ptr, mean)


def run():
    x, out = torch.randn(256), torch.zeros(1)
    kernel[(1,)](x, out, 256, 16, 16, BLOCK=32)
    return [out]
