"""expect: fix
rules: all

In the interpreter a tuple assignment leaves `index` a Python int, with no dtype. It does compile.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    best, index = -float("inf"), 0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        top, lane = tl.max(x, 0, return_indices=True)
        index = tl.where(top > best, start + lane, index)
        best = tl.maximum(best, top)
    tl.store(out_ptr, index)


def run():
    x, out = torch.randn(256), torch.zeros(1, dtype=torch.int32)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
