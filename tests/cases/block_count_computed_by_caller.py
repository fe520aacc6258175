"""expect: fix
sweep: BLOCK 4096 12288 16384 24576 28672

The caller counted the blocks, so a smaller step with the same count stops early.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def counted_total(x_ptr, out_ptr, n, blocks, BLOCK: tl.constexpr):
    total = 0.0
    for i in range(blocks):
        cols = i * BLOCK + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(x_ptr + cols, mask=cols < n, other=0.0))
    tl.store(out_ptr, total)


def run():
    out = torch.empty(1)
    counted_total[(1,)](torch.rand(60001), out, 60001, triton.cdiv(60001, 28672), BLOCK=28672)
    return [out]
