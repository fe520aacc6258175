"""expect: refused
rules: all

The best value starts at -inf and the data are Unix times, which fp32 lanes cannot tell apart.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    best = -float("inf")
    index = 0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        top, lane = tl.max(x, 0, return_indices=True)
        index = tl.where(top > best, start + lane, index)
        best = tl.maximum(best, top)
    tl.store(out_ptr, index)


def run():
    x, out = torch.randperm(256) + 1_700_000_000, torch.zeros(1, dtype=torch.int32)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
