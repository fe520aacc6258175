"""expect: unsafe

A 2048 x 1 tile. The original fits the UB, so a safe fix must too.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, M: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.arange(0, M)
    total = tl.zeros((), tl.int32)
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + rows[:, None] * n + start + tl.arange(0, BLOCK)[None, :])
        total += tl.sum((x > 0).to(tl.int32))
    tl.store(out_ptr, total)


def run():
    x, out = torch.randint(-9, 9, (8192,)).to(torch.int8), torch.zeros(2048, dtype=torch.int32)
    kernel[(1,)](x, out, 4, M=2048, BLOCK=1)
    return [out]
