"""expect: refused

Each block is summed exactly in int32 and only then added to a float. fp32 lanes round each element first.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        total += tl.sum(x)
    tl.store(out_ptr, total)


def run():
    x, out = torch.tensor([2**25 + 1, -2**25] * 128, dtype=torch.int32), torch.zeros(1)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
