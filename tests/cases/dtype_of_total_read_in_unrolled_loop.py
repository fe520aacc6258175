"""expect: refused

The total starts as an integer and is fp32 after its first update, where the loop reads its dtype.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0
    for start in tl.static_range(0, 256, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK))
        total += tl.sum(x.to(tl.float32))
        tl.store(out_ptr + 1 + start + tl.arange(0, BLOCK), x.to(total.dtype))
    tl.store(out_ptr, total)


def run():
    x, out = torch.randn(256), torch.zeros(257)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
