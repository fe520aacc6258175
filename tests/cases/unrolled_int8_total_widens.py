"""expect: refused

tl.sum widens int8 to int32, and in an unrolled loop the total widens with it. Lanes of the input's dtype
wrap.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    rows = tl.arange(0, 8)
    acc = tl.zeros((8,), dtype=x_ptr.dtype.element_ty)
    for k in tl.static_range(4):
        x = tl.load(x_ptr + rows[:, None] * 128 + k * BLOCK + tl.arange(0, BLOCK)[None, :])
        acc += tl.sum(x, axis=1)
    tl.store(out_ptr + rows, acc)


def run():
    x, out = torch.full((1024,), 50, dtype=torch.int8), torch.zeros(8, dtype=torch.int32)
    kernel[(1,)](x, out, 256, BLOCK=32)
    return [out]
