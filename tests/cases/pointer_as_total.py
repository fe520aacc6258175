"""expect: refused

A pointer is advanced by a sum of counts. There are no lanes of a pointer's dtype to sum.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    dst = out_ptr + tl.program_id(0)
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        dst += tl.sum(x)
    tl.store(dst, 1.0)


def run():
    x, out = torch.ones(256, dtype=torch.int32), torch.zeros(300)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
