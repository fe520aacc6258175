"""expect: refused

A load through a tensor descriptor parameter gives a tile, not a scalar.
"""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    w = tl.load(out_ptr + tl.arange(0, BLOCK)) + 1
    for start in range(0, n, 8):
        x = x_ptr.load([start, 0])
        total += tl.sum(x * w[None, :])
    tl.store(out_ptr, total)


def run():
    x, out = TensorDescriptor.from_tensor(torch.randn(64, 32), [8, 32]), torch.zeros(32)
    kernel[(1,)](x, out, 64, BLOCK=32)
    return [out]
