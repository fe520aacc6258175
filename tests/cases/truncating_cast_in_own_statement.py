"""expect: clean

The total is cut to an integer in every iteration, in a statement of its own. Cutting once gives another
number.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        t = total + tl.sum(x.to(tl.float32))
        total = t.to(tl.int32)
    tl.store(out_ptr, total)


def run():
    x, out = torch.rand(256), torch.zeros(1, dtype=torch.int32)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
