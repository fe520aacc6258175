"""expect: fix

Counting labels other than -100, which are int64 as torch's always are. The original fits the UB, so a safe
fix must too.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-100)
        total += tl.sum((x != -100).to(tl.int32))
    tl.store(out_ptr, total)


def run():
    x, out = torch.randint(-101, 9, (32768,)), torch.zeros(1, dtype=torch.int32)
    kernel[(1,)](x, out, 32768, BLOCK=8192)
    return [out]
